package toolkit

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/jsonx"
)

// maxEndedJobs bounds the outputs that are kept for a resume. With a store, an older one is made again from there.
const maxEndedJobs = 64

type jobs struct {
	mu      sync.Mutex
	running map[*job]bool
	ended   *lru.Cache[runKey, *job]
}

// find returns the job of a run, or nil.
func (all *jobs) find(key runKey) *job {
	all.mu.Lock()
	defer all.mu.Unlock()
	for j := range all.running {
		if id, _ := j.state(); j.identity == key.identity && id == key.id {
			return j
		}
	}
	j, _ := all.ended.Get(key)
	return j
}

// isAwaited reports whether a run has been left to itself, and its output has yet to reach the model.
func (all *jobs) isAwaited(key runKey) bool {
	j := all.find(key)
	if j == nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.hasYielded && !j.isCollected
}

// resent returns the job that a call began, if that has been answered and still runs. Until then the executor knows a resend.
func (all *jobs) resent(call string) *job {
	all.mu.Lock()
	defer all.mu.Unlock()
	for j := range all.running {
		if _, hasYielded := j.state(); j.call == call && hasYielded {
			return j
		}
	}
	return nil
}

// callOf is the same for a call that is sent again.
func callOf(ctx context.Context, request ...any) string {
	return jsonx.Digest(jsonx.Marshal([]any{codemode.Identity(ctx), identity.LastingConversation(ctx), request}))
}

// A work takes a run to its end or its pause, on a view of the toolkit and with one more option.
type work func(ctx context.Context, view *Toolkit, option Option) (Output, error)

// perform does some work, and waits for it until it is time to yield. id is that of a run which is resumed.
func (k *Toolkit) perform(ctx context.Context, id, call string, do work) (Output, error) {
	if k.config.YieldAfter == 0 && k.relay == nil {
		return do(ctx, k, func(*codemode.Request) {})
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	j := &job{identity: codemode.Identity(ctx), call: call, id: id, stop: stop, done: make(chan struct{}), arrival: make(chan struct{})}
	j.progress.began = time.Now()
	view := k
	local, isLocal := k.executor.(*durable.Executor)
	if isLocal {
		view = k.On(local.Relaying(j.setID, j.expect, k.Yields()))
	}
	option := func(request *codemode.Request) {
		if !isLocal && request.RunID == "" && k.config.YieldAfter > 0 { // a daemon tells the id only at the end
			request.RunID = rand.Text()
			j.setID(request.RunID)
		}
		request.Stages = slices.Insert(request.Stages, 0, j.attend)
		j.progress.followLogs(request)
	}
	if ctx.Err() != nil {
		stop()
	}

	k.jobs.mu.Lock()
	k.jobs.running[j] = true
	k.jobs.mu.Unlock()
	return k.await(ctx, j, func() {
		defer stop()
		j.output, j.err = do(life, view, option)
		k.jobs.end(j)
	})
}

func (all *jobs) end(j *job) {
	all.mu.Lock()
	delete(all.running, j)
	// A pause may be decided before the model is back, and a fault may pass. So only an ending is kept.
	if id, hasYielded := j.state(); hasYielded && j.output.Pending == nil && j.output.Fault == nil {
		all.ended.Add(runKey{j.identity, id}, j)
	}
	close(j.done)
	all.mu.Unlock()
	j.leave(nil)
}

// await returns a job's output, or says that it still runs. begin, if not nil, does the job once this call waits for it.
func (k *Toolkit) await(ctx context.Context, j *job, begin func()) (Output, error) {
	relay := new(*cmp.Or(k.relay, &Relay{}))
	j.join(relay)
	defer j.leave(relay)
	if begin != nil {
		go begin()
	}
	// A question may have used up the request's time. What follows it still gets a moment.
	began, least := time.Now(), min(k.config.YieldAfter, 2*time.Second)
	timer := time.NewTimer(least)
	defer timer.Stop()
	if k.config.YieldAfter == 0 {
		timer.Stop()
	}
	for {
		select {
		case <-j.done:
			return j.collect(relay)
		case <-ctx.Done():
			if begin == nil { // the caller only stops waiting
				return Output{}, ctx.Err()
			}
			j.stop()
			<-j.done
			return j.output, ctx.Err()
		case <-timer.C:
		}
		if relay.OpenedAt != nil {
			began = relay.OpenedAt()
		}
		left := k.config.YieldAfter - time.Since(began)
		if left <= 0 && k.jobs.yield(j) {
			id, _ := j.state()
			return j.progress.report(id), nil
		}
		timer.Reset(max(left, least/4))
	}
}

// yield reports whether a job can be left to itself now.
func (all *jobs) yield(j *job) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	mayYield := all.running[j] && j.id != "" && j.asking == 0
	j.hasYielded = j.hasYielded || mayYield
	return mayYield
}

// Interrupt stops the runs that may outlast their calls, and waits for them. With a store they can be resumed.
func (k *Toolkit) Interrupt() {
	k.jobs.mu.Lock()
	running := slices.Collect(maps.Keys(k.jobs.running))
	k.jobs.mu.Unlock()
	for _, j := range running {
		j.stop()
	}
	for _, j := range running {
		<-j.done
	}
}

// Cancel stops a run for good, and returns what it has done. Its writes are not undone. For a run that has ended, it returns
// that ending.
func (k *Toolkit) Cancel(ctx context.Context, runID string) (Output, error) {
	key := runKey{codemode.Identity(ctx), runID}
	j := k.jobs.find(key)
	if j != nil {
		j.stop()
		<-j.done
	}
	if j != nil && j.output.Fault == nil && j.output.Pending == nil {
		return k.await(ctx, j, nil)
	}

	a := k.newAttempt(ctx, k.runOf(key), nil)
	canceller, canCancel := k.executor.(codemode.Canceller)
	if !canCancel {
		return a.conclude(ctx, codemode.Result{}, fault.Invalid("this executor cannot cancel a run"))
	}
	if err := k.checkOwnRuns(ctx, runID); err != nil {
		return a.conclude(ctx, codemode.Result{}, err)
	}
	result, err := canceller.Cancel(ctx, runID)
	if j != nil && fault.Is(err, codemode.FaultUnknownRun) { // it has written nothing, so it was not kept
		result, err = j.output.Result, nil
		result.Error = &codemode.Error{Kind: codemode.KindAbandoned, Name: "Error", Message: "The run was cancelled."}
	}
	if j != nil {
		result.Logs = j.output.Result.Logs
	}
	return a.conclude(ctx, result, err)
}
