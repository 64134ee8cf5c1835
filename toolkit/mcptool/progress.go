package mcptool

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// A progressSum tells a client of a run's calls. Progress must only ever grow, so it is the sum of theirs.
type progressSum struct {
	mu    sync.Mutex
	sum   dispatch.Progress
	notes chan dispatch.Progress // nil while no request wants them
}

// sendTo sends progress to a request, if that has asked for it. The function that it returns stops that, and waits
// until all notes are sent, since none may follow the response.
func (p *progressSum) sendTo(ctx context.Context, call *mcp.CallToolRequest) (finish func()) {
	token := call.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	notes, sent := make(chan dispatch.Progress, 256), make(chan struct{})
	go func() {
		defer close(sent)
		for note := range notes {
			params := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: note.Progress, Total: note.Total, Message: note.Message}
			_ = call.Session.NotifyProgress(ctx, params) // if the client is gone, the run will hear of it
		}
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notes = notes
	return func() {
		p.mu.Lock()
		p.notes = nil
		p.mu.Unlock()
		close(notes)
		<-sent
	}
}

// follow returns what takes the progress of one call.
func (p *progressSum) follow() func(dispatch.Progress) {
	var last dispatch.Progress
	return func(note dispatch.Progress) {
		p.add(note.Progress-last.Progress, note.Total-last.Total, excerpt.Text(note.Message, 1000))
		last = dispatch.Progress{Progress: max(note.Progress, last.Progress), Total: note.Total}
	}
}

// add never blocks: a client that reads slowly misses some notes.
func (p *progressSum) add(done, total float64, message string) {
	const least = 0.001
	p.mu.Lock()
	defer p.mu.Unlock()
	if done <= 0 {
		done = least
	}
	p.sum = dispatch.Progress{Progress: p.sum.Progress + done, Total: p.sum.Total + total, Message: message}
	note := p.sum
	if note.Total > 0 {
		note.Total = max(note.Total, note.Progress)
	}
	select {
	case p.notes <- note:
	default:
	}
}

// keepAlive repeats a message until ctx ends, for clients that give up on a silent call.
func (p *progressSum) keepAlive(ctx context.Context, message string) {
	for ctx.Err() == nil {
		p.add(0, 0, message)
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
	}
}
