package worker

import (
	"errors"
	"fmt"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	_ "github.com/codemode/codemode/internal/sandbox/stdlib/all" // registers the helpers
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// A service is a Go function that the guest's library calls by name.
type service struct {
	arity int
	serve func(r *run, args []engine.Value) (engine.Value, error)
}

var services = map[string]service{
	"now":             {0, (*run).now},
	"timerClock":      {0, (*run).timerClock},
	"performanceNow":  {0, (*run).performanceNow},
	"log":             {2, (*run).log},
	"logRoom":         {0, (*run).logRoom},
	"call":            {5, (*run).call},
	"outbound":        {0, (*run).outbound},
	"fetch":           {2, (*run).fetch},
	"abort":           {1, (*run).abort},
	"responseBody":    {0, (*run).takeResponseBody},
	"backlog":         {1, (*run).backlog},
	"touched":         {1, (*run).touched},
	"answer":          {3, (*run).answer},
	"fail":            {5, (*run).failure},
	"withdrawFailure": {0, (*run).withdrawFailure},
	"overPayload":     {1, (*run).overPayloadText},
	"prelude":         {1, (*run).prelude},
	"frames":          {1, (*run).frames},
	"resolve":         {2, (*run).resolve},
	"modulesKey":      {0, (*run).modulesKey},
	"modules":         {0, (*run).moduleNames},
	"script":          {2, (*run).script},
	"refusal":         {2, (*run).refusal},
	"importAdvice":    {1, (*run).importAdvice},
	"needsV8":         {0, (*run).needsV8},
	"plan":            {1, (*run).plan},
}

var nothing engine.Value

// Room lets the longest log through, even where each of its characters takes three bytes.
func (w *worker) Room() int64 {
	if w.run == nil {
		return workerproto.Slack
	}
	return max(w.run.Payload, 3*w.run.Console+workerproto.Slack)
}

func (w *worker) Serve(args []engine.Value) (engine.Value, error) {
	if w.run != nil && len(args) == 2 && string(args[0].Data) == "waitingAt" { // see tellStop
		w.run.stoppedAt = string(args[1].Data)
		return nothing, nil
	}
	if w.run == nil || w.run.Done || w.run.Over || len(args) == 0 {
		return nothing, errors.New("no run is in progress")
	}
	bytes := 0
	for _, arg := range args {
		bytes += len(arg.Data)
	}
	w.run.step(bytes / bytesPerTick)
	if serve := stdlib.Find(args[0].Data); serve != nil {
		return w.run.help(args[0].Data, serve, args[1:])
	}
	found, ok := services[string(args[0].Data)]
	if !ok || len(args)-1 < found.arity {
		return nothing, fmt.Errorf("the worker has no service %q of %d arguments", names.Cut(args[0].Data, 64), len(args)-1)
	}
	return found.serve(w.run, args[1:])
}

func (r *run) help(name []byte, serve stdlib.Func, args []engine.Value) (engine.Value, error) {
	for _, arg := range args {
		if !r.fits(arg) {
			return nothing, errors.New(r.overPayload("The input"))
		}
	}
	call := &stdlib.Call{Run: &r.helpers, Args: args}
	if r.recording.on && stdlib.IsRandom(name) {
		return r.helpAtRandom(func() (engine.Value, error) { return call.Serve(serve) })
	}
	return call.Serve(serve)
}

// logRoom returns the bytes of console output that are left, or -1 once it has been cut.
func (r *run) logRoom([]engine.Value) (engine.Value, error) {
	return engine.NumberOf(max(r.Console-r.Logged, -1)), nil
}

// log takes a level and a text, and returns what logRoom would. It writes at once, so that the log outlives a kill.
func (r *run) log(args []engine.Value) (engine.Value, error) {
	r.sendTrace()
	level, text, room := uint32(args[0].Number), args[1].Data, r.Console-r.Logged
	switch {
	case room < 0:
	case int64(len(text)) < room && args[1].Kind != engine.Oversized:
		r.Logged += int64(len(text)) + 1
		r.out.Add(workerproto.TypeLog, level, text)
	default:
		text = names.Cut(text, max(int(room)-1, 0))
		if len(text) > 0 {
			r.out.Add(workerproto.TypeLog, level, text)
		}
		r.Logged = r.Console + 1
		r.out.Add(workerproto.TypeCut, 0)
	}
	return engine.NumberOf(max(r.Console-r.Logged, -1)), r.out.Flush()
}

func (r *run) overPayload(what string) string {
	return fmt.Sprintf("%s is over the payload limit of %s", what, size.Format(r.Payload))
}

func (r *run) overPayloadText(args []engine.Value) (engine.Value, error) {
	return engine.StringOf(r.overPayload(string(args[0].Data))), nil
}

// fits reports whether values together are within the payload bound.
func (r *run) fits(values ...engine.Value) bool {
	total := 0
	for _, v := range values {
		total += len(v.Data)
		if v.Kind == engine.Oversized {
			return false
		}
	}
	return int64(total) <= r.Payload
}

// longestName bounds a provider's or a tool's name in a call.
const longestName = 4096

// call takes a provider, a tool, the JSON of the arguments, the frames of the call and its doubts, and returns the call's
// id. It writes at once, so that the tool works while the guest does.
func (r *run) call(args []engine.Value) (engine.Value, error) {
	if !r.fits(args[0]) || !r.fits(args[1]) || len(args[0].Data) > longestName || len(args[1].Data) > longestName {
		return nothing, fmt.Errorf("The name of a provider or a tool is over the limit of %d bytes", longestName)
	}
	if !r.fits(args[2]) {
		return nothing, errors.New(r.overPayload("The call"))
	}
	head := workerproto.Call{Provider: string(args[0].Data), Tool: string(args[1].Data), Line: r.lineOf(args[3].Data), Doubts: string(args[4].Data)}
	return r.sendCall(workerproto.TypeCall, workerproto.Encode(&head), args[2].Data)
}

// sendCall sends a call or a fetch, and returns its id.
func (r *run) sendCall(kind workerproto.Type, head, body []byte) (engine.Value, error) {
	r.sendTrace()
	r.Made++
	r.out.Add(kind, uint32(r.Made), head, body)
	r.noteProgress()
	return engine.NumberOf(r.Made), r.out.Flush()
}

// backlog takes the number of calls that wait in the isolate, which the pool names if the run ends before their turn.
func (r *run) backlog(args []engine.Value) (engine.Value, error) {
	r.out.Add(workerproto.TypeBacklog, uint32(args[0].Number))
	return nothing, nil
}

// answer takes JSON or undefined, whether any handles have been given out, and its doubts.
func (r *run) answer(args []engine.Value) (engine.Value, error) {
	if !r.fits(args[0]) {
		r.fail(&workerproto.Failure{Kind: "payload", Name: "RangeError", Message: r.overPayload("The answer")}, true)
		return nothing, nil
	}
	r.Answered, r.HasHandles = true, r.HasHandles || args[1].Number != 0
	if len(args[2].Data) > 0 {
		r.out.Add(workerproto.TypeDoubts, 0, args[2].Data)
	}
	r.out.Add(workerproto.TypeAnswer, 0, args[0].Data)
	return nothing, nil
}

// failure takes a kind, a name, a message, the engine's frames, and whether the failure is final.
func (r *run) failure(args []engine.Value) (engine.Value, error) {
	failure := &workerproto.Failure{Kind: string(args[0].Data), Name: string(args[1].Data)}
	switch {
	case failure.Kind != "throw":
		failure.Message = string(names.Cut(args[2].Data, workerproto.Slack/4))
	case r.fits(args[2]):
		failure.Message = string(args[2].Data)
	default:
		failure.Kind, failure.Name, failure.Message = "payload", "RangeError", r.overPayload("What the program threw")
	}
	if r.preludeOf != "" { // or its author would take it for the program's
		failure.Message = fmt.Sprintf("The prelude of provider %q failed: %s", names.Shorten(r.preludeOf), failure.Message)
	}
	r.place(failure, string(args[3].Data))
	r.fail(failure, args[4].Number != 0)
	return nothing, nil
}

// withdrawFailure withdraws a failure that was not final: the rejection has been handled.
func (r *run) withdrawFailure([]engine.Value) (engine.Value, error) {
	r.Failing = false
	r.out.Add(workerproto.TypeFailure, 0)
	return nothing, nil
}

// prelude takes an index, and returns the prelude that is to run now, or nothing once they all have.
func (r *run) prelude(args []engine.Value) (engine.Value, error) {
	if i := int(args[0].Number); i >= 0 && i < len(r.Preludes) {
		r.preludeOf = r.Preludes[i].Name
		return engine.StringOf(r.Preludes[i].Text), nil
	}
	r.preludeOf = ""
	return nothing, nil
}

// lineOf returns the program's line among the engine's frames, or zero. Mapping a position takes time in proportion
// to the source, and a loop calls from the same place each time, so the answers are kept.
func (r *run) lineOf(stack []byte) int {
	const longestStack, mostKept = 16 << 10, 256
	stack = stack[:min(len(stack), longestStack)]
	line, known := r.lines[string(stack)]
	if known || len(stack) == 0 {
		return line
	}
	var placed workerproto.Failure
	r.place(&placed, string(stack))
	if r.lines == nil || len(r.lines) >= mostKept {
		r.lines = map[string]int{}
	}
	r.lines[string(stack)] = placed.Line
	return placed.Line
}
