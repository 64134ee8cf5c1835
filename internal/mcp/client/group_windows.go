package mcpclient

import (
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A family is a job: a server and its descendants. The system ends them when the job's handle closes, which happens
// however this process ends. A child that the server starts in the instant before it joins the job is not covered.
type family struct {
	job  windows.Handle
	once sync.Once
}

func startFamily(command *exec.Cmd) (*family, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	f := &family{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		f.kill()
		return nil, err
	}
	if gone := command.Process.WithHandle(func(handle uintptr) { err = windows.AssignProcessToJobObject(job, windows.Handle(handle)) }); gone != nil {
		err = gone
	}
	if err != nil {
		_, _ = command.Process.Kill(), command.Wait()
		f.kill()
		return nil, err
	}
	return f, nil
}

func (f *family) terminate() { f.kill() }

func (f *family) kill() { f.once.Do(func() { _ = windows.CloseHandle(f.job) }) }
