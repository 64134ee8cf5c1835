package dispatch

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/codemode/codemode"
)

// ErrWithdrawn is the error of a call that was given up before it was sent.
var ErrWithdrawn = errors.New("the request was withdrawn")

// A Delivery settles the race between sending a request and giving it up, so that one which is said to be unsent never
// leaves. The zero Delivery is unsent.
type Delivery struct{ state atomic.Int32 }

const (
	unsent int32 = iota
	sent
	withdrawn
)

// Begin must be called before the request's first byte may leave. If it returns false, none may.
func (d *Delivery) Begin() bool {
	d.state.CompareAndSwap(unsent, sent)
	return d.IsSent()
}

// Undo says that nothing has reached the receiver after all.
func (d *Delivery) Undo() { d.state.CompareAndSwap(sent, unsent) }

// Withdraw reports whether the request was not sent. Then it never will be.
func (d *Delivery) Withdraw() bool {
	d.state.CompareAndSwap(unsent, withdrawn)
	return d.state.Load() == withdrawn
}

// IsSent reports whether the request may have reached its receiver.
func (d *Delivery) IsSent() bool { return d.state.Load() == sent }

// A Sender lets a provider say more of a call than its return can. The zero Sender is for a request outside any call.
type Sender struct {
	ticket *Ticket
	// isOwn says that the call is of the provider's tool. Otherwise it is of a tool that uses that one, and may have acted
	// before.
	isOwn bool
}

// SenderOf returns the Sender for the tool of that name, which has been called with ctx.
func SenderOf(ctx context.Context, tool string) Sender {
	c := callOf(ctx)
	if c == nil {
		return Sender{}
	}
	return Sender{ticket: c.ticket, isOwn: c.call != nil && c.call.Tool == tool}
}

// RemoteSender returns the Sender for [Remote.Call].
func RemoteSender(ctx context.Context) Sender { return Sender{ticket: callOf(ctx).ticket, isOwn: true} }

// Defer says that the call is not sent before Begin, or before the function that it returns. Without it, a call counts as
// sent from when its tool is called. Only the first use for a call has an effect, since after that something may have been
// sent.
func (s Sender) Defer(ctx context.Context) (done func()) {
	if !s.isOwn || s.ticket.wasDeferred.Swap(true) {
		return func() {}
	}
	s.ticket.delivery.Undo()
	return func() {
		if ctx.Err() == nil { // what wraps the tool may go on to act by itself
			s.Begin()
		}
	}
}

// Begin is [Delivery.Begin].
func (s Sender) Begin() bool { return s.ticket == nil || s.ticket.delivery.Begin() }

// Report gives the outcome of a call that returns a value whether or not it acted, as a fetch does.
func (s Sender) Report(outcome codemode.Outcome) {
	switch {
	case s.isOwn:
		s.ticket.effect.report(outcome)
	case s.ticket != nil && outcome != codemode.OutcomeOK:
		s.ticket.effect.report(codemode.OutcomeUnknown)
	}
}
