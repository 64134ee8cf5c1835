//go:build nightly

// Package install uses the module as others will: fetched from a git URL, with nothing but Go.
package install

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

const module = "github.com/codemode/codemode"

func run(t *testing.T, folder string, env []string, name string, args ...string) string {
	t.Helper()
	command := exec.Command(name, args...)
	command.Dir, command.Env = folder, append(os.Environ(), env...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// publish commits the work tree, as it is, to a repository of its own. It returns the commit, and the environment in
// which the module's path leads there.
func publish(t *testing.T) (commit string, env []string) {
	root, repository := testbed.Root(t), t.TempDir()
	run(t, repository, nil, "git", "init", "--quiet", "--bare", "--initial-branch=main")
	git := []string{"--git-dir", repository, "--work-tree", root, "-c", "user.name=test", "-c", "user.email=test@example.test"}
	run(t, root, nil, "git", append(git, "add", "--all")...)
	run(t, root, nil, "git", append(git, "commit", "--quiet", "--no-gpg-sign", "--message=test")...)

	// The module gets a cache of its own, filled from the real one, so that no made-up version is left there.
	cache := t.TempDir()
	downloads := filepath.ToSlash(filepath.Join(run(t, root, nil, "go", "env", "GOMODCACHE"), "cache", "download"))
	return run(t, repository, nil, "git", "rev-parse", "HEAD"), []string{
		"CGO_ENABLED=0", "GOPRIVATE=" + module, "GOFLAGS=-modcacherw -trimpath", "GOMODCACHE=" + cache, "GOSUMDB=off",
		"GOPROXY=file://" + downloads + "," + run(t, root, nil, "go", "env", "GOPROXY"),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
}

func TestFromAnotherModule(t *testing.T) {
	commit, env := publish(t)

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		run(t, bin, append(env, "GOBIN="+bin), "go", "install", module+"/cmd/codemode@"+commit)
		command := filepath.Join(bin, "codemode")
		if output := run(t, bin, nil, command, "run", "-e", "6 * 7"); output != "42" {
			t.Errorf("it printed %q", output)
		}
		if output := run(t, bin, nil, command, "--version"); !strings.Contains(output, commit[:12]) {
			t.Errorf("its version is %q", output)
		}
	})

	t.Run("as a library", func(t *testing.T) {
		folder := t.TempDir()
		if err := os.CopyFS(folder, os.DirFS("../../examples/orders")); err != nil {
			t.Fatal(err)
		}
		run(t, folder, env, "go", "mod", "init", "example.test/orders")
		run(t, folder, env, "go", "get", module+"/pool@"+commit)
		if output := run(t, folder, env, "go", "run", "."); !strings.Contains(output, "Harbour Books") {
			t.Errorf("it printed %q", output)
		}
		run(t, folder, env, "go", "test", ".")
	})
}
