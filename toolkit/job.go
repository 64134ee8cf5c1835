package toolkit

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
)

// A job is a run that may outlast the call which began it. Each later call of resume waits for it anew.
type job struct {
	identity string
	call     string // the same for a call that is sent again
	stop     context.CancelFunc
	progress progress

	// These are set before done is closed.
	done   chan struct{}
	output Output
	err    error

	mu          sync.Mutex
	id          string // "" until the run has begun
	hasYielded  bool
	isCollected bool
	waiters     []*Relay
	arrival     chan struct{} // closed when a waiter comes
	asking      int           // the servers' questions that a person has before them
	settle      func(delivered bool)
}

func (j *job) state() (id string, hasYielded bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.id, j.hasYielded
}

func (j *job) setID(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.id = id
}

func (j *job) join(waiter *Relay) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiters = append(j.waiters, waiter)
	close(j.arrival)
	j.arrival = make(chan struct{})
}

// leave has an answer count as lost while nobody waits for it, so that it stops a repeat of its writes.
func (j *job) leave(waiter *Relay) {
	j.mu.Lock()
	j.waiters = slices.DeleteFunc(j.waiters, func(other *Relay) bool { return other == waiter })
	settle := j.settle
	select {
	case <-j.done:
		if len(j.waiters) > 0 {
			settle = nil
		}
	default:
		settle = nil
	}
	j.mu.Unlock()
	if settle != nil {
		settle(false)
	}
}

// expect takes what the executor is to be told with. An earlier one was for a pause, which the model never saw.
func (j *job) expect(settle func(delivered bool)) {
	j.mu.Lock()
	settle, j.settle = j.settle, settle
	j.mu.Unlock()
	if settle != nil {
		settle(false)
	}
}

// collect hands the output to a waiter, with the duty to say whether it arrived.
func (j *job) collect(waiter *Relay) (Output, error) {
	j.mu.Lock()
	settle := j.settle
	j.settle, j.isCollected = nil, true
	j.mu.Unlock()
	switch {
	case settle == nil:
	case waiter.OnAnswer == nil:
		settle(true)
	default:
		waiter.OnAnswer(func(delivered bool) {
			if !delivered { // a later resume may still deliver it
				j.expect(settle)
			}
			settle(delivered)
		})
	}
	return j.output, j.err
}

// attend is the stage that counts a call, and makes whoever waits for the job its audience.
func (j *job) attend(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
	audience := dispatch.Audience{Elicit: j.elicit}
	if waiter, _ := j.waiter(); waiter != nil && waiter.Follow != nil {
		audience.Progress = waiter.Follow()
	}
	dispatch.SetAudience(ctx, audience)
	end := j.progress.begin(&call)
	reply, err := next(ctx, call)
	end(err)
	return reply, err
}

func (j *job) waiter() (_ *Relay, arrival <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.waiters) == 0 {
		return nil, j.arrival
	}
	return j.waiters[len(j.waiters)-1], nil
}

// elicit keeps a server's question until a call waits for the job.
func (j *job) elicit(ctx context.Context, question dispatch.Elicitation) (dispatch.Answer, error) {
	count := func(change int) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.asking += change
	}
	count(1)
	defer count(-1)
	for {
		waiter, arrival := j.waiter()
		switch {
		case waiter != nil && waiter.Elicit == nil:
			return dispatch.Answer{}, dispatch.ErrNobodyToAsk
		case waiter != nil:
			return waiter.Elicit(ctx, question)
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return dispatch.Answer{}, ctx.Err()
		}
	}
}
