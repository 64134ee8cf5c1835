//go:build unix

package workerproc

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/codemode/codemode/internal/workerproto"
)

func passPipes(command *exec.Cmd, pipes [3]*os.File) error {
	command.ExtraFiles = pipes[:]
	command.Env = append(command.Env, workerproto.WorkerEnv+"=3 4 5")
	// In a group of its own, a worker does not get the terminal's Ctrl-C. What that means is for its parent to say.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return nil
}

func killGroup(leader int) { _ = syscall.Kill(-leader, syscall.SIGKILL) } // it may be gone already

// OwnExecutable returns the path by which this program can be started again.
func OwnExecutable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // the same build, even once an upgrade has replaced the file
	}
	return os.Executable()
}
