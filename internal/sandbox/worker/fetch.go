package worker

import (
	"errors"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// outbound returns whether the run may fetch.
func (r *run) outbound([]engine.Value) (engine.Value, error) {
	return engine.BooleanOf(r.Outbound), nil
}

// fetch takes a request's head and body, and returns the call's id. The pool performs it: a worker has no network.
func (r *run) fetch(args []engine.Value) (engine.Value, error) {
	if !r.Outbound {
		return nothing, errors.New("Network access is disabled for this execution")
	}
	if !r.fits(args[0], args[1]) {
		return nothing, errors.New(r.overPayload("The request"))
	}
	return r.sendCall(workerproto.TypeFetch, workerproto.Encode(&workerproto.Head{JSON: string(args[0].Data)}), args[1].Data)
}

// abort takes the id of a fetch. The fetch still gets a reply.
func (r *run) abort(args []engine.Value) (engine.Value, error) {
	return nothing, r.out.Send(workerproto.TypeAbort, uint32(args[0].Number))
}

// takeResponseBody returns the body of the response being settled. The guest asks for it, and is not handed it, so
// that a body that does not fit in its memory is an error of that fetch alone.
func (r *run) takeResponseBody([]engine.Value) (engine.Value, error) {
	return engine.BytesOf(r.responseBody), nil
}
