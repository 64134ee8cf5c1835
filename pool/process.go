package pool

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codemode/codemode/internal/workerproto"
)

// A process is a worker as the system sees it.
type process struct {
	command           *exec.Cmd
	toWorker, control *os.File
	fromWorker        *readPipe
	stderr            head
	killed            sync.Once
	isWatched         bool // the pool holds its memory, since the kernel does not; set before it is first ready
}

func startProcess(path string, engine Engine, config *Config) (*process, error) {
	p := &process{command: &exec.Cmd{Path: path, Args: []string{"codemode-worker", string(engine)}}}
	var theirs [3]*os.File
	var errs [3]error
	theirs[0], p.toWorker, errs[0] = os.Pipe()
	p.fromWorker, theirs[1], errs[1] = newReadPipe()
	theirs[2], p.control, errs[2] = os.Pipe()
	defer closeAll(theirs[:]...)

	// The pipes are not its standard streams, so that whatever an init prints cannot be taken for a frame.
	p.command.Stderr, p.command.WaitDelay = &p.stderr, time.Second
	p.command.Env = slices.Concat([]string{"GOMAXPROCS=2"}, config.WorkerEnv, []string{"TZ=UTC"})
	err := errors.Join(errs[:]...)
	if err == nil {
		err = passPipes(p.command, theirs)
	}
	if err == nil {
		thawIfOrphaned(p.command)
		err = p.command.Start()
	}
	if err != nil {
		p.closePipes()
		return nil, err
	}
	return p, nil
}

func (p *process) closePipes() {
	closeAll(p.toWorker, p.control)
	if p.fromWorker != nil {
		p.fromWorker.close()
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to lose, and nil is allowed
	}
}

// kill also ends what the process has started, which may hold its pipes: the real worker, if it is a script. It acts
// once, and so never after reap, when the id could be another's.
func (p *process) kill() {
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

// reap waits for a process whose frames have ended, and says why it seems to have ended.
func (p *process) reap() (ExitReason, string) {
	p.kill() // in case it only closed its pipe
	_ = p.command.Wait()
	p.closePipes()

	said := strings.ToValidUTF8(strings.TrimSpace(string(p.stderr)), "\uFFFD")
	detail := strings.TrimSuffix(p.command.ProcessState.String()+": "+said, ": ")
	if p.command.ProcessState.ExitCode() == workerproto.ExitMemory || saysOutOfMemory(said) {
		return ExitOutOfMemory, detail
	}
	return ExitCrashed, detail
}

// wasSignalled reports whether the worker died of a signal that it ignores once it has started. That is the stopping
// of a whole service, and no fault of the worker's.
func (exit *WorkerExit) wasSignalled() bool {
	return exit.Detail == "signal: terminated" || exit.Detail == "signal: interrupt"
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	const kept = 1 << 10
	*h = append(*h, data[:min(len(data), kept-len(*h))]...)
	return len(data), nil
}
