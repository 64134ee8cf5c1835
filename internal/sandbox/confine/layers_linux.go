package confine

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"

	"github.com/codemode/codemode/internal/workerproto"
)

func apply(options Options, missing Missing) {
	runtime.LockOSThread() // so that each layer is probed on the thread that applied it
	defer runtime.UnlockOSThread()
	missing.note(workerproto.LayerNoCoreDumps, forbidCoreDumps())
	missing.note(workerproto.LayerNoPrivileges, dropPrivileges())
	files, network := landlock(landlockABI())
	missing.note(workerproto.LayerLandlockFiles, files)
	missing.note(workerproto.LayerLandlockNetwork, network)
	missing.note(workerproto.LayerSeccomp, seccomp(options))
}

// forbidCoreDumps also keeps the user's other processes from attaching to this one. The limit alone would not stop a
// dump that is piped to a program.
func forbidCoreDumps() error {
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return fmt.Errorf("setrlimit: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("prctl: %w", err)
	}
	var limit unix.Rlimit
	limitErr := unix.Getrlimit(unix.RLIMIT_CORE, &limit)
	dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	if limitErr != nil || limit.Max != 0 || err != nil || dumpable != 0 {
		return errNotKept
	}
	return nil
}

var errNotKept = errors.New("the kernel took the setting, but does not report it")

// These outlive the calls that are given their addresses as integers.
var (
	capabilityHeader = unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	noCapabilities   [2]unix.CapUserData
)

// dropPrivileges gives up the means to gain any, and root's capabilities, with which the memory cap could be raised.
func dropPrivileges() error {
	if _, _, errno := psx.Syscall6(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0, 0); errno != 0 {
		return fmt.Errorf("no_new_privs: %w", errno)
	}
	if set, err := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); err != nil || set != 1 {
		return errNotKept
	}
	if hasNoCapabilities() {
		return nil
	}
	if _, _, errno := psx.Syscall3(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&capabilityHeader)), uintptr(unsafe.Pointer(&noCapabilities)), 0); errno != 0 {
		return fmt.Errorf("capset: %w", errno)
	}
	if !hasNoCapabilities() {
		return errNotKept
	}
	return nil
}

func hasNoCapabilities() bool {
	var held [2]unix.CapUserData
	err := unix.Capget(&capabilityHeader, &held[0])
	return err == nil && held == noCapabilities
}
