//go:build unix

package mcpclient

import (
	"os/exec"
	"sync"
	"syscall"
)

// A processGroup is a server and its descendants, since the server proper is often a grandchild of npx or
// of a shell. One that starts a group of its own has left.
type processGroup struct {
	watchdog *exec.Cmd

	mu sync.Mutex
	id int // zero once it is killed, since the number may then be used again
}

// watch leads the group, and ends it when its standard input closes, which happens however this process ends.
const watch = `trap '' TERM; read -r line; kill -s TERM 0; sleep 0.3; kill -s KILL 0`

func startGroup(command *exec.Cmd) (*processGroup, error) {
	g := &processGroup{}
	watchdog := exec.Command("/bin/sh", "-c", watch)
	watchdog.Env, watchdog.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	// Without a shell there is no watchdog. If we are then killed, the server only sees its input end.
	_, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err == nil {
		g.watchdog, g.id = watchdog, watchdog.Process.Pid
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := command.Start(); err != nil {
		g.kill()
		return nil, err
	}
	if g.id == 0 {
		g.id = command.Process.Pid
	}
	return g, nil
}

func (g *processGroup) terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.id != 0 {
		_ = syscall.Kill(-g.id, syscall.SIGTERM) // it may be gone already
	}
}

func (g *processGroup) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.id == 0 {
		return
	}
	_ = syscall.Kill(-g.id, syscall.SIGKILL) // it may be gone already
	g.id = 0
	if g.watchdog != nil {
		_ = g.watchdog.Wait()
	}
}

func quoteForBatch(*exec.Cmd) {}
