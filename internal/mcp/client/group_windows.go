package mcpclient

import (
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A processGroup is a job: a server and its descendants. The system ends them when the job's handle closes, which happens
// however this process ends. A child that the server starts in the instant before it joins the job is not covered.
type processGroup struct {
	job  windows.Handle
	once sync.Once
}

func startGroup(command *exec.Cmd) (*processGroup, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &processGroup{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		g.kill()
		return nil, err
	}
	if gone := command.Process.WithHandle(func(handle uintptr) { err = windows.AssignProcessToJobObject(job, windows.Handle(handle)) }); gone != nil {
		err = gone
	}
	if err != nil {
		_, _ = command.Process.Kill(), command.Wait()
		g.kill()
		return nil, err
	}
	return g, nil
}

func (g *processGroup) terminate() { g.kill() }

func (g *processGroup) kill() { g.once.Do(func() { _ = windows.CloseHandle(g.job) }) }
