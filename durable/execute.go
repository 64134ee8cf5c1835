package durable

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/runstore"
)

// Execute runs a program, or goes on with the run that request.RunID names. See [codemode.Executor].
func (e *Executor) Execute(ctx context.Context, request codemode.Request) (codemode.Result, error) {
	if e.inMemory && !isNamed(&request) && !reachesOutside(&request) && ctx.Err() == nil {
		return e.pool.Run(ctx, runner.Spec{Request: request, Host: e.host}) // it can neither pause nor write, so nothing of it would be kept
	}
	if err := checkNames(&request); err != nil {
		return e.emptyResult(), err
	}
	return e.perform(ctx, func() (codemode.Result, error) {
		if request.RunID == "" {
			return e.start(ctx, &request, newRunID())
		}
		run, err := runstore.GetRun(ctx, e.store, runstore.RunKey(codemode.Identity(ctx), request.RunID))
		switch {
		case fault.Is(err, codemode.FaultUnknownRun):
			return e.start(ctx, &request, request.RunID)
		case err != nil:
			return e.emptyResult(), err
		case run.Summary.Digest != digest(&request):
			return e.emptyResult(), fault.Invalid("run %q was started with other code, modules, inputs, session or retryOf: use a new id", run.Name)
		}
		return e.resume(ctx, &request, run, nil, true)
	})
}

// Resume goes on with a run. A decision that repeats a recorded one is passed over, so the same request can be sent
// again. The result's logs are those written since the run paused. See [codemode.Resumer].
func (e *Executor) Resume(ctx context.Context, request codemode.Request, decisions ...codemode.Decision) (codemode.Result, error) {
	if request.RunID == "" {
		return e.emptyResult(), fault.Invalid("to resume a run, give its id")
	}
	return e.perform(ctx, func() (codemode.Result, error) {
		run, err := runstore.GetRun(ctx, e.store, runstore.RunKey(codemode.Identity(ctx), request.RunID))
		if err != nil {
			return e.emptyResult(), err
		}
		return e.resume(ctx, &request, run, decisions, false)
	})
}

// contentionTimeout is how long a request waits for a session that another process has. It is well over a lease.
const contentionTimeout = 30 * time.Second

// perform calls try until it gets past other callers. A try that meets one returns [runstore.ErrConflict] or a
// [busyError], and has then run and changed nothing.
func (e *Executor) perform(ctx context.Context, try func() (codemode.Result, error)) (codemode.Result, error) {
	if err := e.enter(ctx); err != nil {
		return e.emptyResult(), err
	}
	defer e.busy.Done()
	var waited time.Duration
	for delay := time.Millisecond; ; delay = min(2*delay, 200*time.Millisecond) {
		result, err := try()
		busy, isBusy := errors.AsType[busyError](err)
		switch {
		case !isBusy && !errors.Is(err, runstore.ErrConflict):
			return result, err
		case waited >= contentionTimeout && isBusy:
			return result, busy.fault
		case waited >= contentionTimeout:
			return result, fault.New(codemode.FaultRunInProgress, "others kept changing the run or its session for %v", contentionTimeout)
		}
		select {
		case <-time.After(delay):
			waited += delay
		case <-ctx.Done():
			return result, ctx.Err()
		case <-e.closing.Done():
			return result, errClosed()
		}
	}
}

// resume goes on with a stored run. hasProgram says that the request is the one that started it.
func (e *Executor) resume(ctx context.Context, request *codemode.Request, run *runstore.Run, decisions []codemode.Decision, hasProgram bool) (codemode.Result, error) {
	e.announce(run.Name)
	if run.IsFinished() {
		return e.storedResult(ctx, run, request), nil
	}
	if run.Leased {
		return e.emptyResult(), runstore.InProgress(run.Name)
	}
	// With nothing decided, a replay would only pause there again.
	isStuck := run.State == runstore.StatePaused && run.Summary.Awaiting == len(run.Result.Pending)
	if isStuck && len(decisions) == 0 {
		return e.storedResult(ctx, run, request), nil
	}

	onReplayed, err := e.awaitRoomToRead(ctx, run.Size)
	if err != nil {
		return e.emptyResult(), err
	}
	defer onReplayed()

	// The journal is read before anything is changed, so that a damaged one is left as it is.
	stored, past, guest, err := e.paused.journal(ctx, run, e.store)
	defer e.paused.release(guest) // unless the run has taken it
	if err != nil {
		return e.emptyResult(), err
	}
	decided, err := run.AddDecisions(past, codemode.Identity(ctx), decisions, true)
	switch {
	case err != nil:
		return e.emptyResult(), err
	case isStuck && decided == nil:
		return e.storedResult(ctx, run, request), nil
	case past.Program == nil && !hasProgram:
		return e.emptyResult(), fault.New(codemode.FaultUnknownRun, "run %q was interrupted before its program was stored, and called nothing: execute it again", run.Name)
	}

	if err := e.pool.Check(request, past); err != nil {
		return e.emptyResult(), err
	}
	a := &attempt{executor: e, request: request, run: run, stored: stored, past: past, guest: guest, onReplayed: onReplayed}
	return a.perform(ctx, func(ctx context.Context) error { return a.claimStored(ctx, decided) })
}

// storedResult returns a run's last result again, which is another chance to deliver it.
func (e *Executor) storedResult(ctx context.Context, run *runstore.Run, request *codemode.Request) codemode.Result {
	e.end(ctx, e.watch(ctx, request, run, run.Summary.Call), *run.Result, nil)
	return withLogs(*run.Result, request)
}

// withLogs gives a request the logs of a result that it did not see being made.
func withLogs(result codemode.Result, request *codemode.Request) codemode.Result {
	if request.OnLog != nil {
		for _, log := range result.Logs {
			request.OnLog(log)
		}
	}
	return result
}

// isNamed reports whether a request refers to something that is kept.
func isNamed(request *codemode.Request) bool {
	return request.RunID != "" || request.Session != "" || request.RetryOf != "" || request.RepeatWrites != ""
}

func reachesOutside(request *codemode.Request) bool {
	return len(request.Providers) > 0 || request.Dispatch != nil || request.Outbound.Native || request.Outbound.Fetch != nil
}

func checkNames(request *codemode.Request) error {
	if request.RunID != "" {
		if err := runstore.CheckName("a run's id", request.RunID); err != nil {
			return err
		}
		if request.RunID == request.RetryOf {
			return fault.Invalid("run %q cannot mend itself: give the mended run a new id", request.RunID)
		}
	}
	if request.Session != "" {
		return runstore.CheckName("a session's name", request.Session)
	}
	return nil
}

func newRunID() string {
	var id [10]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

// digest identifies what a request runs. It is stored, so what it covers never changes.
func digest(request *codemode.Request) string {
	hash := sha256.New()
	add := func(texts ...string) {
		for _, text := range texts {
			fmt.Fprintf(hash, "%d:", len(text))
			_, _ = io.WriteString(hash, text) // a hash takes anything
		}
	}
	add(request.Code, request.Session, request.RetryOf)
	for _, name := range slices.Sorted(maps.Keys(request.Modules)) {
		add("module", name, request.Modules[name])
	}
	for _, name := range slices.Sorted(maps.Keys(request.Inputs)) {
		add("input", name, jsonx.Digest(request.Inputs[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(request.Files.Given)) {
		add("file", name, request.Files.Given[name].Path, string(request.Files.Given[name].Data))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
