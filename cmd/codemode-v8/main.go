//go:build v8

// Command codemode-v8 is the worker for the V8 engine. A pool starts it; a person has no need to.
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/codemode/codemode/internal/sandbox/engine/v8"
	"github.com/codemode/codemode/internal/sandbox/worker"
)

// V8 measures the stack of the thread that it runs on, so main must stay on the first.
func init() { runtime.LockOSThread() }

func main() {
	if !worker.Wanted() {
		fmt.Fprintln(os.Stderr, "codemode-v8 is the worker behind `codemode --engine v8`. Keep it beside codemode, or name it in CODEMODE_V8_WORKER.")
		os.Exit(2)
	}
	worker.Main(v8.New)
}
