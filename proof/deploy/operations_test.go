//go:build linux

package deploy

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestASignalToEveryProcessDrains(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
			env := []string{"CODEMODE_V8_WORKER=" + os.Getenv("CODEMODE_V8_WORKER")}
			d := serve(t, env, testbed.Command(t), freeAddress(t), freeAddress(t), "serve", "--engine="+string(engine))
			answer := make(chan string, 1)
			go func() {
				_, text := post(d.listen, `{"code": "await new Promise((r) => setTimeout(r, 500)); 'finished'"}`)
				answer <- text
			}()
			d.await(t, "the run began", func() bool { return d.metric("codemode_runs_in_progress") == 1 || len(answer) > 0 })
			workers := testbed.Children(d.Process.Pid)
			for _, pid := range append(workers, d.Process.Pid) {
				_ = syscall.Kill(pid, signal)
			}
			text := testbed.Await(t, "the answer", answer)
			testbed.Await(t, "the exit", d.ended)
			if len(workers) == 0 || !strings.Contains(text, `"result":"finished"`) || !d.ProcessState.Success() || strings.Contains(read(t, d.log), "crashed") {
				t.Errorf("%v to %d workers: got %s, and %v", signal, len(workers), text, d.ProcessState)
			}
		}
	})
}

func script(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestASignalThatEndsAStartingWorkerCostsNoRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "worker")
	script(t, path, `[ -e "$0.once" ] || { : >"$0.once"; kill -TERM $$; }; exec `+testbed.Command(t))
	executor := testbed.New(t, pool.Config{WorkerPath: path})
	if result := testbed.Run(t, executor, "42"); string(result.Value) != "42" || executor.Stats().Exits[pool.ExitStartFailed] != 1 {
		t.Errorf("got %s, with the exits %v", testbed.Show(result), executor.Stats().Exits)
	}

	script(t, path, "kill -TERM $$")
	_, err := testbed.New(t, pool.Config{WorkerPath: path}).Execute(t.Context(), codemode.Request{Code: "42"})
	testbed.WantFault(t, err, codemode.FaultUnavailable, "signal: terminated")
}

func TestWorkersStartAfterTheirFileIsDeletedOrReplaced(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		original := testbed.Command(t)
		if engine == pool.V8 {
			original = os.Getenv("CODEMODE_V8_WORKER")
		}
		path := filepath.Join(t.TempDir(), "worker")
		if output, err := exec.Command("cp", original, path).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		deleted, replaced := testbed.New(t, pool.Config{Engine: engine, WorkerPath: path}), testbed.New(t, pool.Config{Engine: engine, WorkerPath: path})
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		first := testbed.Run(t, deleted, "42")
		script(t, path, "exit 1")
		if second := testbed.Run(t, replaced, "42"); string(first.Value) != "42" || string(second.Value) != "42" {
			t.Errorf("got %s and %s", testbed.Show(first), testbed.Show(second))
		}
	})
}

func TestADaemonThatCannotStartWorkersIsNotReady(t *testing.T) {
	path, works := filepath.Join(t.TempDir(), "worker"), "exec "+testbed.Need(t, "CODEMODE_V8_WORKER")
	script(t, path, works)
	d := serve(t, []string{"CODEMODE_V8_WORKER=" + path}, testbed.Command(t), freeAddress(t), freeAddress(t), "serve", "--engine=v8")
	readiness := func() int {
		status, _ := d.get("/readyz")
		return status
	}
	post(d.listen, `{"code": "1"}`)
	script(t, path, "exit 127") // as when its libraries are gone
	for _, pid := range testbed.Children(d.Process.Pid) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	d.await(t, "readiness failed", func() bool { return readiness() == http.StatusServiceUnavailable })
	script(t, path, works)
	d.await(t, "readiness came back", func() bool { return readiness() == http.StatusOK })
	if _, answer := post(d.listen, `{"code": "6 * 7"}`); !strings.Contains(answer, `"result":42`) {
		t.Error(answer)
	}
}

func TestRunEndsThoughStandardErrorIsNotRead(t *testing.T) {
	unread, stderr, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	defer stderr.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, testbed.Command(t), "run", "--timeout=300ms", "-e", `for (;;) console.log("x".repeat(100000))`)
	command.Stderr = stderr
	if exit, failed := errors.AsType[*exec.ExitError](command.Run()); !failed || exit.ExitCode() != 1 {
		t.Errorf("it ended with %v", command.ProcessState)
	}
}
