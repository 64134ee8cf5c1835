package workerproc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// CanFreeze says that [Process.Freeze] works on this system.
const CanFreeze = true

// openStatm must come before the worker confines itself. From then on a /proc that is mounted with hidepid, as under systemd's
// ProtectProc, hides it even from its parent.
func openStatm(pid int) *os.File {
	statm, _ := os.Open(fmt.Sprintf("/proc/%d/statm", pid)) // without it, the size is not known
	return statm
}

// Freeze stops the process, and returns the bytes that it holds for itself.
func (p *Process) Freeze() (size int64, isFrozen bool) {
	if p.statm == nil || syscall.Kill(-p.PID(), syscall.SIGSTOP) != nil {
		return 0, false
	}
	resident, shared := p.Memory()
	if resident == 0 {
		p.Thaw()
	}
	return resident - shared, resident > 0
}

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { _ = syscall.Kill(-p.PID(), syscall.SIGCONT) } // it may be gone already

// thawIfOrphaned lets a worker that is frozen when its parent dies see that, and exit.
func thawIfOrphaned(command *exec.Cmd) { command.SysProcAttr.Pdeathsig = syscall.SIGCONT }
