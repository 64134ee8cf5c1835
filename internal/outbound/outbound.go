// Package outbound serves the guest's fetch, on the pool's side.
//
// It trusts nothing from the worker: what the guest's library has checked is checked again here. Both modes share
// the checks and the redirects, and differ only in who performs one round trip.
package outbound

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
)

// A Gate is one run's way out. Its methods may be called concurrently.
type Gate struct {
	payload int64

	// One of these is set.
	serve  func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error)
	native *network
}

// New checks a request's outbound mode. It returns nil if that is disabled, and its error is an INVALID_REQUEST.
func New(mode codemode.Outbound, payload int64) (*Gate, error) {
	switch {
	case mode.Fetch != nil && mode.Native:
		return nil, fault.Invalid("outbound is either served by the caller or native, not both")
	case len(mode.AllowHosts) > 0 && !mode.Native:
		return nil, fault.Invalid("allowed hosts apply only to native outbound, which is not turned on")
	case mode.Fetch != nil:
		return &Gate{payload: payload, serve: mode.Fetch}, nil
	case !mode.Native:
		return nil, nil
	}
	allowed, err := newPolicy(mode.AllowHosts)
	if err != nil {
		return nil, fault.Invalid("%v", err)
	}
	return &Gate{payload: payload, native: newNetwork(allowed, payload)}, nil
}

// responseHead is what the guest's fetch/fetch.js reads.
type responseHead struct {
	Status     int     `json:"status"`
	StatusText string  `json:"statusText"`
	URL        string  `json:"url"`
	Redirected bool    `json:"redirected"`
	Headers    headers `json:"headers"`
	HasBody    bool    `json:"hasBody"`
}

// Exchange serves one fetch, redirects and all. head and body come from the worker, and are not trusted. The error's
// text is what the guest reads.
func (g *Gate) Exchange(ctx context.Context, sender dispatch.Sender, head string, body []byte) (replyHead string, replyBody []byte, err error) {
	defer sender.Defer(ctx)()
	req, err := readRequest(head, body)
	if err != nil {
		return "", nil, dispatch.Failed(err, false)
	}
	req.sender = sender
	isWrite := !httpx.IsSafe(req.Method)
	response, err := g.followRedirects(ctx, req)
	if err == nil {
		replyHead, replyBody, err = g.reply(req, response)
	}
	switch {
	case err == nil && isWrite:
		sender.Report(httpx.Outcome(response.Status, req.wasAccepted))
	case err != nil && isWrite && req.wasSent:
		err = dispatch.Failed(err, true)
	case err != nil && isWrite && dispatch.OutcomeOf(err, true) == codemode.OutcomeUnknown: // but it was not sent
		err = dispatch.Failed(err, false)
	}
	return replyHead, replyBody, err
}

func (g *Gate) followRedirects(ctx context.Context, req *outgoing) (codemode.FetchResponse, error) {
	for {
		response, err := g.roundTrip(ctx, req)
		if err != nil || !req.isRedirectedBy(response) {
			return response, err
		}
		if err := req.follow(response); err != nil {
			return response, err
		}
	}
}

// reply returns a response as the guest gets it.
func (g *Gate) reply(req *outgoing, response codemode.FetchResponse) (head string, replyBody []byte, err error) {
	reply := responseHead{
		Status: response.Status, StatusText: response.StatusText, URL: req.target.String(), Redirected: req.redirects > 0,
		Headers: response.Headers, HasBody: hasBody(req.Method, response.Status),
	}
	if reply.HasBody {
		replyBody = response.Body
	}
	if !matchesIntegrity(req.Integrity, replyBody) {
		return "", nil, failed("the response does not match the request's integrity")
	}
	if g.native != nil { // a network's bytes are each one character to the guest
		reply.StatusText = jsonx.Widen(reply.StatusText)
		for i, header := range reply.Headers {
			reply.Headers[i][1] = jsonx.Widen(header[1])
		}
	} else {
		reply.StatusText = byteString(reply.StatusText)
		for i, header := range reply.Headers {
			reply.Headers[i][1] = byteString(header[1])
		}
	}
	text, err := json.Marshal(reply)
	return string(text), replyBody, err
}

// roundTrip performs one exchange. The response's headers are checked, in lower case, and the Gate's own to change.
func (g *Gate) roundTrip(ctx context.Context, req *outgoing) (response codemode.FetchResponse, err error) {
	switch {
	case ctx.Err() != nil:
		return response, failed("the request was cancelled")
	case g.native != nil:
		response, err = g.native.roundTrip(ctx, req)
	default:
		response, err = g.ask(ctx, req)
	}
	if err != nil {
		return response, err
	}
	if int64(len(response.Body)) > g.payload {
		return response, overPayload(g.payload)
	}
	return checkResponse(response)
}

// ask calls the caller's function. Its error's message, or its panic's, reaches the guest unchanged.
func (g *Gate) ask(ctx context.Context, req *outgoing) (response codemode.FetchResponse, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		outcome := dispatch.OutcomeOf(err, true)
		req.wasSent = req.wasSent || outcome == codemode.OutcomeOK || outcome == codemode.OutcomeUnknown
	}()
	if !req.sender.Begin() {
		return response, dispatch.Failed(dispatch.ErrWithdrawn, false)
	}
	return g.serve(ctx, codemode.FetchRequest{
		Method: req.Method, URL: req.target.String(), Headers: append(headers{}, req.Headers...), Body: req.body,
	})
}

// Close frees what the run's fetches held. It does not block.
func (g *Gate) Close() {
	if g.native != nil {
		g.native.close()
	}
}

func hasBody(method string, status int) bool {
	return method != "HEAD" && !slices.Contains([]int{204, 205, 304}, status)
}

// failed starts a message as Node's does, and goes on to the cause.
func failed(format string, args ...any) error {
	return errors.New("fetch failed: " + fmt.Sprintf(format, args...))
}

func overPayload(payload int64) error {
	return failed("the response is over the payload limit of %s", size.Format(payload))
}
