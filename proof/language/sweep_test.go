// Package language compares what programs and npm packages do here with what they do in Node.
package language

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/sandbox/source"
	"github.com/codemode/codemode/internal/sandbox/source/syntax"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// node runs one of this folder's scripts, and decodes what it prints.
func node(t *testing.T, script string, input, output any) {
	t.Helper()
	text, err := json.Marshal(input)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), testbed.Need(t, "CODEMODE_NODE"), "--experimental-vm-modules", "--no-warnings", script)
	command.Stdin, command.Stderr = bytes.NewReader(text), os.Stderr
	command.Env = append(os.Environ(), "TZ=UTC", "LC_ALL=en_US.UTF-8")
	printed, err := command.Output()
	if err == nil {
		err = json.Unmarshal(printed, output)
	}
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
}

var installedPaths []string

// installedScripts returns the text of each JavaScript or TypeScript file that Node parses in the project's node_modules folders, once.
func installedScripts(t *testing.T) map[string]string {
	t.Helper()
	testbed.Need(t, "CODEMODE_LANGUAGE_PEERS")
	var folders []string
	for _, pattern := range []string{"*/node_modules", "*/*/node_modules"} {
		found, _ := filepath.Glob(filepath.Join(testbed.Root(t), pattern))
		folders = append(folders, found...)
	}
	if installedPaths == nil {
		node(t, "parses.mjs", folders, &installedPaths)
	}
	paths := installedPaths
	if len(paths) < 1000 {
		t.Fatalf("only %d files were found", len(paths))
	}
	scripts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		scripts[path] = string(text)
	}
	return scripts
}

// additions are what is put after a file. Each takes it through another part of package source.
var additions = []string{"", "\n;import { sep as addedImport } from 'node:path'; addedImport", "\n;let addedVariable: number = 1"}

func TestInstalledScriptsAreReadUnchanged(t *testing.T) {
	for path, text := range installedScripts(t) {
		for _, role := range []source.Role{source.Program, source.Module, source.Session} {
			var plain *source.Unit
			// The added text begins with a semicolon, which may end the file's last statement. So the one to compare has it too.
			for _, addition := range []string{additions[0], "\n;", additions[2]} {
				if addition != "" && role != source.Module {
					continue
				}
				unit, mistake := source.Prepare(text+addition, role, source.Options{Nesting: 1000})
				if mistake == nil {
					mistake = unit.Doubt
				}
				if mistake != nil && mistake.Message == syntax.NoNamespaces {
					break
				}
				if mistake != nil {
					t.Errorf("%s, in role %d, with %q: %v", path, role, addition, mistake)
					break
				}
				if addition != additions[2] {
					plain = unit
				} else if strings.HasSuffix(path, "js") && !strings.Contains(unit.Script, codeOf(plain)) {
					t.Errorf("%s is edited differently as TypeScript", path)
				}
			}
		}
	}
}

// codeOf returns a module's script without its wrapper, and without its first line, which is the wrapper's too.
func codeOf(unit *source.Unit) string {
	_, code, _ := strings.Cut(unit.Script, "\n")
	return code[:max(strings.LastIndex(code, "\n"), 0)]
}

// The engines compile each file as a program. An import that fails keeps any of it from running.
// That takes minutes, so but for `make nightly` it is done to a sample.
func TestEnginesAcceptInstalledScripts(t *testing.T) {
	scripts := installedScripts(t)
	for i, path := range slices.Sorted(maps.Keys(scripts)) {
		if i%50 != 0 && os.Getenv("CODEMODE_SWEEP") != "all" {
			delete(scripts, path)
		}
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		t.Parallel()
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, Limits: codemode.Limits{Memory: 512 << 20}})
		for path, text := range scripts {
			for _, addition := range additions {
				result := testbed.Execute(t, executor, codemode.Request{Code: text + addition + "\n;import 'absent'"})
				if result.Error != nil && result.Error.Message == syntax.NoNamespaces {
					break
				}
				if result.Error == nil || !strings.HasPrefix(result.Error.Message, "Cannot find module") {
					t.Errorf("%s, with %q: %s", path, addition, testbed.Show(result))
					break
				}
			}
		}
	})
}
