// Package release proves that programs written against the last release still work. `make peers` unpacks and builds
// that release, and CODEMODE_RELEASED names its folder.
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

func TestTheGoAPIOnlyGrows(t *testing.T) {
	released, apidiff := testbed.Need(t, "CODEMODE_RELEASED"), testbed.Need(t, "CODEMODE_APIDIFF")
	if breaks := run(t, testbed.Root(t), apidiff, "-m", "-incompatible", filepath.Join(released, "api"), module); breaks != "" {
		t.Errorf("the API has changed incompatibly:\n%s", breaks)
	}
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

// The release's tests become a module of their own, which uses today's code as any dependent would.
func TestTheReleasedContractTestsPass(t *testing.T) {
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
	for _, folder := range []string{"proof/contract", "internal/testbed", "internal/size"} {
		paths, _ := fs.Glob(released, folder+"/*.go")
		for _, path := range paths {
			text, err := fs.ReadFile(released, path)
			if err != nil {
				t.Fatal(err)
			}
			write(path, strings.ReplaceAll(string(text), module+"/internal/", "dependent/internal/"))
		}
	}
	write("go.mod", "module dependent\n\ngo 1.26.0\n\nrequire "+module+" v0.0.0\n\nreplace "+module+" => "+testbed.Root(t)+"\n")
	sums, err := os.ReadFile(filepath.Join(testbed.Root(t), "go.sum"))
	if err != nil {
		t.Fatal(err)
	}
	write("go.sum", string(sums))
	if output := run(t, dependent, "go", "test", "-mod=mod", "-count=1", "./proof/contract"); !strings.HasPrefix(output, "ok") {
		t.Errorf("no test ran:\n%s", output)
	}
}

func TestTheReleasedTypeScriptClientPasses(t *testing.T) {
	client, node := filepath.Join(testbed.Need(t, "CODEMODE_RELEASED"), "clients", "typescript"), testbed.Need(t, "CODEMODE_NODE")
	run(t, client, node, "--test", "--test-concurrency=1", "--test-timeout=240000", "test/executor.test.ts", "test/transports.test.ts")
}
