// Package headstart starts the worker of `codemode run` before main does. Both processes spend their first milliseconds on the
// init of the same packages, and can then do that on two cores at once.
//
// Go initialises a package as soon as its imports allow, so this one must have few.
package headstart

import (
	"os"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/workerproc"
)

func init() {
	// No flag has been parsed yet. A wrong guess costs only the time of a start.
	namesV8 := func(arg string) bool { return strings.HasSuffix(arg, "v8") }
	if len(os.Args) > 1 && os.Args[1] == "run" && !slices.ContainsFunc(os.Args, namesV8) && !namesV8(os.Getenv("CODEMODE_ENGINE")) {
		workerproc.StartEarly()
	}
}
