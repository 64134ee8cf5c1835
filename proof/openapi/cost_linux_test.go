package openapi_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/openapi"
)

// Each way of loading runs in a process of its own, so that its CPU time includes its collector's, and its memory is
// the kernel's count.
func TestGitHubLoadsNearlyAsCheaplyAsItDecodes(t *testing.T) {
	path := peer(t, github)
	if way := os.Getenv("LOAD_BY"); way != "" {
		loadBy(t, way, path)
		return
	}
	plainCPU, plainMemory := measure(t, "decoding")
	cpu, memory := measure(t, "openapi")
	t.Logf("json.Unmarshal: %v of CPU, %d MiB at its peak", plainCPU, plainMemory>>20)
	t.Logf("openapi.Load:   %v of CPU, %d MiB at its peak", cpu, memory>>20)
	if cpu > 5*plainCPU || memory > 3*plainMemory {
		t.Error("loading may take five times the CPU time and three times the memory")
	}
}

func loadBy(t *testing.T, way, path string) {
	var loaded any
	if way == "openapi" {
		loaded = load(t, openapi.Config{Name: "github", Spec: path})
	} else {
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &loaded)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	fmt.Println(testbed.Memory(os.Getpid(), "VmHWM"))
	runtime.KeepAlive(loaded)
}

// measure returns the least of three runs.
func measure(t *testing.T, way string) (cpu time.Duration, memory int64) {
	cpu, memory = time.Hour, 1<<60
	for range 3 {
		command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), "LOAD_BY="+way)
		output, err := command.Output()
		first, _, _ := strings.Cut(string(output), "\n")
		peak, _ := strconv.ParseInt(first, 10, 64)
		if err != nil || peak == 0 {
			t.Fatalf("%v\n%s", err, output)
		}
		cpu = min(cpu, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
		memory = min(memory, peak)
	}
	return cpu, memory
}
