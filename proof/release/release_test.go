// Package release proves that a program which follows the last release's docs still works, and that what the release
// stored still opens. `make peers` unpacks and builds that release, and CODEMODE_RELEASED names its folder.
package release

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

const module = "github.com/codemode/codemode"

// run returns a command's standard output, and fails the test if the command fails.
func run(t *testing.T, folder, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = folder, &stderr
	command.Env = append(os.Environ(), "CODEMODE_COMMAND="+testbed.Command(t))
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return string(output)
}

var (
	subcommand = regexp.MustCompile(`(?m)^  ([a-z]+)  `)
	flag       = regexp.MustCompile(`(?m)^ {2,6}((?:-\w, )?--[\w-]+)`)
)

func TestNoFlagIsGone(t *testing.T) {
	released := filepath.Join(testbed.Need(t, "CODEMODE_RELEASED"), "bin", "codemode")
	_, listed, _ := strings.Cut(run(t, ".", released, "--help"), "Available Commands:")
	checked := 0
	for _, command := range subcommand.FindAllStringSubmatch(listed, -1) {
		today := run(t, ".", testbed.Command(t), command[1], "--help")
		for _, names := range flag.FindAllStringSubmatch(run(t, ".", released, command[1], "--help"), -1) {
			checked++
			if !strings.Contains(today, " "+names[1]+" ") {
				t.Errorf("codemode %s no longer has %s", command[1], names[1])
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d flags were found in the release's help", checked)
	}
}

// The release's examples become a module of their own, which uses today's code as any dependent would.
func TestTheReleasedExamplesPass(t *testing.T) {
	released, dependent := os.DirFS(testbed.Need(t, "CODEMODE_RELEASED")), t.TempDir()
	write := func(path, text string) {
		path = filepath.Join(dependent, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, pattern := range []string{"examples/*/*.go", "example_test.go", "*/example_test.go", "*/*/example_test.go", "README.md", "docs/*.md"} {
		for path, text := range readAll(t, released, pattern) {
			write(path, text)
		}
	}
	// Beside the toolkit's example is a test that needs the package's other tests.
	write("toolkit/others_test.go", `package toolkit_test
		type model struct{ description func() string }
		var newModel func(...any) model
		var over func(any) any`)
	write("go.mod", "module dependent\n\ngo 1.26.0\n\nrequire "+module+" v0.0.0\n\nreplace "+module+" => "+testbed.Root(t)+"\n")
	write("go.sum", readAll(t, os.DirFS(testbed.Root(t)), "go.sum")["go.sum"])
	if output := run(t, dependent, "go", "test", "-mod=mod", "-vet=off", "-count=1", "-skip=TestTheManualHas", "./..."); strings.Count(output, "ok  ") < 8 {
		t.Errorf("too few tests ran:\n%s", output)
	}
}

func readAll(t *testing.T, tree fs.FS, pattern string) map[string]string {
	t.Helper()
	paths, _ := fs.Glob(tree, pattern)
	texts := map[string]string{}
	for _, path := range paths {
		text, err := fs.ReadFile(tree, path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	if len(texts) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return texts
}

func TestTheReleasedTypeScriptClientPasses(t *testing.T) {
	client, node := filepath.Join(testbed.Need(t, "CODEMODE_RELEASED"), "clients", "typescript"), testbed.Need(t, "CODEMODE_NODE")
	const changed = "a full queue is a typed fault" // it fills one with --max-workers: see CHANGELOG.md
	run(t, client, node, "--test", "--test-skip-pattern="+changed, "--test-concurrency=1", "--test-timeout=240000", "test/executor.test.ts", "test/transports.test.ts")
}
