package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
)

const (
	// progressDelay keeps the line from flickering for a short run.
	progressDelay    = time.Second
	progressInterval = 100 * time.Millisecond

	eraseLine = "\r\x1b[K"

	// With wrapping off, a line that is wider than the terminal can still be erased.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// A progressLine is the last line of a terminal, which says how far a run has come. Other output goes through it, and
// appears above it.
type progressLine struct {
	out io.Writer

	// screen guards the terminal and the two flags. It is apart from mu, so that a stopped terminal holds up no call.
	screen    sync.Mutex
	isShown   bool
	isMidLine bool // other output has not ended its line

	mu           sync.Mutex
	inFlight     []*string // the tools' names, oldest first
	done, failed int
}

// canShowProgress reports whether a stream is a terminal that understands escape sequences.
func canShowProgress(stream io.Writer) bool {
	if runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" {
		return false
	}
	return isTerminal(stream) && os.Getenv("TERM") != "dumb"
}

func (p *progressLine) Write(data []byte) (int, error) {
	p.screen.Lock()
	defer p.screen.Unlock()
	p.erase()
	p.isMidLine = !bytes.HasSuffix(data, []byte("\n"))
	return p.out.Write(data)
}

func (p *progressLine) erase() {
	if p.isShown {
		fmt.Fprint(p.out, eraseLine)
	}
	p.isShown = false
}

// follow shows the progress of a request until stop is called. It wraps the tools, since a stage would change the
// order in which calls start.
func (p *progressLine) follow(req *codemode.Request) (stop func()) {
	req.Providers = slices.Clone(req.Providers)
	for i := range req.Providers {
		p.watchProvider(&req.Providers[i])
	}
	started := time.Now()
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for wait := progressDelay; ; wait = progressInterval {
			select {
			case <-stopping:
				return
			case <-time.After(wait):
				p.draw(p.describe(time.Since(started)))
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
		p.screen.Lock()
		defer p.screen.Unlock()
		p.erase()
	}
}

func (p *progressLine) watchProvider(provider *codemode.Provider) {
	provider.Tools = slices.Clone(provider.Tools)
	for i, tool := range provider.Tools {
		provider.Tools[i] = p.watchTool(provider.Name, tool)
	}
	find := provider.Find
	if find == nil {
		return
	}
	provider.Find = func(ctx context.Context, name string) (codemode.Tool, error) {
		tool, err := find(ctx, name)
		return p.watchTool(provider.Name, tool), err
	}
}

func (p *progressLine) watchTool(provider string, tool codemode.Tool) codemode.Tool {
	call, toolName := tool.Call, tool.Name
	if call == nil {
		return tool
	}
	tool.Call = func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		name := new(provider + "." + toolName)
		p.mu.Lock()
		p.inFlight = append(p.inFlight, name)
		p.mu.Unlock()

		reply, err := call(ctx, args)

		p.mu.Lock()
		defer p.mu.Unlock()
		p.inFlight = slices.DeleteFunc(p.inFlight, func(other *string) bool { return other == name })
		p.done++
		if err != nil {
			p.failed++
		}
		return reply, err
	}
	return tool
}

func (p *progressLine) describe(elapsed time.Duration) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := fmt.Sprintf("Running for %.1f s", elapsed.Seconds())
	if p.done > 0 {
		line += ", " + plural(p.done, "call") + " done"
	}
	if p.failed > 0 {
		line += fmt.Sprintf(" (%d failed)", p.failed)
	}
	if len(p.inFlight) > 0 {
		const nameBytes = 60
		line += ", waiting for " + display.Visible(display.Preview(*p.inFlight[0], nameBytes))
	}
	if len(p.inFlight) > 1 {
		line += fmt.Sprintf(" and %d more", len(p.inFlight)-1)
	}
	return line
}

func (p *progressLine) draw(text string) {
	p.screen.Lock()
	defer p.screen.Unlock()
	if !p.isMidLine {
		fmt.Fprint(p.out, eraseLine+wrapOff+text+wrapOn)
		p.isShown = true
	}
}
