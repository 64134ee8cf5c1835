package toolkit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/toolkit/shape"
)

// Servers make a view of a toolkit for each request. None of these is for use outside this module.

// On returns the same toolkit on another view of its executor.
func (k *Toolkit) On(executor *durable.Executor) *Toolkit {
	view := *k
	view.executor, view.resumer = executor, executor
	return &view
}

// A Relay is a server's request that waits for a run.
type Relay struct {
	// OnAnswer gets a function, which it must tell whether the output has arrived.
	OnAnswer func(settle func(delivered bool))

	// Follow returns what takes the progress of one call, and Elicit puts a server's question to the person.
	Follow func() func(dispatch.Progress)
	Elicit dispatch.Elicitor

	// OpenedAt returns when the client began to wait.
	OpenedAt func() time.Time
}

// Relayed returns the same toolkit, for a server whose calls without a conversation may each come from another client.
func (k *Toolkit) Relayed(relay Relay) *Toolkit {
	view := *k
	view.hasStrangers, view.relay = true, &relay
	return &view
}

// WithoutPaths returns the same toolkit, for a caller on another machine.
func (k *Toolkit) WithoutPaths() *Toolkit {
	view := *k
	view.hidesPaths = true
	return &view
}

// Within returns the same toolkit, for a caller that names no identity. Either name may be empty.
func (k *Toolkit) Within(session, conversation string) *Toolkit {
	view := *k
	view.session, view.conversation = session, conversation
	return &view
}

func (k *Toolkit) knownShapes(ctx context.Context) *shape.Known {
	return k.shapes.For(k.shapesOwner(ctx))
}

// shapesOwner returns a context with the identity under which shapes are kept. A shape's keys may be a person's data.
func (k *Toolkit) shapesOwner(ctx context.Context) context.Context {
	scope := cmp.Or(k.session, k.conversation)
	if scope == "" {
		return ctx
	}
	return codemode.WithIdentity(ctx, fmt.Sprintf("%s\x1f%.16x", codemode.Identity(ctx), sha256.Sum256([]byte(scope))))
}

// checkOwnRuns has the runs of another session look like none.
func (k *Toolkit) checkOwnRuns(ctx context.Context, ids ...string) error {
	local, isLocal := k.executor.(*durable.Executor)
	if k.session == "" || !isLocal {
		return nil
	}
	for _, id := range ids {
		run, err := runstore.GetRun(ctx, local.Store(), runstore.RunKey(codemode.Identity(ctx), id))
		if fault.Is(err, codemode.FaultUnknownRun) {
			continue
		}
		if err != nil {
			return err
		}
		if !strings.HasPrefix(run.Summary.Session+"/", k.session+"/") {
			return runstore.UnknownRun(id)
		}
	}
	return nil
}
