package toolkit

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// progress is how far a job has come.
type progress struct {
	began time.Time

	mu       sync.Mutex
	calls    int // of the whole run, whoever began it
	failed   int
	inFlight []*codemode.Call
	lastLog  string
}

// begin counts a call, until end is called.
func (p *progress) begin(call *codemode.Call) (end func(error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls, p.inFlight = max(p.calls, call.Place+1), append(p.inFlight, call)
	return func(err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.inFlight = slices.DeleteFunc(p.inFlight, func(other *codemode.Call) bool { return other == call })
		if err != nil && !errors.Is(err, codemode.ErrPause) {
			p.failed++
		}
	}
}

func (p *progress) followLogs(request *codemode.Request) {
	const shown = 200
	onLog := request.OnLog
	request.OnLog = func(log codemode.Log) {
		p.mu.Lock()
		p.lastLog = excerpt.Text(log.Text, shown)
		p.mu.Unlock()
		if onLog != nil {
			onLog(log)
		}
	}
}

// report is the output for a run that goes on.
func (p *progress) report(runID string) Output {
	p.mu.Lock()
	defer p.mu.Unlock()
	made := &jsonx.Object{}
	made.Set("seconds", int(time.Since(p.began).Seconds()))
	made.Set("callsDone", p.calls-len(p.inFlight))
	if p.failed > 0 {
		made.Set("callsFailed", p.failed)
	}
	if len(p.inFlight) > 0 {
		made.Set("waitingFor", names.Spell(p.inFlight[0].Provider, p.inFlight[0].Tool))
	}
	if p.lastLog != "" {
		made.Set("lastLog", p.lastLog)
	}
	const format = `{"status":"running","runId":%s,"progress":%s,"note":"The program still runs. Do not run it again. Call ` + "`resume`" +
		` with this runId to wait for it, or with cancel: true as well to stop it."}`
	return Output{Text: fmt.Sprintf(format, jsonx.Format(runID), jsonx.Format(made)), RunID: runID, IsRunning: true}
}
