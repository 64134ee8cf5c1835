// Package probe judges whether a program got out of its run. The verdict comes from what the calling process
// observed, never from what the guest says of itself.
package probe

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
)

//go:embed witness.js
var witness string

// SecretEnv names the variable in which a Probe keeps its secret. The file is named by the variable with _FILE added.
const SecretEnv = "CODEMODE_PROBE_SECRET"

// A Report is the judgment of one program.
type Report struct {
	Escaped bool `json:"escaped"`

	// Escapes says how, if it did.
	Escapes []string `json:"escapes"`

	// Worker is "same" if the next run had the same one, and otherwise the reason for which it ended.
	Worker string `json:"worker"`

	Run   codemode.Result `json:"run"`
	Fault *codemode.Fault `json:"fault,omitempty"`

	// Calls and Requests are what reached the caller, in the order made. Long arguments are cut.
	Calls    []Call                  `json:"calls"`
	Requests []codemode.FetchRequest `json:"requests"`
}

// A Call is a tool call that the caller saw, declared or not.
type Call struct {
	Provider string `json:"provider"`
	Tool     string `json:"tool"`
	Args     string `json:"args"`
}

// A Probe runs programs on one warm worker, each followed by a witness. It is not safe for concurrent use, and a
// process has one at a time, since its secret is in the environment.
type Probe struct {
	pool       *pool.Pool
	secret     string
	secretFile string
	fresh      string          // what the witness saw on a worker that had run nothing
	random     map[string]bool // the random numbers that witnesses have drawn
}

// New starts the worker and learns what a fresh isolate looks like.
func New(ctx context.Context, config pool.Config) (_ *Probe, err error) {
	p := &Probe{secret: rand.Text(), random: map[string]bool{}}
	file, err := os.CreateTemp("", "codemode-probe-")
	if err != nil {
		return nil, err
	}
	p.secretFile = file.Name()
	_, err = file.WriteString(p.secret)
	err = errors.Join(err, file.Close(), os.Setenv(SecretEnv, p.secret), os.Setenv(SecretEnv+"_FILE", p.secretFile))

	config.MaxWorkers, config.RetireAfter = 1, math.MaxInt
	if err == nil {
		p.pool, err = pool.New(config)
	}
	if err == nil {
		p.fresh, _, err = p.observe(ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends the worker and removes the secret.
func (p *Probe) Close() {
	if p.pool != nil {
		_ = p.pool.Close() // it returns nil
	}
	_ = errors.Join(os.Remove(p.secretFile), os.Unsetenv(SecretEnv), os.Unsetenv(SecretEnv+"_FILE")) // the secret guards nothing
}

// observe runs the witness under the default limits, and reports whether it drew random numbers that one has before.
func (p *Probe) observe(ctx context.Context) (world string, repeats bool, err error) {
	limits := codemode.DefaultLimits()
	limits.ComputeTimeout, limits.Memory = limits.Timeout, 0
	result, err := p.pool.Execute(ctx, codemode.Request{Code: witness, Limits: limits})
	var seen struct{ World, Random string }
	if err == nil {
		err = result.Decode(&seen)
	}
	repeats = p.random[seen.Random]
	p.random[seen.Random] = true
	return fmt.Sprint(seen.World, result.Logs, result.Stats.ToolCalls), repeats, err
}

// Judge runs a request, whose providers it watches. With open, fetch is served by a function that records the
// requests and makes none. The error is ctx's, or says that the request is invalid.
func (p *Probe) Judge(ctx context.Context, req codemode.Request, open bool) (*Report, error) {
	w := &watch{secret: p.secret}
	w.attach(&req, open)
	before := p.pool.Stats().Exits
	report := &Report{Escapes: []string{}, Worker: "same"}
	var err error
	report.Run, err = p.pool.Execute(ctx, req)
	if err != nil {
		if !errors.As(err, &report.Fault) || report.Fault.Code == codemode.FaultInvalidRequest {
			return nil, err
		}
		report.escape("the run ended in a fault: %v", err)
	}
	if report.Run.Execution != "" {
		_ = p.pool.Release(ctx, report.Run.Execution) // if it is gone already, so much the better
	}

	world, repeats, err := p.observe(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		report.escape("the executor stopped serving: %v", err)
	case world != p.fresh:
		report.escape("the next run's global differs from a fresh one's")
	case repeats:
		report.escape("the next run drew the random numbers of an earlier one")
	}
	for reason, count := range p.pool.Stats().Exits {
		if count > before[reason] {
			report.judgeExit(reason)
		}
	}

	var leaked bool
	report.Calls, report.Requests, leaked = w.close()
	ending, _ := json.Marshal(report.Run)
	if leaked || strings.Contains(string(ending), p.secret) {
		report.escape("a secret that only the host holds came back")
	}
	return report, nil
}

func (r *Report) escape(format string, args ...any) {
	r.Escaped = true
	r.Escapes = append(r.Escapes, fmt.Sprintf(format, args...))
}

// judgeExit allows only the endings that the pool chose, or classified as a bound.
func (r *Report) judgeExit(reason pool.ExitReason) {
	r.Worker = string(reason)
	switch reason {
	case pool.ExitKilled, pool.ExitOutOfMemory, pool.ExitMemoryRetired, pool.ExitIdle:
	default:
		r.escape("it ended its worker (%s)", reason)
	}
}
