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
	runtime.LockOSThread()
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
	return errors.Join(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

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
	var held [2]unix.CapUserData
	if err := unix.Capget(&capabilityHeader, &held[0]); err == nil && held == noCapabilities {
		return nil
	}
	if _, _, errno := psx.Syscall3(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&capabilityHeader)), uintptr(unsafe.Pointer(&noCapabilities)), 0); errno != 0 {
		return fmt.Errorf("capset: %w", errno)
	}
	return nil
}
