package workerproc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/codemode/codemode/internal/workerproto"
)

func passPipes(command *exec.Cmd, pipes [3]*os.File) error {
	handles := make([]syscall.Handle, len(pipes))
	for i, pipe := range pipes {
		handles[i] = syscall.Handle(pipe.Fd())
		if err := syscall.SetHandleInformation(handles[i], syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
	}
	command.Env = append(command.Env, fmt.Sprintf("%s=%d %d %d", workerproto.WorkerEnv, handles[0], handles[1], handles[2]))
	// In a group of its own, a worker does not get the console's Ctrl-C. What that means is for its parent to say.
	command.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles, CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return nil
}

// killGroup does nothing: here a group can only be signalled through a console.
func killGroup(int) {}

// OwnExecutable returns the path by which this program can be started again.
func OwnExecutable() (string, error) { return os.Executable() }
