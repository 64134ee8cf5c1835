package confine

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"
)

// The versions of Landlock that brought what is used here.
const (
	abiRefer      = 2
	abiTruncate   = 3
	abiTCP        = 4
	abiIoctl      = 5
	abiScopes     = 6
	abiAllThreads = 8
)

// landlockABI returns the kernel's version of Landlock, or zero.
func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// landlock handles every right that the version knows, and grants none. It returns why files, and why the network,
// are not closed.
func landlock(abi int) (files, network error) {
	if abi == 0 {
		err := errors.New("the kernel has no Landlock, or it is turned off or filtered")
		return err, err
	}
	const firstRights = unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1 // all that version 1 has
	rights := unix.LandlockRulesetAttr{Handled_access_fs: firstRights}
	if abi >= abiRefer {
		rights.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if abi >= abiTruncate {
		rights.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= abiIoctl {
		rights.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if abi >= abiTCP {
		rights.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	} else {
		network = errors.New("it needs Linux 6.7; seccomp, if in force, still denies every socket")
	}
	if abi >= abiScopes {
		rights.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	if err := restrict(&rights, abi); err != nil {
		return err, err
	}
	if network == nil {
		network = probeNetwork()
	}
	return probeFiles(), network
}

var errNotEnforced = errors.New("the kernel took the rules, but does not enforce them")

func probeFiles() error {
	root, err := unix.Open("/", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	_ = unix.Close(root)
	return errNotEnforced
}

// probeNetwork tries to bind a socket on loopback, which sends nothing.
func probeNetwork() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil // something stricter is in force
	}
	defer unix.Close(socket)
	err = unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.EPERM) {
		return errNotEnforced
	}
	return nil
}

func restrict(rights *unix.LandlockRulesetAttr, abi int) error {
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(rights)), unsafe.Sizeof(*rights), 0)
	if errno != 0 {
		return fmt.Errorf("landlock_create_ruleset: %w", errno)
	}
	defer unix.Close(int(ruleset))
	if abi >= abiAllThreads {
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, unix.LANDLOCK_RESTRICT_SELF_TSYNC, 0)
	} else {
		errno = restrictEachThread(ruleset)
	}
	if errno != 0 {
		return fmt.Errorf("landlock_restrict_self: %w", errno)
	}
	return nil
}

// restrictEachThread is for kernels on which a thread can only restrict itself.
func restrictEachThread(ruleset uintptr) unix.Errno {
	if errno := allowListingThreads(ruleset); errno != 0 {
		return errno
	}
	_, _, errno := psx.Syscall3(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	return errno
}

// allowListingThreads leaves the one folder that psx reads while it takes a call to each thread.
func allowListingThreads(ruleset uintptr) unix.Errno {
	folder, err := unix.Open("/proc/self/task", unix.O_PATH|unix.O_CLOEXEC, 0)
	if errno, failed := errors.AsType[unix.Errno](err); failed {
		return errno
	}
	defer unix.Close(folder)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: unix.LANDLOCK_ACCESS_FS_READ_DIR, Parent_fd: int32(folder)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return errno
}
