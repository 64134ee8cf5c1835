package durable

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/alike"
	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
)

// A run with StopRepeats is watched, from its start until it is known whether its answer arrived. While it has written and
// not succeeded, it is unfinished, and the store has it under these tags. They are stored with its first intent.

func unfinishedTag(conversation string) string { return "unfinished:" + conversation }
func callTag(call string) string               { return "call:" + call }
func stoppedTag(id string) string              { return "stopped:" + runstore.Excerpt(id) }

// repeatTags returns those that a run has.
func repeatTags(summary *runstore.Summary) (tags []string) {
	if len(summary.Writes) > 0 {
		tags = append(tags, unfinishedTag(summary.Conversation))
	}
	if len(summary.Writes) > 0 && summary.StoppedBy != "" {
		tags = append(tags, stoppedTag(summary.StoppedBy))
	}
	if summary.Call != "" {
		tags = append(tags, callTag(summary.Call))
	}
	return tags
}

// retag has a change bring a run's tags up to date with what alter makes of its summary.
func retag(change *runstore.Change, alter func(*runstore.Summary)) {
	before := repeatTags(&change.Record.Summary)
	alter(&change.Record.Summary)
	after := repeatTags(&change.Record.Summary)
	change.Untag = append(change.Untag, slices.DeleteFunc(before, func(tag string) bool { return slices.Contains(after, tag) })...)
	change.Tags = append(change.Tags, after...)
}

func (e *Executor) listTagged(ctx context.Context, identity string, tags ...string) ([]runstore.Record, error) {
	const most = 1000
	return e.store.List(ctx, runstore.Filter{Kind: runstore.KindRun, Identity: new(runstore.Owner(identity)), AnyTag: tags, Limit: most})
}

// conversationOf returns the name under which a context's conversation is stored. It differs for each identity.
func conversationOf(ctx context.Context) string {
	return shortDigest(runstore.Owner(codemode.Identity(ctx)), codemode.Conversation(ctx))
}

// callOf identifies a request that may be sent again. It leaves out a conversation that is only a connection, and the session,
// whose name follows from that, so that a resend after a restart is known too. A request with a RunID says itself which run
// it is, and has none.
func callOf(ctx context.Context, request *codemode.Request) string {
	if request.RunID != "" {
		return ""
	}
	program := *request
	program.Session = ""
	return shortDigest(runstore.Owner(codemode.Identity(ctx)), identity.LastingConversation(ctx), digest(&program), request.RepeatWrites)
}

func shortDigest(texts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", texts)))
}

// A watched is one attempt at such a run, or one answer from its record.
type watched struct {
	key                runstore.Key
	conversation, call string
	session            string
	began              time.Time
	// isAside says that its result goes to somebody outside its conversation, such as a person who resumes it.
	isAside bool

	// The lock of watches guards these. tools are those that it has written with, or is about to.
	tools map[string]bool
	twin  *watched // one with the same request, which was the first to write

	// These are set before ended is closed. isVoid says that the attempt was thrown away, or never began.
	ended  chan struct{}
	result codemode.Result
	err    error
	isVoid bool

	answer answer

	// These belong to the recorder, under its mu. acted counts, by tool, the writes that may have acted.
	toolOf    map[int]string
	isActing  map[int]bool
	acted     map[string]int
	stoppedBy string
}

// watches are the watched runs of this process. It knows them sooner than the store does.
type watches struct {
	mu      sync.Mutex
	byCall  groups // all of them
	writers groups // by conversation, those with tools
}

type groups map[string]map[*watched]bool

func (g *groups) add(key string, w *watched) {
	if *g == nil {
		*g = groups{}
	}
	if (*g)[key] == nil {
		(*g)[key] = map[*watched]bool{}
	}
	(*g)[key][w] = true
}

func (g groups) remove(key string, w *watched) {
	delete(g[key], w)
	if len(g[key]) == 0 {
		delete(g, key)
	}
}

