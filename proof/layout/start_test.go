package layout

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/internal/workerproto"
)

// An embedded worker is the command itself, so it runs the inits of much that it never uses. Allocations stand in for
// their time, since a busy machine does not change them.
func TestAWorkersStartStaysSmall(t *testing.T) {
	const (
		maxAllocations, maxBytes = 4500, 700 << 10 // of all packages together
		maxOfOne, maxOfOurs      = 1000, 60        // the allocations of one package, and of one of this module
	)
	worker := exec.Command(testbed.Command(t))
	worker.Env = []string{"GODEBUG=inittrace=1", workerproto.WorkerEnv + "=none"} // it exits when it looks for its pipes
	output, _ := worker.CombinedOutput()
	var allocations, bytes int
	for line := range strings.Lines(string(output)) {
		var name string
		var at, took float64
		var size, count int
		if _, err := fmt.Sscanf(line, "init %s @%f ms, %f ms clock, %d bytes, %d allocs", &name, &at, &took, &size, &count); err != nil {
			continue
		}
		allocations += count
		bytes += size
		if count > maxOfOne || count > maxOfOurs && within(name, module) {
			t.Errorf("the init of %s makes %d allocations: put that work off with sync.OnceValue", name, count)
		}
	}
	t.Logf("%d allocations, of %d bytes", allocations, bytes)
	if allocations == 0 || !strings.Contains(string(output), "codemode worker:") {
		t.Fatalf("it did not start as a worker:\n%s", output)
	}
	if allocations > maxAllocations || bytes > maxBytes {
		t.Errorf("a worker's inits make %d allocations of %d bytes, and may make %d of %d:\n%s", allocations, bytes, maxAllocations, maxBytes, output)
	}
}
