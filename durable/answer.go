package durable

import (
	"context"
	"errors"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/runstore"
)

// An answer is what has become of a watched run's result.
type answer struct {
	// known is closed once that is first told, and stored once the store has been told too.
	known, stored chan struct{}

	mu   sync.Mutex
	fate runstore.Answer

	// storing guards what follows, and is held while the store is changed.
	storing sync.Mutex
	// keep, if not nil, is for a success in memory, which is stored only if it is lost. It is called once.
	keep func(isLost bool)
}

func newAnswer() answer { return answer{known: make(chan struct{}), stored: make(chan struct{})} }

// tell notes a fate, and reports whether that is news. Of a run that two callers wait for, one delivery is enough.
func (a *answer) tell(fate runstore.Answer) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.fate == fate || a.fate == runstore.AnswerDelivered {
		return false
	}
	if a.fate == "" {
		close(a.known)
	}
	a.fate = fate
	return true
}

func (a *answer) get() runstore.Answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.fate
}

func (a *answer) isLost() bool { return a.get() == runstore.AnswerLost }

// end notes how a watched attempt ended, and has its caller say whether that arrived.
func (e *Executor) end(ctx context.Context, w *watched, result codemode.Result, err error) {
	if w == nil {
		return
	}
	w.result, w.err = result, err
	close(w.ended)
	e.watches.mu.Lock()
	isTold := w.tools != nil && !w.isVoid
	e.watches.mu.Unlock()
	if isTold {
		e.answer(ctx, w)
		return
	}
	w.answer.tell(runstore.AnswerLost) // nothing is stored about a run that has not tried to write
	close(w.answer.stored)
	e.watches.forget(w)
}

// answer is called for each caller that gets a watched run's result.
func (e *Executor) answer(ctx context.Context, w *watched) {
	settle := func(delivered bool) { e.settle(w, delivered) }
	switch {
	case ctx.Err() != nil, w.isAside:
		settle(false)
	case e.host.OnAnswer == nil:
		settle(true)
	default:
		e.host.OnAnswer(settle)
	}
}

// settle keeps no caller waiting for a disk. If the process dies first, the answer counts as lost, which repeats nothing.
func (e *Executor) settle(w *watched, delivered bool) {
	fate := runstore.AnswerLost
	if delivered {
		fate = runstore.AnswerDelivered
	}
	if !w.answer.tell(fate) {
		return
	}
	store := func() {
		w.answer.storing.Lock()
		defer w.answer.storing.Unlock()
		e.report(e.storeFate(w))
		if !isClosed(w.answer.stored) {
			close(w.answer.stored)
			e.watches.forget(w)
		}
	}
	if e.inMemory || e.enter(context.Background()) != nil {
		store()
		return
	}
	go func() {
		defer e.busy.Done()
		store()
	}()
}

func (e *Executor) storeFate(w *watched) error {
	fate := w.answer.get()
	if keep := w.answer.keep; keep != nil {
		w.answer.keep = nil
		keep(fate == runstore.AnswerLost)
	}
	if w.err != nil || isPaused(w.result, nil) && fate == runstore.AnswerLost { // it can go on, so a resend is the same run
		return nil
	}
	for {
		record, err := e.store.Get(context.Background(), w.key)
		if errors.Is(err, runstore.ErrNotFound) {
			return nil
		}
		isAsItEnded := !record.Leased && record.State != runstore.StateRunning && (record.State == runstore.StatePaused) == isPaused(w.result, nil)
		if err != nil || !isAsItEnded || len(repeatTags(&record.Summary)) == 0 {
			return err
		}
		change := runstore.Change{Record: &record}
		retag(&change, func(summary *runstore.Summary) {
			summary.Conversation, summary.Answer = w.conversation, fate
			if fate == runstore.AnswerDelivered && record.State != runstore.StatePaused {
				summary.Call = ""
			}
			if fate == runstore.AnswerDelivered && record.State == runstore.StateOK {
				summary.Writes = nil
			}
		})
		if err := e.store.Put(context.Background(), change); !errors.Is(err, runstore.ErrConflict) {
			return err
		}
	}
}

// awaitFate is for a run that has ended. It reports whether that is a success which was delivered. If not, the store has
// all that is known of the run.
func (w *watched) awaitFate(ctx context.Context, e *Executor) (isFinished bool, err error) {
	if w.err != nil || isPaused(w.result, nil) { // its caller may be asking a person, and it is unfinished either way
		return false, nil
	}
	if err := await(ctx, e, w.answer.known); err != nil {
		return false, err
	}
	if w.result.Error == nil && !w.answer.isLost() {
		return true, nil
	}
	return false, await(ctx, e, w.answer.stored)
}

func isPaused(result codemode.Result, err error) bool {
	return err == nil && result.Error != nil && result.Error.Kind == codemode.KindPaused
}
