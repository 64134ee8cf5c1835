package codemode

import (
	"context"
	"encoding/json"
)

// A Resumer is an Executor that keeps a journal of its runs. So they can pause, be resumed, be mended and form
// sessions. Package durable makes one of a pool, and a client of a daemon is one.
type Resumer interface {
	Executor

	// Resume goes on with the run that request.RunID names, after recording the decisions on its pending calls, and
	// returns as Execute does. The request grants the tools, the outbound mode and the limits anew. It must have the
	// run's providers, and cannot loosen the policy that the run began under. Its program is ignored, since the journal
	// has that. Resuming a finished run returns its result again, and calls nothing.
	Resume(ctx context.Context, request Request, decisions ...Decision) (Result, error)

	// CloseSession ends a session, and forgets what it holds.
	CloseSession(ctx context.Context, session string) error
}

// A Canceller is a [Resumer] that can also end a kept run. Package durable's executor and a daemon's client are.
type Canceller interface {
	// Cancel ends a run that is paused or interrupted with [KindAbandoned], and returns its calls so far. Its writes are not undone,
	// and it can still be mended. For a finished run it returns the result again. A run in progress ends with its context.
	Cancel(ctx context.Context, runID string) (Result, error)
}

// A PendingCall is a call that has not been sent, because it awaits a [Decision].
type PendingCall struct {
	// Index is the [Call.Place].
	Index    int               `json:"index"`
	Provider string            `json:"provider"`
	Tool     string            `json:"tool"`
	Args     []json.RawMessage `json:"args"`

	// Rule, if not empty, is the one that has the call confirmed.
	Rule string `json:"rule,omitempty"`
}

// A Decision approves or denies a pending call. An approval holds for exactly the arguments that were shown, or
// that it gives.
type Decision struct {
	// Index is that of the [PendingCall].
	Index   int  `json:"index"`
	Approve bool `json:"approve"`

	// Reason is in the error that the program gets for a denial.
	Reason string `json:"reason,omitempty"`

	// ForRun, with Approve, also approves every other call of this tool in this run that nobody has decided on,
	// whatever its arguments.
	ForRun bool `json:"forRun,omitempty"`

	// Args, with Approve, is a JSON array that is sent in place of the arguments that were shown.
	Args json.RawMessage `json:"args,omitempty"`

	// Plan, if not empty, is the id of the [Plan] that is decided, in place of one call. See [Plan.Approve].
	Plan   string `json:"plan,omitempty"`
	Except []int  `json:"except,omitempty"`
}

type identityKey struct{}

// WithIdentity returns a context whose runs belong to that identity. Kept runs, sessions and credentials of one
// identity are out of reach of every other. A daemon sets it for each caller.
func WithIdentity(ctx context.Context, identity string) context.Context {
	return context.WithValue(ctx, identityKey{}, identity)
}

// Identity returns the identity that a context carries, or "".
func Identity(ctx context.Context) string {
	identity, _ := ctx.Value(identityKey{}).(string)
	return identity
}

type conversationKey struct{}

// ConnectionPrefix begins the name of a conversation that lasts only as long as a connection. A call that is sent again
// on a later connection of the same identity is still known for the same.
const ConnectionPrefix = "connection:"

// WithConversation returns a context whose runs belong to that conversation of its identity. An unfinished run stops
// repeats only there, and a toolkit keeps the sessions that a model names apart by it.
func WithConversation(ctx context.Context, conversation string) context.Context {
	return context.WithValue(ctx, conversationKey{}, conversation)
}

// Conversation returns the conversation that a context carries, or "". Then the identity stands in for it.
func Conversation(ctx context.Context) string {
	conversation, _ := ctx.Value(conversationKey{}).(string)
	return conversation
}
