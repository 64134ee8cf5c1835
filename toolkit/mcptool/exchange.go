package mcptool

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/toolkit"
)

// From this revision on, a server asks a question by ending the request, and the client sends that again with the answer.
const roundTripRevision = "2026-07-28"

// maxQuestions is how many of those the official clients take for one call. At the next they fail it, output and all.
const maxQuestions = 9

// errUndelivered is the SDK's error for a message that its transport could not send, as when the client has dropped the request.
var errUndelivered = &jsonrpc.Error{Code: -32005}

// answerKey is the name of a round's one question.
const answerKey = "question"

// An exchange is one call of a model's tool, which may span several requests of the client. Its work is done on a
// goroutine of its own, which hands questions to whichever request is open.
type exchange struct {
	*binding
	key          stateKey // of the call, without a state
	cancel       context.CancelFunc
	capabilities *mcp.ElicitationCapabilities // nil if the client cannot ask
	progress     progressSum
	questions    chan *question
	delivery     delivery
	openedAt     atomic.Pointer[time.Time] // of the latest request

	// These are set before done is closed.
	done   chan struct{}
	output toolkit.Output
	err    error

	// These belong to the request that is open, or else to the one that next takes the exchange from waiting.
	allowance time.Duration // what is left of the time for a person
	rounds    int
	open      *question
	askedAt   time.Time
	expiry    *time.Timer
	unasked   error // why a question did not reach the client
}

// A question is withdrawn when its context ends.
type question struct {
	ctx     context.Context
	params  *mcp.ElicitParams
	answers chan answer // it has room for the one answer
}

type answer struct {
	result *mcp.ElicitResult
	err    error
}

// A stateKey binds a requestState to its caller and its request. The state itself is random, and is used once.
type stateKey struct {
	state, identity, tool string
	arguments             [sha256.Size]byte
}

func keyOf(ctx context.Context, call *mcp.CallToolRequest, state string) stateKey {
	// A client may write the same arguments in another order the second time.
	var arguments any
	_ = json.Unmarshal(call.Params.Arguments, &arguments) // what is not JSON asks no question
	return stateKey{state, codemode.Identity(ctx), call.Params.Name, sha256.Sum256(jsonx.Marshal(arguments))}
}

// serve handles one request, which begins an exchange or brings the answer that one waits for.
func (b *binding) serve(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	on := b.connections.of(call.Session)
	ctx = on.withConversation(withIdentity(ctx, call), call)
	if call.Params.RequestState == "" {
		key := keyOf(ctx, call, "")
		if result := on.resent(key); result != nil {
			return result, nil
		}
		e := b.newExchange(call, key)
		defer e.progress.sendTo(ctx, call)()
		e.start(ctx, call)
		return e.follow(ctx, call)
	}

	key := keyOf(ctx, call, call.Params.RequestState)
	e, isWaiting := b.waiting.Peek(key)
	if !isWaiting || !b.waiting.Remove(key) || !e.expiry.Stop() {
		return nil, &jsonrpc.Error{
			Code:    jsonrpc.CodeInvalidParams,
			Message: "The requestState is unknown, was used before, has expired, or belongs to another caller or request. This answer approved nothing",
		}
	}
	defer e.progress.sendTo(ctx, call)()
	e.openedAt.Store(new(time.Now()))
	e.allowance -= time.Since(e.askedAt)
	result, isAnswered := call.Params.InputResponses[answerKey].(*mcp.ElicitResult)
	if !isAnswered || result == nil {
		return e.askByResult(ctx, call, e.open), nil
	}
	e.open.answers <- answer{result: result}
	return e.follow(ctx, call)
}

func (b *binding) newExchange(call *mcp.CallToolRequest, key stateKey) *exchange {
	e := &exchange{binding: b, key: key, questions: make(chan *question), done: make(chan struct{}), allowance: b.options.ConfirmTimeout}
	e.openedAt.Store(new(time.Now()))
	if capabilities := call.ClientCapabilities(); capabilities != nil {
		e.capabilities = capabilities.Elicitation
	}
	return e
}

func (e *exchange) start(ctx context.Context, call *mcp.CallToolRequest) {
	ctx, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	e.cancel = func() {
		stopWork()
		e.delivery.settle(false)
	}
	stop := context.AfterFunc(e.life, e.cancel)
	go func() {
		defer close(e.done)
		defer stopWork()
		defer stop()
		e.output, e.err = e.work(ctx, call.Params.Name, call.Params.Arguments)
	}()
}

