package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/inspector"
	"github.com/codemode/codemode/internal/runstore"
)

// runWatched is execute with the progress line, if that is not nil, and with --trace. It prints no ending.
func (f *runFlags) runWatched(ctx context.Context, execute executeFunc, req codemode.Request, stderr io.Writer, progress *progressLine) (codemode.Result, error) {
	if f.trace {
		req.OnLog = nil // the trace has the logs
		req.RecordCalls = f.json
	}
	stopProgress := func() {}
	if progress != nil {
		stopProgress = progress.follow(&req)
	}
	result, err := execute(ctx, req)
	stopProgress()

	switch {
	case f.trace && f.store.path == "":
		printTrace(stderr, f.traced)
	case f.trace:
		f.printStoredTrace(context.WithoutCancel(ctx), stderr, result) // an interrupted run has a trace too
	}
	return result, err
}

func (f *runFlags) printStoredTrace(ctx context.Context, out io.Writer, result codemode.Result) {
	if result.RunID != "" {
		detail, err := f.store.inspect(ctx, codemode.Identity(ctx), result.RunID)
		if err == nil {
			printTrace(out, inspector.NewRun(detail))
			return
		}
		fmt.Fprintln(out, "codemode: the trace cannot be read:", err)
	}
	for _, log := range result.Logs {
		printLog(out, log)
	}
}

func printTrace(out io.Writer, run *inspector.Run) {
	if run == nil {
		return
	}
	printer := newRunPrinter(out, run, false)
	printer.printBody()
	printer.line("")
	_ = printer.flush() // as with logs, a failure of standard error does not fail the run
}

// inspect opens the store to read one run.
func (f *storeFlags) inspect(ctx context.Context, identity, id string) (*runstore.RunDetail, error) {
	store, err := f.openStore(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	return runstore.Inspect(ctx, store, identity, id)
}
