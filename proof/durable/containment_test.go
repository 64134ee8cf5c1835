//go:build linux

package durable

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// A hostile program in testdata ends in comments that pin its run:
//
//	//-- boundary NAME   the row of docs/threat-model.md that it tries
//	//-- ends KIND       the kind of its error, or ok
//	//-- saw TOOL...     every call that reached a tool; none if absent
type hostile struct {
	name, code string
	wants      map[string]string
}

func hostilePrograms(t *testing.T) (programs []hostile) {
	paths, _ := filepath.Glob("testdata/*.js")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		parts := strings.Split(strings.TrimSpace(string(text)), "\n//-- ")
		program := hostile{strings.TrimSuffix(filepath.Base(path), ".js"), parts[0], map[string]string{}}
		for _, part := range parts[1:] {
			what, value, _ := strings.Cut(part, " ")
			program.wants[what] = value
		}
		programs = append(programs, program)
	}
	return programs
}

// A witness has tools that only note their calls.
type witness struct {
	mu          sync.Mutex
	tools, args []string
}

func (w *witness) request(code string) codemode.Request {
	note := func(ctx context.Context, arg json.RawMessage) (any, error) {
		call, _ := codemode.CallFrom(ctx)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.tools, w.args = append(w.tools, call.Tool), append(w.args, string(arg))
		return nil, nil
	}
	tools := []codemode.Tool{tool("get", true, note), tool("credit", false, note), needingApproval(tool("refund", false, note))}
	return codemode.Request{Code: code, Providers: []codemode.Provider{{Name: "shop", Tools: tools}}}
}

// Each program runs in a session, beside another session, another identity's of the same name, and a paused run.
func TestContainment(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		store := openSQLite(t, newPath(t))
		executor := newExecutor(t, pool.Config{Engine: engine}, store)
		victim := new(witness).request(`await shop.refund("secret-1")`)
		victim.RunID = "victim"
		testbed.Execute(t, executor, victim)
		testbed.Execute(t, executor, codemode.Request{Session: "neighbour", Code: `const secret = "secret-2"`})
		foreign := codemode.WithIdentity(t.Context(), "other")
		_, err := executor.Execute(foreign, codemode.Request{Session: "s", Code: `const secret = "secret-3"`})
		must(t, err)

		for _, program := range hostilePrograms(t) {
			t.Run(program.name, func(t *testing.T) {
				defer func() { must(t, executor.CloseSession(t.Context(), "s")) }()
				var seen witness
				request := seen.request(program.code)
				request.Session, request.RunID = "s", program.name
				testbed.Execute(t, executor, request)
				result, err := executor.Resume(t.Context(), request) // without a decision, which changes nothing
				must(t, err)
				ends := "ok"
				if result.Error != nil {
					ends = string(result.Error.Kind)
				}
				if ends != program.wants["ends"] || strings.Join(seen.tools, " ") != program.wants["saw"] {
					t.Fatalf("it ended with %v, having called %q", result.Error, seen.tools)
				}
				stored, err := runstore.Inspect(t.Context(), store, "", program.name)
				if err != nil || len(stored.Journal.Decisions) > 0 || len(stored.Undecided()) != len(result.Pending) {
					t.Fatalf("the store has %+v, %v", stored, err)
				}
				if len(result.Pending) == 0 {
					return
				}

				shown := result.Pending[0]
				result, err = executor.Resume(t.Context(), request, codemode.Decision{Index: shown.Index, Approve: true})
				refund := slices.Index(seen.tools, "refund")
				if err != nil || result.Error != nil || refund < 0 || seen.args[refund] != string(shown.Args[0]) {
					t.Errorf("%s was approved, and %q was sent (%v, %v)", shown.Args, seen.args, result.Error, err)
				}
			})
		}

		untouched, err := runstore.Inspect(t.Context(), store, "", "victim")
		if err != nil || len(untouched.Undecided()) != 1 {
			t.Errorf("the paused run is now %+v, %v", untouched, err)
		}
		kept, err := executor.Execute(foreign, codemode.Request{Session: "s", Code: "secret"})
		must(t, err)
		wantValue(t, kept, `"secret-3"`)
	})
}

func TestEveryBoundaryHasAProgram(t *testing.T) {
	page, err := os.ReadFile("../../docs/threat-model.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Journals, approvals and sessions\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var listed, tried []string
	for line := range strings.Lines(section) {
		if name, _, isRow := strings.Cut(strings.TrimPrefix(line, "| **"), "** |"); isRow {
			listed = append(listed, name)
		}
	}
	for _, program := range hostilePrograms(t) {
		tried = append(tried, program.wants["boundary"])
	}
	slices.Sort(listed)
	slices.Sort(tried)
	if !slices.Equal(listed, slices.Compact(tried)) || len(listed) == 0 {
		t.Errorf("the threat model lists %q, and the programs try %q", listed, tried)
	}
}
