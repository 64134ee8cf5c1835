package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

func canAsk(call *mcp.CallToolRequest) bool {
	can := call.ClientCapabilities()
	return can != nil && can.Elicitation != nil && (can.Elicitation.Form != nil || can.Elicitation.URL == nil)
}

func (g *Gateway) mayAsk() bool {
	return slices.ContainsFunc(g.backends, func(b *backend) bool {
		return slices.ContainsFunc(b.Config.Policies, func(p mcpconfig.Policy) bool { return p.ConfirmWrites || len(p.Confirm) > 0 })
	})
}

// A person is asked to confirm a run's calls, one at a time.
//
// The executor's timeout is lengthened by the time allowed for that. So that a hung tool does not get this time too,
// the usual timeout is kept here, on a clock that stands while a question is open.
type person struct {
	session  *mcp.ServerSession
	progress *progress
	options  *ServerOptions

	asking    sync.Mutex // held during a question; it guards the rest
	allowance time.Duration
	deadline  time.Time
	timer     *time.Timer
}

func newPerson(session *mcp.ServerSession, progress *progress, options *ServerOptions, end context.CancelCauseFunc) *person {
	timeout := options.Limits.Timeout
	p := &person{session: session, progress: progress, options: options, allowance: options.ConfirmTimeout, deadline: time.Now().Add(timeout)}
	p.timer = time.AfterFunc(timeout, func() {
		end(&codemode.Error{Kind: codemode.KindTimeout, Name: "Error", Message: fmt.Sprintf("Execution timed out after %v", timeout)})
	})
	return p
}

func (p *person) dismiss() { p.timer.Stop() }

// limits give a program no more time to compute than it would have had.
func (p *person) limits() codemode.Limits {
	usual := p.options.Limits
	return codemode.Limits{Timeout: usual.Timeout + p.options.ConfirmTimeout, ComputeTimeout: min(cmp.Or(usual.ComputeTimeout, usual.Timeout), usual.Timeout)}
}

func (p *person) confirm(running context.Context, tool *entry, argument json.RawMessage) error {
	p.asking.Lock()
	defer p.asking.Unlock()
	if running.Err() != nil {
		return running.Err()
	}
	asked := time.Now()
	p.timer.Stop()
	ctx, cancel := context.WithTimeout(running, p.allowance)
	defer func() {
		cancel()
		waited := time.Since(asked)
		if p.allowance, p.deadline = p.allowance-waited, p.deadline.Add(waited); running.Err() == nil {
			p.timer.Reset(time.Until(p.deadline))
		}
	}()
	go p.progress.keepAlive(ctx, "Waiting for confirmation of "+tool.String())

	answer, err := p.session.Elicit(ctx, &mcp.ElicitParams{
		Message:         question(tool, argument),
		RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`),
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("there was no answer within %v", p.options.ConfirmTimeout)
	case err != nil:
		return fmt.Errorf("the client could not ask: %w", err)
	case answer.Action == "accept":
		return nil
	case answer.Action == "decline":
		return errors.New("they declined")
	}
	return errors.New("they dismissed the question")
}

// question shows the argument as it will be sent. A long one keeps its shape, so that one value cannot push the others
// out of sight, and characters that do not show are spelt out.
func question(tool *entry, argument json.RawMessage) string {
	const room, short = 4000, 80
	shown := excerpt.Fit(argument, room)
	var indented bytes.Buffer
	if len(shown) > short && json.Indent(&indented, shown, "", "  ") == nil && indented.Len() <= 2*room {
		shown = indented.Bytes()
	}
	var text strings.Builder
	for _, r := range fmt.Sprintf("Allow %s with this input?\n%s", tool, shown) {
		if unicode.IsGraphic(r) || r == '\n' {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	if len(argument) > room {
		fmt.Fprintf(&text, "\nThe input has %d bytes, and only a part is shown.", len(argument))
	}
	return text.String()
}