// watch begins to watch a run. It returns nil if that does not stop repeats.
func (e *Executor) watch(ctx context.Context, request *codemode.Request, run *runstore.Run, call string) *watched {
	w := &watched{
		key: run.Key, conversation: run.Summary.Conversation, call: call, session: run.Summary.Session, stoppedBy: run.Summary.StoppedBy,
		began: cmp.Or(run.Created, time.Now()), isAside: !request.StopRepeats, ended: make(chan struct{}), answer: newAnswer(),
	}
	if request.StopRepeats { // whoever goes on with a run takes it into their conversation
		w.conversation = conversationOf(ctx)
	}
	if w.conversation == "" {
		return nil
	}
	all := &e.watches
	if call != "" {
		all.mu.Lock()
		w.twin = all.writerOf(w.conversation, call, w.session)
		all.byCall.add(call, w)
		all.mu.Unlock()
	}
	all.claimAll(w, run.Summary.Writes)
	return w
}

func (ws *watches) claimAll(w *watched, tools []string) {
	if w == nil || len(tools) == 0 {
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, tool := range tools {
		ws.claim(w, tool)
	}
}

// writerOf returns the run of a conversation that has begun to write for a request, or nil. It needs the lock.
func (ws *watches) writerOf(conversation, call, session string) *watched {
	for other := range ws.writers[conversation] {
		if other.call == call && other.session == session && !isClosed(other.ended) {
			return other
		}
	}
	return nil
}

// claim notes that a run writes with a tool. It needs the lock.
func (ws *watches) claim(w *watched, tool string) {
	if w.tools == nil {
		w.tools = map[string]bool{}
		ws.writers.add(w.conversation, w)
		for other := range ws.byCall[w.call] {
			if other != w && other.tools == nil && other.twin == nil && other.conversation == w.conversation && other.session == w.session {
				other.twin = w
			}
		}
	}
	w.tools[tool] = true
}

func (ws *watches) forget(w *watched) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byCall.remove(w.call, w)
	ws.writers.remove(w.conversation, w)
}

// note follows the journal.
func (w *watched) note(entry *journal.Entry) {
	switch {
	case w == nil:
	case entry.Kind.IsCall():
		w.noteCall(journal.CallOf(entry))
	case entry.Kind == journal.KindIntent:
		w.setActing(entry.ID, true)
	case entry.Kind == journal.KindUnsent, entry.Kind == journal.KindPending:
		w.setActing(entry.ID, false)
	case entry.Kind == journal.KindReply:
		w.setActing(entry.ID, w.isActing[entry.ID] && entry.Outcome != codemode.OutcomeError && entry.Outcome != codemode.OutcomeDenied)
		delete(w.toolOf, entry.ID)
	}
}

// notePast counts the writes of earlier attempts, and those that are inherited.
func (w *watched) notePast(past *journal.Run, earlier *earlierWrites) {
	if w == nil {
		return
	}
	w.toolOf, w.isActing, w.acted = map[int]string{}, map[int]bool{}, map[string]int{}
	for _, call := range past.Calls {
		w.noteCall(call)
		outcome := call.Outcome(journal.Finished)
		w.setActing(call.ID, call.Wrote && (outcome == codemode.OutcomeOK || outcome == codemode.OutcomeUnknown))
	}
	if earlier != nil {
		for tool := range earlier.byTool {
			w.acted[tool]++
		}
	}
}

func (w *watched) noteCall(call *journal.Call) { w.toolOf[call.ID] = alike.ToolOf(call) }

func (w *watched) setActing(id int, isActing bool) {
	tool := w.toolOf[id]
	switch {
	case isActing == w.isActing[id]:
	case isActing:
		w.isActing[id] = true
		w.acted[tool]++
	default:
		delete(w.isActing, id)
		w.acted[tool]--
		if w.acted[tool] == 0 {
			delete(w.acted, tool)
		}
	}
}

func (w *watched) hasWritten() bool { return w != nil && len(w.acted) > 0 }

// summarize has a change of the run say what later runs need to know of it.
func (w *watched) summarize(change *runstore.Change, isPaused bool) {
	if w == nil {
		return
	}
	retag(change, func(summary *runstore.Summary) {
		summary.Conversation, summary.StoppedBy, summary.Answer = w.conversation, w.stoppedBy, ""
		summary.Writes, summary.Call = slices.Sorted(maps.Keys(w.acted)), ""
		if w.hasWritten() || isPaused {
			summary.Call = w.call
		}
	})
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// await returns ctx's error, or that of a closed executor, if either comes before the signal.
func await[T any](ctx context.Context, e *Executor, signal <-chan T) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-e.closing.Done():
		return errClosed()
	}
}
