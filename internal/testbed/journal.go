package testbed

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runner"
)

// Moving is a pool whose guests give up their worker at every wait.
type Moving struct{ codemode.Executor }

func runnerOf(executor codemode.Executor) runner.Runner {
	if moving, isMoving := executor.(Moving); isMoving {
		executor = moving.Executor
	}
	return runner.Of(executor)
}

func hostOf(executor codemode.Executor) runner.Host {
	_, isMoving := executor.(Moving)
	return runner.Host{MoveAtEveryWait: isMoving}
}

// Execute implements [codemode.Executor].
func (m Moving) Execute(ctx context.Context, request codemode.Request) (codemode.Result, error) {
	return runnerOf(m).Run(ctx, runner.Spec{Request: request, Host: hostOf(m)})
}

// Invoke implements [codemode.Executor].
func (m Moving) Invoke(ctx context.Context, invocation codemode.Invocation) (codemode.Result, error) {
	return runnerOf(m).Invoke(ctx, invocation, hostOf(m))
}

// A Journal is a [runner.Recorder] that keeps its entries in a list, and lets every call take the usual way.
type Journal struct{ Entries []journal.Entry }

// Append implements [runner.Recorder].
func (j *Journal) Append(entry journal.Entry) error {
	j.Entries = append(j.Entries, entry)
	return nil
}

// Reuse implements [runner.Recorder].
func (*Journal) Reuse(*journal.Call) *journal.Entry { return nil }

// BeforeSend implements [runner.Recorder].
func (*Journal) BeforeSend(context.Context, bool) error { return nil }

// Execute runs a request on a pool, from where the journal ends.
func (j *Journal) Execute(tb testing.TB, executor codemode.Executor, request codemode.Request) codemode.Result {
	tb.Helper()
	result, err := runnerOf(executor).Run(tb.Context(), runner.Spec{
		Request: request, Host: hostOf(executor), RunID: "run", Past: slices.Clone(j.Entries), Recorder: j,
	})
	if err != nil {
		tb.Fatalf("fault: %v", err)
	}
	return result
}

// ExecuteAndReplay runs a request with a journal, and returns its result. It fails the test unless a replay of that
// journal ends in the same way, without a call of a tool and without a log.
func ExecuteAndReplay(tb testing.TB, executor codemode.Executor, request codemode.Request) codemode.Result {
	tb.Helper()
	var record Journal
	first := record.Execute(tb, executor, request)
	unanswered := 0
	for _, entry := range record.Entries {
		switch entry.Kind {
		case journal.KindCall, journal.KindFetch:
			unanswered++
		case journal.KindReply:
			unanswered--
		}
	}
	cutShort := len(record.Entries) == 0 || unanswered > 0 ||
		first.Error != nil && (first.Error.Kind == codemode.KindTimeout || first.Error.Kind == codemode.KindMemory)
	if cutShort { // then its journal has no ending
		return first
	}
	request.Code = "throw 'the journal has the program'"
	request.Dispatch = func(_ context.Context, call codemode.Call) (json.RawMessage, error) {
		tb.Errorf("the replay called %s.%s", call.Provider, call.Tool)
		return nil, nil
	}
	again := record.Execute(tb, executor, request)
	if string(again.Value) != string(first.Value) || !reflect.DeepEqual(again.Error, first.Error) || len(again.Logs) > 0 {
		tb.Errorf("it ended as %s\nand its replay as %s", Show(first), Show(again))
	}
	return first
}

// Vet lets every write go.
func (*Journal) Vet(context.Context, *journal.Call) error { return nil }

// ExecuteAndMove runs a case on an auto pool, and moves it to V8 at a step that follows from its text. It returns false if it ended
// before that, at each step that was tried.
func ExecuteAndMove(tb testing.TB, executor codemode.Executor, request codemode.Request) (_ codemode.Result, hasMoved bool) {
	tb.Helper()
	for step := 1 + int(crc32.ChecksumIEEE([]byte(request.Code))%32); ; step /= 2 {
		result, err := runnerOf(executor).Run(tb.Context(), runner.Spec{Request: request, Host: runner.Host{MoveAtStep: step}})
		if err != nil {
			tb.Fatal(err)
		}
		hasMoved = result.Stats.Engine == "v8"
		if hasMoved || step <= 1 {
			return result, hasMoved
		}
	}
}
