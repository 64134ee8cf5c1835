//go:build unix

package pool_test

import (
	"bytes"
	"encoding/hex"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/internal/workerproto"
	"github.com/codemode/codemode/pool"
)

func frame(kind workerproto.Type, id uint32, parts ...[]byte) string {
	var out bytes.Buffer
	_ = workerproto.NewWriter(&out).Send(kind, id, parts...)
	return hex.EncodeToString(out.Bytes())
}

func TestWorkerIsNotTrusted(t *testing.T) {
	liar := filepath.Join(t.TempDir(), "liar")
	if output, err := exec.Command("go", "build", "-o", liar, "./testdata/liar").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	call := func(id uint32) string {
		return frame(workerproto.TypeCall, id, workerproto.Encode(&workerproto.Call{Provider: "p", Tool: "wait"}), []byte("[]"))
	}
	answer, done := frame(workerproto.TypeAnswer, 0, []byte("1")), frame(workerproto.TypeDone, 0)
	failure := func(kind, message string) string {
		return frame(workerproto.TypeFailure, 0, workerproto.Encode(&workerproto.Failure{Kind: kind, Name: "Error", Message: message}))
	}
	limits := codemode.Limits{Payload: 1000, Console: 10, Calls: 3, CallsInFlight: 2}

	t.Run("an honest answer passes", func(t *testing.T) {
		testbed.WantValue(t, testbed.Run(t, testbed.New(t, pool.Config{WorkerPath: liar}), answer+done), "1")
	})
	for name, lies := range map[string]string{
		"a frame of four gigabytes":     hex.EncodeToString([]byte{byte(workerproto.TypeAnswer), 0, 0, 0, 0, 255, 255, 255, 255}),
		"an unknown frame":              frame(200, 0),
		"a frame of the pool's":         frame(workerproto.TypeReply, 1),
		"an answer that is not JSON":    frame(workerproto.TypeAnswer, 0, []byte(`1,"error":null`)) + done,
		"two answers":                   answer + answer + done,
		"done without an answer":        done,
		"ready in the middle of a run":  frame(workerproto.TypeReady, 0, workerproto.Encode(&workerproto.Ready{})),
		"a timeout of its own":          failure("timeout", "Execution timed out") + done,
		"a failure without a message":   failure("throw", "") + done,
		"a malformed failure":           frame(workerproto.TypeFailure, 0, []byte{200}),
		"logs past the limit":           strings.Repeat(frame(workerproto.TypeLog, 0), 11),
		"a log of no level":             frame(workerproto.TypeLog, 9, []byte("x")),
		"two cuts":                      strings.Repeat(frame(workerproto.TypeCut, 0), 2),
		"too many calls in flight":      call(1) + call(2) + call(3),
		"one call twice":                call(1) + call(1),
		"a fetch that was not granted":  frame(workerproto.TypeFetch, 1, workerproto.Encode(&workerproto.Head{JSON: "{}"})),
		"a drain before the answer":     frame(workerproto.TypeDrain, 0),
		"an isolate kept without leave": answer + frame(workerproto.TypeDone, 1),
	} {
		t.Run(name, func(t *testing.T) {
			executor := testbed.New(t, pool.Config{WorkerPath: liar, Limits: limits})
			result, err := executor.Execute(t.Context(), codemode.Request{Code: lies, Providers: providers(waitTool(nil))})
			testbed.WantFault(t, err, codemode.FaultWorkerCrashed, "protocol violation")
			if result.Value != nil || executor.Stats().Exits[pool.ExitProtocol] != 1 {
				t.Errorf("result %s, stats %+v", result.Value, executor.Stats())
			}
		})
	}

	t.Run("false idleness does not stop the wall clock", func(t *testing.T) {
		executor := testbed.New(t, pool.Config{WorkerPath: liar, Limits: codemode.Limits{Timeout: 300 * time.Millisecond, ComputeTimeout: 200 * time.Millisecond}})
		lies := call(1) + frame(workerproto.TypeIdle, 0)
		testbed.WantError(t, testbed.Execute(t, executor, codemode.Request{Code: lies, Providers: providers(waitTool(nil))}), codemode.KindTimeout, "")
		testbed.Eventually(t, "the kill", func() bool { return executor.Stats().Exits[pool.ExitKilled] == 1 })
	})
	t.Run("a worker that does not read cannot hold the caller", func(t *testing.T) {
		limits := codemode.Limits{Timeout: 100 * time.Millisecond, Grace: time.Minute}
		result := testbed.Run(t, testbed.New(t, pool.Config{WorkerPath: liar, WorkerEnv: []string{"DEAF=1"}, Limits: limits}), strings.Repeat("0", 1<<20))
		testbed.WantError(t, result, codemode.KindTimeout, "")
	})
	t.Run("a missing layer", func(t *testing.T) {
		config := pool.Config{WorkerPath: liar, WorkerEnv: []string{"MISSING=seccomp"}}
		description, err := testbed.New(t, config).Describe(t.Context())
		if last := description.Layers[len(description.Layers)-1]; err != nil || last.InForce || last.Reason != "an old kernel" {
			t.Errorf("%+v, %v", description, err)
		}
		config.Confinement = pool.ConfineRequired
		_, err = testbed.New(t, config).Execute(t.Context(), codemode.Request{Code: answer + done})
		testbed.WantFault(t, err, codemode.FaultUnavailable, "seccomp (an old kernel)")
	})
	t.Run("the wrong engine", func(t *testing.T) {
		_, err := testbed.New(t, pool.Config{Engine: pool.V8, WorkerPath: liar}).Execute(t.Context(), codemode.Request{})
		testbed.WantFault(t, err, codemode.FaultUnavailable, `a worker for "quickjs"`)
	})
	t.Run("no worker at all", func(t *testing.T) {
		program, _ := exec.LookPath("false")
		_, err := testbed.New(t, pool.Config{WorkerPath: program}).Execute(t.Context(), codemode.Request{})
		testbed.WantFault(t, err, codemode.FaultUnavailable, "exit status 1")
	})
}
