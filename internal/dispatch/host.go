package dispatch

import (
	"context"
	"time"
)

// A Host is what a daemon tells its pool about one request, beyond what the public API can say. It travels in the
// context, so that it also passes through package durable and the toolkit. Each field may be left zero.
type Host struct {
	// RequestBytes is what the request holds while it waits in the queue.
	RequestBytes int64

	// IsBehind reports whether the caller has much output that it has not read. Its runs then wait in the queue.
	IsBehind func() bool

	// OnAdmitted is told how long the run waited in the queue.
	OnAdmitted func(waited time.Duration)

	// OnEnded is told about how many bytes the result has, before the run's slot goes to another.
	OnEnded func(resultBytes int)

	// OnCall is told of each tool call that has ended.
	OnCall func(took time.Duration, failed bool)

	// OnQueued is told the bytes of arguments that wait for an earlier call to be on its way, and later their negative.
	OnQueued func(bytes int)

	// Grants reports whether a provider is the daemon's own, and not its caller's.
	Grants func(provider string) bool

	// PassesTurn reports whether whatever serves a provider calls [PassTurn] itself. Until it does, no later call
	// begins. That is how calls reach a connection in the order made, though each is encoded on its own goroutine.
	PassesTurn func(provider string) bool

	// MoveAtEveryWait has the guest give up its worker whenever it waits, wanted or not. Proofs set it, to show that
	// a program cannot tell.
	MoveAtEveryWait bool
}

func (h *Host) grants(provider string) bool { return h != nil && h.Grants != nil && h.Grants(provider) }

func (h *Host) passesTurn(provider string) bool {
	return h != nil && h.PassesTurn != nil && h.PassesTurn(provider)
}

type hostKey struct{}

// WithHost returns a context that hands a host to the pool that it reaches.
func WithHost(ctx context.Context, host *Host) context.Context {
	return context.WithValue(ctx, hostKey{}, host)
}

// TakeHost returns the host in a context, or nil. The context that it returns has none, so a nested run does not find it.
func TakeHost(ctx context.Context) (*Host, context.Context) {
	host, _ := ctx.Value(hostKey{}).(*Host)
	if host == nil {
		return nil, ctx
	}
	return host, WithHost(ctx, nil)
}
