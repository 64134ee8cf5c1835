package workerproc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// CanFreeze says that [Freeze] works on this system.
const CanFreeze = true

// Freeze stops a worker, and returns the bytes that it holds for itself.
func Freeze(pid int) (size int64, isFrozen bool) {
	if pid <= 0 || syscall.Kill(-pid, syscall.SIGSTOP) != nil {
		return 0, false
	}
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // without it, the size is not known
	var mapped, resident, shared int64
	if _, err := fmt.Sscan(string(text), &mapped, &resident, &shared); err != nil || resident == 0 {
		Thaw(pid)
		return 0, false
	}
	return (resident - shared) * int64(os.Getpagesize()), true
}

// Thaw lets a frozen worker go on.
func Thaw(pid int) { _ = syscall.Kill(-pid, syscall.SIGCONT) } // it may be gone already

// thawIfOrphaned lets a worker that is frozen when its parent dies see that, and exit.
func thawIfOrphaned(command *exec.Cmd) { command.SysProcAttr.Pdeathsig = syscall.SIGCONT }
