package mcpserver

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// A progress tells a client of a run's calls. It must only ever grow, so it is the sum of theirs. A nil *progress,
// for a client that did not ask, does nothing.
type progress struct {
	notes chan mcpclient.Progress
	sent  chan struct{}

	mu       sync.Mutex
	sum      mcpclient.Progress
	finished bool
}

func newProgress(ctx context.Context, call *mcp.CallToolRequest) *progress {
	token := call.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	p := &progress{notes: make(chan mcpclient.Progress, 256), sent: make(chan struct{})}
	go func() {
		defer close(p.sent)
		for note := range p.notes {
			params := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: note.Progress, Total: note.Total, Message: note.Message}
			_ = call.Session.NotifyProgress(ctx, params) // if the client is gone, the run will hear of it
		}
	}()
	return p
}

// follow returns what takes the progress of one call.
func (p *progress) follow() func(mcpclient.Progress) {
	if p == nil {
		return nil
	}
	var last mcpclient.Progress
	return func(note mcpclient.Progress) {
		p.add(note.Progress-last.Progress, note.Total-last.Total, excerpt.Text(note.Message, 1000))
		last = mcpclient.Progress{Progress: max(note.Progress, last.Progress), Total: note.Total}
	}
}

// add never blocks: a client that reads slowly misses some notes.
func (p *progress) add(done, total float64, message string) {
	const least = 0.001
	p.mu.Lock()
	defer p.mu.Unlock()
	if done <= 0 {
		done = least
	}
	p.sum = mcpclient.Progress{Progress: p.sum.Progress + done, Total: p.sum.Total + total, Message: message}
	note := p.sum
	if note.Total > 0 {
		note.Total = max(note.Total, note.Progress)
	}
	if !p.finished && len(p.notes) < cap(p.notes) {
		p.notes <- note
	}
}

// keepAlive repeats a message until ctx ends, for clients that give up on a silent call.
func (p *progress) keepAlive(ctx context.Context, message string) {
	for p != nil && ctx.Err() == nil {
		p.add(0, 0, message)
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
	}
}

// finish returns once all notes are sent, since none may follow the answer.
func (p *progress) finish() {
	if p == nil {
		return
	}
	p.mu.Lock()
	p.finished = true
	close(p.notes)
	p.mu.Unlock()
	<-p.sent
}
