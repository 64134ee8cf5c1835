package testbed

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
)

// Moving is an executor whose guests give up their worker at every wait.
type Moving struct{ codemode.Executor }

func moving(ctx context.Context) context.Context {
	return dispatch.WithHost(ctx, &dispatch.Host{MoveAtEveryWait: true})
}

// Execute implements [codemode.Executor].
func (m Moving) Execute(ctx context.Context, request codemode.Request) (codemode.Result, error) {
	return m.Executor.Execute(moving(ctx), request)
}

// Invoke implements [codemode.Executor].
func (m Moving) Invoke(ctx context.Context, invocation codemode.Invocation) (codemode.Result, error) {
	return m.Executor.Invoke(moving(ctx), invocation)
}

// A Journal is a [journal.Recorder] that keeps its entries in a list, and lets every call take the usual way.
type Journal struct{ Entries []journal.Entry }

// Append implements [journal.Recorder].
func (j *Journal) Append(entry journal.Entry) error {
	j.Entries = append(j.Entries, entry)
	return nil
}

// Review implements [journal.Recorder].
func (*Journal) Review(journal.Entry) journal.Verdict { return journal.Verdict{} }

// BeforeSend implements [journal.Recorder].
func (*Journal) BeforeSend(context.Context, journal.Entry, bool) error { return nil }

// Execute runs a request on a pool, from where the journal ends.
func (j *Journal) Execute(tb testing.TB, executor codemode.Executor, request codemode.Request) codemode.Result {
	tb.Helper()
	result, err := executor.Execute(journal.With(tb.Context(), &journal.Tape{RunID: "run", Past: slices.Clone(j.Entries), Recorder: j}), request)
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
