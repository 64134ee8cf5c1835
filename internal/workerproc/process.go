// Package workerproc is a worker as the system sees it: a child process, with its three pipes.
package workerproc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codemode/codemode/internal/workerproto"
)

// A Process is a worker that has been started.
type Process struct {
	ToWorker, Control *os.File
	FromWorker        *ReadPipe

	command *exec.Cmd
	statm   *os.File // nil where the system has none
	stderr  head
	killed  sync.Once
}

// Start starts the worker at path. Its environment has env, and nothing of this process's.
func Start(path, engine string, env []string) (*Process, error) {
	if early := takeEarly(path, engine, env); early != nil {
		return early, nil
	}
	p := &Process{command: &exec.Cmd{Path: path, Args: []string{"codemode-worker", engine}}}
	var theirs [3]*os.File
	var errs [3]error
	theirs[0], p.ToWorker, errs[0] = os.Pipe()
	p.FromWorker, theirs[1], errs[1] = newReadPipe()
	theirs[2], p.Control, errs[2] = os.Pipe()
	defer closeAll(theirs[:]...)

	// The pipes are not its standard streams, so that whatever an init prints cannot be taken for a frame.
	p.command.Stderr, p.command.WaitDelay = &p.stderr, time.Second
	p.command.Env = slices.Concat([]string{"GOMAXPROCS=2"}, env, []string{"TZ=UTC"})
	err := errors.Join(errs[:]...)
	if err == nil {
		err = passPipes(p.command, theirs)
	}
	if err == nil {
		thawIfOrphaned(p.command)
		err = p.command.Start()
	}
	if err != nil {
		p.closeFiles()
		return nil, err
	}
	p.statm = openStatm(p.PID())
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Memory returns the process's resident bytes, and the part of those that files back. Both are zero if they cannot be read.
func (p *Process) Memory() (resident, shared int64) {
	var text [128]byte
	n, _ := p.statm.ReadAt(text[:], 0) // nil reads nothing
	var mapped int64
	if _, err := fmt.Sscan(string(text[:n]), &mapped, &resident, &shared); err != nil {
		return 0, 0
	}
	return resident * int64(os.Getpagesize()), shared * int64(os.Getpagesize())
}

func (p *Process) closeFiles() {
	closeAll(p.ToWorker, p.Control, p.statm)
	if p.FromWorker != nil {
		p.FromWorker.close()
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to lose, and nil is allowed
	}
}

// Kill also ends what the process has started, which may hold its pipes: the real worker, if it is a script. It acts
// once, and so never after Reap, when the id could be another's.
func (p *Process) Kill() {
	p.killed.Do(func() {
		killGroup(p.command.Process.Pid)
		_ = p.command.Process.Kill() // it may be gone already
	})
}

// outOfMemory is what Go, V8 and the C++ runtime say as they die of the kernel's cap or of a size that cannot be. A
// guest has no way to write to standard error.
var outOfMemory = []string{
	"out of memory", "cannot allocate memory", "failed to allocate", "pthread_create failed", "bad_alloc",
	"fatal javascript invalid", "allocation failed",
	"runtime.(*spanqueue).trydrain", // Go 1.26's collector does not check that it got its queue, and faults here
}

func saysOutOfMemory(stderr string) bool {
	lower := strings.ToLower(stderr)
	return slices.ContainsFunc(outOfMemory, func(sign string) bool { return strings.Contains(lower, sign) })
}

// Reap waits for a process whose frames have ended, and says how it ended.
func (p *Process) Reap() (detail string, isOutOfMemory bool) {
	p.Kill() // in case it only closed its pipe
	_ = p.command.Wait()
	p.closeFiles()

	said := strings.ToValidUTF8(strings.TrimSpace(string(p.stderr)), "\uFFFD")
	detail = strings.TrimSuffix(p.command.ProcessState.String()+": "+said, ": ")
	return detail, p.command.ProcessState.ExitCode() == workerproto.ExitMemory || saysOutOfMemory(said)
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	const kept = 1 << 10
	*h = append(*h, data[:min(len(data), kept-len(*h))]...)
	return len(data), nil
}
