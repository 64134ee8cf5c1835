//go:build amd64 || arm64

package confine

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// allowed are the system calls that a worker may make with any arguments. None of them makes a descriptor that leads
// outside the process, or names another process.
var allowed = []uint32{
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_PPOLL, unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_EPOLL_PWAIT, unix.SYS_PREAD64, unix.SYS_WRITEV, unix.SYS_CLOSE,
	unix.SYS_MUNMAP, unix.SYS_MADVISE, unix.SYS_MREMAP, unix.SYS_BRK,
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_GETTIMEOFDAY, unix.SYS_GETRUSAGE, unix.SYS_GETRANDOM,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EVENTFD2, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
}

// Offsets in the kernel's struct seccomp_data. Both architectures are little-endian, so an argument's low half is first.
const (
	numberAt = 0
	archAt   = 4
	argsAt   = 16
)

// A denied call fails, and does not kill: the C library tries to open files that it can do without.
const (
	allow = unix.SECCOMP_RET_ALLOW
	deny  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
)

// A filter is a classic BPF program.
type filter []unix.SockFilter

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// ifEqual skips that many instructions unless the value loaded is this one.
func ifEqual(value uint32, skip uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: skip}
}

func (f *filter) always(call, action uint32) { *f = append(*f, ifEqual(call, 1), verdict(action)) }

// allowIf allows a call if the masked bits of one argument's low half have this value.
func (f *filter) allowIf(call, argument, mask, value uint32) {
	and := unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}
	*f = append(*f,
		ifEqual(call, 5), // any other call skips the rest of this rule
		load(argsAt+8*argument),
		and,
		ifEqual(value, 1),
		verdict(allow),
		verdict(deny),
	)
}

func newFilter(options Options) filter {
	const all = ^uint32(0)
	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	// Calls of the x32 ABI have other numbers, so they match nothing below.
	f := filter{
		load(archAt),
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: arch, Jt: 1}, // our own architecture skips the next line
		verdict(unix.SECCOMP_RET_KILL_PROCESS),
		load(numberAt),
	}
	for _, call := range allowed {
		f.always(call, allow)
	}
	if options.Compiles {
		for _, call := range []uint32{unix.SYS_MMAP, unix.SYS_MPROTECT, unix.SYS_PKEY_MPROTECT, unix.SYS_MEMBARRIER} {
			f.always(call, allow)
		}
	} else {
		f.allowIf(unix.SYS_MMAP, 2, unix.PROT_EXEC, 0)
		f.allowIf(unix.SYS_MPROTECT, 2, unix.PROT_EXEC, 0)
	}
	// A thread, and never a process. clone3 keeps its flags where a filter cannot look, so it seems not to exist.
	const namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET
	f.allowIf(unix.SYS_CLONE, 0, unix.CLONE_THREAD|namespaces, unix.CLONE_THREAD)
	f.always(unix.SYS_CLONE3, unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))
	// V8's locks ask for a thread's priority, and fill standard error if they are refused. These return zero, unmade.
	f.always(unix.SYS_SCHED_GETPARAM, unix.SECCOMP_RET_ERRNO)
	f.always(unix.SYS_SCHED_GETSCHEDULER, unix.SECCOMP_RET_ERRNO)
	f.allowIf(unix.SYS_TGKILL, 0, all, uint32(os.Getpid()))
	f.allowIf(unix.SYS_PRLIMIT64, 0, all, 0) // its own limits, which it can no longer raise
	f.allowIf(unix.SYS_PRCTL, 0, all, unix.PR_SET_VMA)
	return append(f, verdict(deny))
}

func seccomp(options Options) error {
	f := newFilter(options)
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	install := func(flags uintptr) (failedThread uintptr, errno unix.Errno) {
		failedThread, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return failedThread, errno
	}
	// Without SPEC_ALLOW, kernels before 5.16 slow the whole process down against a channel that is out of scope.
	thread, errno := install(unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW)
	if errno == unix.EINVAL { // gVisor, and kernels before 4.17, do not know that flag
		thread, errno = install(unix.SECCOMP_FILTER_FLAG_TSYNC)
	}
	switch {
	case errno != 0:
		return fmt.Errorf("seccomp: %w", errno)
	case thread != 0:
		return fmt.Errorf("thread %d could not take the filter", thread)
	}
	// The probe: a call that cannot fail, and that the filter denies.
	if _, _, errno := unix.Syscall(unix.SYS_GETPPID, 0, 0, 0); errno != unix.EPERM {
		return errors.New("the kernel took the filter, but does not enforce it")
	}
	return nil
}