// follow serves the exchange for as long as one request lasts.
func (e *exchange) follow(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	for {
		select {
		case <-ctx.Done():
			e.cancel()
			e.connections.of(call.Session).ended()
			return nil, ctx.Err()
		case <-e.done:
			if e.err != nil {
				e.delivery.settle(false)
				return nil, cmp.Or(e.unasked, e.err)
			}
			e.connections.of(call.Session).answered(e.key, e.output)
			e.delivery.follow(ctx, call)
			return resultOf(e.output), nil
		case q := <-e.questions:
			switch {
			case call.ProtocolVersion() < roundTripRevision:
				q.answers <- e.askByRequest(ctx, call, q)
			case e.rounds >= maxQuestions:
				q.answers <- answer{err: fmt.Errorf("the client takes only %d questions for one call; a retry can ask more", maxQuestions)}
			default:
				return e.askByResult(ctx, call, q), nil
			}
		}
	}
}

// askByRequest puts a question to a client of an earlier revision, and waits for the answer.
func (e *exchange) askByRequest(ctx context.Context, call *mcp.CallToolRequest, q *question) answer {
	asking, cancel := context.WithTimeout(ctx, e.allowance)
	defer cancel()
	defer context.AfterFunc(q.ctx, cancel)()
	go e.progress.keepAlive(asking, "Waiting for a person's answer")

	asked := time.Now()
	result, err := call.Session.Elicit(asking, q.params)
	e.allowance -= time.Since(asked)
	switch {
	case ctx.Err() != nil:
		e.cancel() // first, or the program would go on with a denial, and nobody to hear of it
		return answer{err: ctx.Err()}
	case errors.Is(err, errUndelivered):
		// Nobody has said no. The client's cancellation may still be on its way, and the same call again will ask again.
		e.unasked = errors.New("a question for the person did not reach the client, so the run was interrupted: " + err.Error())
		e.cancel()
		return answer{err: context.Canceled}
	case err != nil && asking.Err() != nil:
		return answer{err: fmt.Errorf("there was no answer within %v", e.options.ConfirmTimeout)}
	case err != nil:
		return answer{err: fmt.Errorf("the client could not ask: %w", err)}
	}
	return answer{result: result}
}

// askByResult ends the request with a question. The client may never come back, and then the exchange is cancelled.
func (e *exchange) askByResult(ctx context.Context, call *mcp.CallToolRequest, q *question) *mcp.CallToolResult {
	key := keyOf(ctx, call, rand.Text())
	e.rounds++
	e.open, e.askedAt = q, time.Now()
	e.expiry = time.AfterFunc(e.allowance, func() {
		e.waiting.Remove(key)
		e.cancel()
	})
	e.waiting.Add(key, e)
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{answerKey: q.params}, RequestState: key.state}
}

// ask returns the person's answer, or why there is none. It may be called from many goroutines at once.
func (e *exchange) ask(ctx context.Context, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	q := &question{ctx: ctx, params: params, answers: make(chan answer, 1)}
	select {
	case e.questions <- q:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case a := <-q.answers:
		return a.result, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (e *exchange) takesForms() bool {
	return e.capabilities != nil && (e.capabilities.Form != nil || e.capabilities.URL == nil)
}

// relay passes on the question of a server that the program has called. It is marked as that server's, so that it
// cannot pass for a confirmation of ours.
func (e *exchange) relay(ctx context.Context, asked dispatch.Elicitation) (dispatch.Answer, error) {
	params := &mcp.ElicitParams{Mode: "form", Message: fmt.Sprintf("The server %q asks:\n%s", asked.Server, asked.Message)}
	switch {
	case asked.URL == "" && e.takesForms():
		params.RequestedSchema = asked.Schema
	case asked.URL == "":
		return dispatch.Answer{}, errors.New("there is nobody to ask, which takes a client that supports elicitation")
	case e.capabilities != nil && e.capabilities.URL != nil:
		params.Mode, params.URL, params.ElicitationID = "url", asked.URL, asked.Server+"/"+asked.ID
	default:
		return dispatch.Answer{}, errors.New("the client cannot ask a person to open " + asked.URL)
	}
	release := dispatch.HoldClock(ctx) // the exchange's allowance bounds the wait
	result, err := e.ask(ctx, params)
	release()
	if err != nil {
		return dispatch.Answer{}, err
	}
	given := dispatch.Answer{Action: result.Action}
	if result.Content != nil {
		given.Content = jsonx.Marshal(result.Content)
	}
	return given, nil
}
