//go:build unix

package gateway_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/testbed"
)

// The server here ignores its input and SIGTERM, and so does a child of its own. Both hold a named pipe open, which
// therefore ends when they are gone.
func TestNoChildOutlivesTheGateway(t *testing.T) {
	for name, signal := range map[string]os.Signal{"end of input": nil, "SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "alive")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			script := `trap '' TERM; exec 3>"$0"; sleep 60 & echo >&3; sleep 60`
			command := exec.CommandContext(t.Context(), testbed.Command(t), "mcp", "--config",
				configure(t, object{"stubborn": object{"command": "sh", "args": []string{"-c", script, path}}}))
			input, _ := command.StdinPipe()
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			alive, err := os.Open(path)
			if err == nil {
				defer alive.Close()
				_, err = alive.Read(make([]byte, 1))
			}
			if err != nil {
				t.Fatal(err)
			}
			asked := time.Now()
			if signal == nil {
				_ = input.Close()
			} else {
				_ = command.Process.Signal(signal)
			}
			if _, _ = io.Copy(io.Discard, alive); time.Since(asked) > 30*time.Second {
				t.Error("the server lived on")
			}
			if err := command.Wait(); err != nil && signal != syscall.SIGKILL {
				t.Errorf("the gateway ended with %v", err)
			}
		})
	}
}
