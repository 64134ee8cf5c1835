package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode/pool"
)

// Eventually waits for something that is bound to happen soon.
func Eventually(tb testing.TB, what string, happened func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(20 * time.Second); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("still waiting for %s", what)
		}
	}
}

// Warm returns the process of a pool's one worker, once that is idle.
func Warm(tb testing.TB, executor *pool.Pool) (pid int) {
	tb.Helper()
	if len(executor.Stats().Workers) == 0 {
		Run(tb, executor, "1")
	}
	Eventually(tb, "one idle worker", func() bool {
		workers := executor.Stats().Workers
		if len(workers) == 1 && workers[0].Idle {
			pid = workers[0].PID
		}
		return pid != 0
	})
	return pid
}

// NeedLinux skips a test that reads /proc.
func NeedLinux(tb testing.TB) {
	tb.Helper()
	if runtime.GOOS != "linux" {
		tb.Skip("this needs Linux")
	}
}

// Memory returns a size in a process's status, such as VmRSS, in bytes. It is zero once the process has ended.
func Memory(pid int, field string) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}

// Children returns the processes that a process has started.
func Children(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, path := range lists {
		list, _ := os.ReadFile(path)
		for field := range strings.FieldsSeq(string(list)) {
			child, _ := strconv.Atoi(field)
			children = append(children, child)
		}
	}
	return children
}

// CPU returns the time that a process has computed for, and false if it has ended.
func CPU(pid int) (time.Duration, bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The fields after the name, which may hold spaces: the state first, and the times in ticks of 10 ms at 11 and 12.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 13 || fields[0] == "Z" {
		return 0, false
	}
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond, true
}
