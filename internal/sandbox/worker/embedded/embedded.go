// Package embedded makes any program that imports it able to be a QuickJS worker. A pool starts its own executable
// again with a mark in the environment, and this package's init then takes the process over, so that main never runs.
//
// Go initialises a package as soon as its imports allow, in the order of their paths. So the packages that import the
// pool never start in a worker, but others may have, and their inits run once more for each worker.
package embedded

import (
	"github.com/codemode/codemode/internal/sandbox/engine/quickjs"
	"github.com/codemode/codemode/internal/sandbox/worker"
)

func init() {
	if worker.Wanted() {
		go worker.Main(quickjs.New) // off the main thread, to which init is locked
		select {}
	}
}
