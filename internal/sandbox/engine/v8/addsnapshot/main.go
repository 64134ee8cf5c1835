//go:build v8

// Command addsnapshot is a step of the build. It copies a V8 worker of this tree, and adds the snapshot that the worker
// would otherwise make at each start.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	v8 "github.com/codemode/codemode/internal/sandbox/engine/v8"
	"github.com/codemode/codemode/internal/sandbox/guest"
)

func init() { runtime.LockOSThread() }

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: addsnapshot WORKER TARGET")
		os.Exit(2)
	}
	if err := add(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "addsnapshot:", err)
		os.Exit(1)
	}
}

func add(worker, target string) error {
	executable, err := os.ReadFile(worker)
	if err != nil {
		return err
	}
	executable, err = v8.AddSnapshot(executable, guest.Library)
	if err != nil {
		return err
	}
	// The target may be running, so it is replaced and not written to.
	draft := fmt.Sprintf("%s.%d", target, os.Getpid())
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(draft, executable, 0o755); err != nil {
		return err
	}
	return os.Rename(draft, target)
}
