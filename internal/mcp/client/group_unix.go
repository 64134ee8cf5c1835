//go:build unix

package mcpclient

import (
	"os/exec"
	"sync"
	"syscall"
)

// A family is a process group: a server and its descendants, since the server proper is often a grandchild of npx or
// of a shell. One that starts a group of its own has left.
type family struct {
	watchdog *exec.Cmd

	mu    sync.Mutex
	group int // zero once it is killed, since the number may then be used again
}

// watch leads the group, and ends it when its standard input closes, which happens however this process ends.
const watch = `trap '' TERM; read -r line; kill -s TERM 0; sleep 0.3; kill -s KILL 0`

func startFamily(command *exec.Cmd) (*family, error) {
	f := &family{}
	watchdog := exec.Command("/bin/sh", "-c", watch)
	watchdog.Env, watchdog.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	// Without a shell there is no watchdog. If we are then killed, the server only sees its input end.
	if _, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		f.watchdog, f.group = watchdog, watchdog.Process.Pid
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := command.Start(); err != nil {
		f.kill()
		return nil, err
	}
	if f.group == 0 {
		f.group = command.Process.Pid
	}
	return f, nil
}

func (f *family) terminate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.group != 0 {
		_ = syscall.Kill(-f.group, syscall.SIGTERM) // it may be gone already
	}
}

func (f *family) kill() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.group == 0 {
		return
	}
	_ = syscall.Kill(-f.group, syscall.SIGKILL) // it may be gone already
	if f.group = 0; f.watchdog != nil {
		_ = f.watchdog.Wait()
	}
}
