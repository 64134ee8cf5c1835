package capacity

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// serve starts a daemon from a shell that has run setUp, and returns a client of it.
func serve(t *testing.T, user *syscall.Credential, setUp, program string, flags ...string) (*client.Client, *os.Process) {
	t.Helper()
	args := append([]string{"-c", setUp + `; exec "$0" serve --listen=127.0.0.1:0 --admin= "$@"`, program}, flags...)
	command := exec.Command("bash", args...)
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Credential: user}
	logs, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Process.Kill(); _ = command.Wait() })
	var record struct{ Msg, Listen string }
	lines, said := bufio.NewScanner(logs), ""
	for record.Msg != "serving" {
		if !lines.Scan() {
			t.Fatalf("the daemon did not start: %s", said)
		}
		said += lines.Text()
		_ = json.Unmarshal(lines.Bytes(), &record)
	}
	go func() {
		for lines.Scan() {
			continue
		}
	}()
	c, err := client.Dial(t.Context(), client.Config{URL: "ws://" + record.Listen, ConnectTimeout: testbed.Patience})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c, command.Process
}

// crowd sends more runs than the system has room for, some of which compute and all of which wait.
func crowd(t *testing.T, executor codemode.Executor) {
	var runs sync.WaitGroup
	for i := range 24 {
		code := fmt.Sprintf(`for (const end = Date.now() + 60; Date.now() < end; ); await new Promise((r) => setTimeout(r, 30)); tools.echo(%d)`, i)
		expect(t, &runs, executor, codemode.Request{Code: code, Providers: []codemode.Provider{testbed.Echo}}, fmt.Sprint(i))
	}
	runs.Wait()
}

func TestCallersQueueUnderALimitOnFiles(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for _, flag := range []string{"--max-workers=24", "--max-runs=24"} {
			c, _ := serve(t, nil, "ulimit -n 64", testbed.Command(t), "--engine", string(engine), "--queue-timeout=5m", flag)
			crowd(t, c)
		}
	})
}

// commandForAnyUser returns a copy of the command that a user other than root can reach.
func commandForAnyUser(t *testing.T) string {
	if os.Getuid() != 0 {
		t.Skip("only root can become another user")
	}
	folder, err := os.MkdirTemp("", "codemode-user")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	program := filepath.Join(folder, "codemode")
	if output, err := exec.Command("install", "-m755", testbed.Command(t), program).CombinedOutput(); err != nil || os.Chmod(folder, 0o755) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return program
}

// `ulimit -u` counts all of a user's threads, and does not hold for root. So this needs a user that has no others.
func TestCallersQueueUnderALimitOnThreads(t *testing.T) {
	program := commandForAnyUser(t)
	nobody := uint32(200_000 + os.Getpid())
	c, _ := serve(t, &syscall.Credential{Uid: nobody, Gid: nobody}, "ulimit -u 40", program, "--queue-timeout=5m", "--max-workers=24")
	crowd(t, c)
}

// holds reports whether a process has a text anywhere in the memory that it can write to.
func holds(t *testing.T, pid int, text []byte) bool {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		t.Skipf("a worker's memory cannot be read: %v", err)
	}
	defer memory.Close()
	regions, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	for region := range strings.Lines(string(regions)) {
		var start, end int64
		var mode string
		if _, _ = fmt.Sscanf(region, "%x-%x %s", &start, &end, &mode); !strings.HasPrefix(mode, "rw") {
			continue
		}
		data := make([]byte, min(end-start, 64<<20))
		if n, _ := memory.ReadAt(data, start); bytes.Contains(data[:n], text) {
			return true
		}
	}
	return false
}

func TestAGuestLeavesNothingInTheWorkerThatItLeft(t *testing.T) {
	// The guest makes the secret, so that it is in no message. An image has each word whole.
	const code = `const secret = "terces/x".split("").reverse().join("").repeat(64).toUpperCase(); for (let i = 0; i < 3; i++) await p.look(); secret.length`
	secret := []byte("X/SECRET")
	executor := testbed.New(t, pool.Config{Confinement: pool.ConfineOff})
	for _, moves := range []bool{false, true} {
		look := codemode.NewTool("look", "", func(context.Context, struct{}) (int, error) {
			pid := executor.Stats().Workers[0].PID
			if moves {
				pid = testbed.Warm(t, executor)
			}
			if holds(t, pid, secret) == moves {
				t.Errorf("with moves %t, the worker has the secret: %t", moves, moves)
			}
			return 0, nil
		})
		var on codemode.Executor = executor
		if moves {
			on = testbed.Moving{Executor: executor}
		}
		testbed.WantValue(t, testbed.Execute(t, on, codemode.Request{Code: code, Providers: []codemode.Provider{{Name: "p", Tools: []codemode.Tool{look}}}}), "512")
	}
}
