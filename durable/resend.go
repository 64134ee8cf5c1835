package durable

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
)

const (
	// resendWindow is for how long after a run's last change the same request is taken for a resend. Later it may as well be
	// the same job on another day, which must not get an old answer. It is then stopped, and asked which it means.
	resendWindow = 10 * time.Minute
	// orphanWindow is for how long that holds for a run of another conversation.
	orphanWindow = 24 * time.Hour

	// answerPatience is how long another process has to record that a run's answer was delivered.
	answerPatience = time.Second
	pollInterval   = 20 * time.Millisecond
)

// joinTwin answers a request that was sent before, and whose answer has not been delivered, from that earlier run.
func (e *Executor) joinTwin(ctx context.Context, request *codemode.Request, how *start) (_ codemode.Result, isResend bool, err error) {
	if !request.StopRepeats || request.RunID != "" || how.twin == nil && (!how.mayHaveTwin || how.hasSoughtTwin) {
		return e.emptyResult(), false, nil
	}
	conversation, call := conversationOf(ctx), callOf(ctx, request)
	twin := how.twin
	how.twin = nil
	if twin == nil {
		e.watches.mu.Lock()
		twin = e.watches.writerOf(conversation, call, request.Session)
		e.watches.mu.Unlock()
	}
	if twin != nil {
		e.announce(twin.key.Name)
		if err := await(ctx, e, twin.ended); err != nil {
			return e.emptyResult(), false, err
		}
		if twin.err == nil && !twin.isVoid {
			e.answer(ctx, twin)
			return resent(withLogs(twin.result, request), request), true, nil
		}
	}

	how.hasSoughtTwin = true
	run, err := e.findTwin(ctx, conversation, call)
	if run == nil {
		return e.emptyResult(), false, err
	}
	isStale := run.State != runstore.StatePaused && time.Since(run.Updated) > resendWindow
	if isStale || run.Summary.Session != request.Session || run.Summary.ErrorKind == codemode.KindAbandoned {
		how.orphan = &run.Record
		return e.emptyResult(), false, nil
	}
	result, err := e.resume(ctx, request, run, nil, true)
	if run.IsFinished() && result.Stats == run.Result.Stats && err == nil {
		result = resent(result, request)
	}
	return result, true, err
}

// resent tells a caller that did mean to run the program again.
func resent(result codemode.Result, request *codemode.Request) codemode.Result {
	note := codemode.Log{Level: "warn", Text: "This is the result of the same call that was made before, and had not been answered. No write was made twice."}
	result.Logs = append(slices.Clip(result.Logs), note)
	if request.OnLog != nil {
		request.OnLog(note)
	}
	return result
}

// findTwin returns the stored run that a request is a resend of, or nil.
func (e *Executor) findTwin(ctx context.Context, conversation, call string) (*runstore.Run, error) {
	e.watches.mu.Lock()
	here := slices.Collect(maps.Keys(e.watches.byCall[call]))
	e.watches.mu.Unlock()
	isOthers := map[string]bool{} // or has been answered
	for _, other := range here {
		isOthers[other.key.Name] = other.conversation != conversation && !other.answer.isLost()
		if other.conversation == conversation && isClosed(other.ended) {
			isFinished, err := other.awaitFate(ctx, e)
			if err != nil {
				return nil, err
			}
			isOthers[other.key.Name] = isFinished
		}
	}

	records, err := e.listTagged(ctx, codemode.Identity(ctx), callTag(call))
	for i := 0; i < len(records) && err == nil; i++ {
		record := &records[i]
		isOurs := record.Summary.Conversation == conversation
		// A conversation that has gone, as with a restart, is known only by the answer that it never got.
		isOrphan := len(record.Summary.Writes) > 0 && record.Summary.Answer != runstore.AnswerDelivered && time.Since(record.Updated) < orphanWindow
		if isOthers[record.Name] || !isOurs && !isOrphan {
			continue
		}
		var run *runstore.Run
		run, err = e.awaitOtherProcess(ctx, record, isOurs)
		if run != nil {
			return run, nil
		}
	}
	return nil, err
}

// awaitOtherProcess returns a run once nobody has it. It returns nil if the run turns out to have a caller of its own.
func (e *Executor) awaitOtherProcess(ctx context.Context, listed *runstore.Record, isOurs bool) (*runstore.Run, error) {
	for began := time.Now(); ; {
		run, err := runstore.GetRun(ctx, e.store, listed.Key)
		if fault.Is(err, codemode.FaultUnknownRun) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		waited := time.Since(began)
		isAlive := listed.Leased && (run.Version != listed.Version || run.Leased && waited > leaseTTL)
		switch {
		case isAlive && !isOurs, run.Summary.MendedBy != "":
			return nil, nil
		case run.Leased && waited > contentionTimeout:
			return nil, runstore.InProgress(run.Name)
		case run.Leased:
		case isAlive: // it was sent again while it ran
			return run, nil
		case run.Summary.Call == "", !isOurs && run.Summary.Answer == runstore.AnswerDelivered:
			return nil, nil
		case !run.IsFinished() || run.Summary.Answer != "" || waited > answerPatience:
			return run, nil
		}
		if err := await(ctx, e, time.After(pollInterval)); err != nil {
			return nil, err
		}
	}
}
