package clients

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// A suite is testdata/cases.json. Each client takes the steps with its own API and reports what it saw, and the
// expectations are checked here, once for all of them.
type suite struct {
	// Tools are the members of the provider t, whose writes are ordered.
	Tools []struct {
		Name string

		// Does is one of these:
		//
		//	echo      returns the array of its arguments
		//	fail      fails with the message, data, code and unknown of its argument
		//	describe  returns the call's index, key and runId
		//	execute   runs its argument as a nested program, and returns the value
		//	hang      waits until the call is withdrawn
		//	write     waits its argument in milliseconds, adds it to the case's writes, and returns it
		//	pause     asks for approval, and then writes
		Does string

		ReadOnly, NeedsApproval, EnforceSchema bool
		InputSchema                            json.RawMessage
	}
	Cases []struct {
		Name  string
		Steps []step
	}
}

type step struct {
	// Do is execute if it is empty. resume is of RunID, else of the case's latest kept run, which is also what Mends
	// means. invoke and release are of the function that the case last returned.
	Do string

	Code, RunID, Session                           string
	Mends, RecordCalls, RetainHandles, CancelOnLog bool
	TimeoutMs                                      int
	Modules                                        map[string]string
	Inputs                                         map[string]json.RawMessage
	Args                                           []json.RawMessage
	Decisions                                      []codemode.Decision

	// Want has members of an observation. Its message need only be part of the real one. Without error and fault,
	// there must be neither.
	Want observation
}

// An observation is what a client saw of a step, in the protocol's JSON: result, error (the kind), message, line, logs,
// fault (the code), pending, calls ("INDEX TOOL line LINE OUTCOME") and writes.
type observation map[string]json.RawMessage

func TestCases(t *testing.T) {
	testbed.Need(t, "CODEMODE_VERIFY")
	path := filepath.Join(testbed.Root(t), "proof/clients/testdata/cases.json")
	var cases suite
	decoder := json.NewDecoder(strings.NewReader(readFile(t, path)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&cases); err != nil {
		t.Fatal(err)
	}
	node, python := testbed.Need(t, "CODEMODE_NODE"), testbed.Need(t, "CODEMODE_PYTHON")
	programs := map[string][]string{
		"typescript":     {node, "clients/typescript/test/cases.ts", path},
		"python":         {python, "clients/python/tests/cases.py", "sync", path},
		"python-asyncio": {python, "clients/python/tests/cases.py", "asyncio", path},
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		t.Setenv("CODEMODE_ENGINE", string(engine))
		t.Run("go/websocket", func(t *testing.T) { check(t, cases, observeGo(t, cases, serve(t))) })
		for name, command := range programs {
			t.Run(name+"/child", func(t *testing.T) { check(t, cases, observe(t, command)) })
			t.Run(name+"/websocket", func(t *testing.T) { check(t, cases, observe(t, command, serve(t))) })
		}
	})
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// serve starts a daemon on a loopback port, and returns its URL.
func serve(t *testing.T) string {
	t.Helper()
	daemon := exec.CommandContext(t.Context(), testbed.Command(t), "serve", "--listen=127.0.0.1:0", "--admin=")
	stderr, err := daemon.StderrPipe()
	if err == nil {
		err = daemon.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = daemon.Wait() }) // the end of the test kills it
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		var record struct{ Msg, Listen string }
		if json.Unmarshal(lines.Bytes(), &record) == nil && record.Msg == "serving" {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return "ws://" + record.Listen
		}
	}
	t.Fatal("the daemon did not start")
	return ""
}

// observe runs a client's program, which prints an observation for each step.
func observe(t *testing.T, command []string, url ...string) []observation {
	t.Helper()
	var observations []observation
	for line := range strings.Lines(run(t, append(command, url...)...)) {
		var seen observation
		if err := json.Unmarshal([]byte(line), &seen); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		observations = append(observations, seen)
	}
	return observations
}

func check(t *testing.T, cases suite, observations []observation) {
	t.Helper()
	for _, c := range cases.Cases {
		if len(observations) < len(c.Steps) {
			t.Fatalf("the client did not finish %q", c.Name)
		}
		for i, step := range c.Steps {
			for _, name := range differences(step.Want, observations[i]) {
				seen, _ := json.Marshal(observations[i])
				t.Errorf("%s, step %d: wanted %s %s, got %.600s", c.Name, i+1, name, step.Want.get(name), seen)
			}
		}
		observations = observations[len(c.Steps):]
	}
}

func differences(want, seen observation) []string {
	var names []string
	for _, name := range []string{"error", "fault"} {
		if want[name] == nil && string(seen.get(name)) != "null" {
			names = append(names, name)
		}
	}
	for name, value := range want {
		same := testbed.SameJSON(value, seen.get(name))
		if name == "message" {
			same = strings.Contains(string(seen.get(name)), strings.Trim(string(value), `"`))
		}
		if !same {
			names = append(names, name)
		}
	}
	return names
}

func (o observation) get(name string) json.RawMessage {
	if o[name] == nil {
		return json.RawMessage("null")
	}
	return o[name]
}
