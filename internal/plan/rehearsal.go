package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/toolkit/shape"
)

// The bounds of a rehearsal, besides the limits of its run.
const (
	mostSteps     = 5000
	mostStepBytes = 8 << 20
	mostReadBytes = 16 << 20 // of the replies that it keeps

	// mostPolls is how often a program may repeat a read with no write in between.
	mostPolls = 200
)

// A Rehearsal is the [dispatch.Rehearsal] of one pass through the rest of a run.
type Rehearsal struct {
	stop func()

	mu       sync.Mutex
	standIns standIns
	calls    []*dispatch.Rehearsed // those that got stand-ins
	bytes    int
	stopped  string

	// observed has the latest real reply of each tool, and asksItself the tools that have paused a call for no reason that shows.
	observed   map[[2]string]json.RawMessage
	asksItself map[[2]string]bool

	// reads has their replies, so that none is sent twice. A program that reads again sees none of the rehearsed writes.
	reads      map[string]json.RawMessage
	readBytes  int
	polls      int
	hasReread  bool
	madeBefore map[string]bool
}

// NewRehearsal returns one for a run that has paused. It calls stop once it has seen enough.
func NewRehearsal(past *journal.Run, stop func()) *Rehearsal {
	r := newRehearsal(readSource(past.Program.Code), stop)
	for _, call := range past.Calls {
		if call.Outcome(journal.Suspended) == codemode.OutcomeOK && call.Reply.Failure() == nil && !call.IsFetch {
			r.observed[[2]string{call.Provider, call.Tool}] = call.Reply.Body
		}
	}
	return r
}

func newRehearsal(text *source, stop func()) *Rehearsal {
	return &Rehearsal{
		stop:     stop,
		standIns: standIns{source: text, origins: map[string]origin{}, read: map[string]bool{}, schemas: map[string]*replySchema{}},
		observed: map[[2]string]json.RawMessage{}, asksItself: map[[2]string]bool{}, reads: map[string]json.RawMessage{}, madeBefore: map[string]bool{},
	}
}

// Varied returns a second pass, with other stand-ins, that sends nothing at all.
func (r *Rehearsal) Varied(stop func()) *Rehearsal {
	r.mu.Lock()
	defer r.mu.Unlock()
	second := newRehearsal(r.standIns.source, stop)
	second.observed, second.reads, second.standIns.isVaried = r.observed, maps.Clone(r.reads), true
	return second
}

var errStopped = errors.New("the rehearsal has ended")

// End ends the rehearsal for a reason, unless it has one already.
func (r *Rehearsal) End(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.end(reason)
}

func (r *Rehearsal) end(reason string) error {
	r.stopped = cmp.Or(r.stopped, reason)
	r.stop()
	return errStopped
}

// IsIn reports whether some text holds a value that was made up.
func (r *Rehearsal) IsIn(text []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.standIns.isIn(text)
}

// HasStandIn implements [dispatch.Rehearsal]. A NaN is most likely the product of one.
func (r *Rehearsal) HasStandIn(call *dispatch.Rehearsed) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.calls) > 0 && (r.standIns.isVaried || len(call.Doubts.Lost) > 0 || slices.ContainsFunc(call.Args, func(arg json.RawMessage) bool { return r.standIns.isIn(arg) })) &&
		(!r.standIns.isVaried || r.reads[digestOf(call)] == nil)
}

func digestOf(call *dispatch.Rehearsed) string {
	return call.Provider + "." + call.Tool + strconv.FormatBool(call.Raw) + string(jsonx.Join(call.Args))
}

// Read implements [dispatch.Rehearsal].
func (r *Rehearsal) Read(call *dispatch.Rehearsed, send func() (json.RawMessage, error)) (json.RawMessage, error) {
	key := digestOf(call)
	r.mu.Lock()
	defer r.mu.Unlock()
	reply, isRepeat := r.reads[key]
	switch {
	case r.stopped != "":
		return nil, errStopped
	case isRepeat && r.polls >= mostPolls:
		return nil, r.end("the program waits for a read to change")
	case isRepeat:
		r.polls, r.hasReread = r.polls+1, true
		return reply, nil
	case r.standIns.isVaried:
		return nil, r.end("the program reads something else")
	}
	r.mu.Unlock()
	reply, err := send()
	r.mu.Lock()
	if err == nil && r.readBytes < mostReadBytes {
		r.reads[key], r.readBytes = reply, r.readBytes+len(key)+len(reply)
	}
	return reply, err
}

// StandIn implements [dispatch.Rehearsal].
func (r *Rehearsal) StandIn(call *dispatch.Rehearsed) (json.RawMessage, error) {
	key, tool := digestOf(call), [2]string{call.Provider, call.Tool}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case call.IsPending:
		r.asksItself[tool] = r.asksItself[tool] || call.Pause == nil
	case r.stopped != "":
		return nil, errStopped
	case len(r.calls) >= mostSteps || r.bytes+len(key) > mostStepBytes:
		return nil, r.end(fmt.Sprintf("a plan has at most %d calls, of %s", mostSteps, size.Format(mostStepBytes)))
	case r.hasReread && r.madeBefore[key]:
		return nil, r.end("the program reads what it has written, which a rehearsal cannot show it")
	}
	r.calls, r.bytes, r.polls, r.madeBefore[key] = append(r.calls, call), r.bytes+len(key), 0, true

	schema := call.OutputSchema
	if observed := r.observed[tool]; observed != nil && !bytes.Contains(schema, []byte(`"properties"`)) {
		schema = shape.Of(observed, nil).Schema()
	}
	if call.Raw {
		schema = nil
	}
	return r.standIns.of(call.Place, schema), nil
}
