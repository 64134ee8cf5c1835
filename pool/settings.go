package pool

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/outbound"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/toolkit/policy"
	"github.com/codemode/codemode/internal/toolset"
	"github.com/codemode/codemode/internal/workerproto"
)

// settings are a request, checked. A retained execution's invocations share them.
type settings struct {
	program     journal.Program
	sourceBytes int64
	limits      codemode.Limits // ComputeTimeout is zero if it cannot run out first
	tools       *toolset.Set
	meter       *policy.Meter // nil if there are no rules
	outbound    codemode.Outbound
	folder      *files.Folder // nil if the run has no files
	retain      bool
	session     bool
	recordCalls bool
	policy      []byte // what the journal is to be told of the run's restrictions, or nil

	// The guest's lock guards these.
	runID  string // made for the first call, unless the run has a journal
	places int    // the execution's tool calls so far
}

// newSettings takes the program from the run's past, unless that is nil.
func newSettings(spec *runner.Spec, past *journal.Run, config *Config) (_ *settings, err error) {
	req := &spec.Request
	s := &settings{outbound: req.Outbound, retain: req.RetainHandles, recordCalls: req.RecordCalls, session: spec.Session, runID: spec.RunID}
	s.limits, err = limits.Settle(req.Limits, config.Limits)
	if err != nil {
		return nil, err
	}
	if _, err := outbound.New(req.Outbound, s.limits.Payload); err != nil {
		return nil, err
	}
	err = s.grant(req)
	if err == nil && (spec.Recorder != nil || past != nil) && !spec.ReplayOnly {
		err = s.keepGrants(*req, past)
	}
	if err != nil {
		return nil, err
	}
	if past != nil {
		err = s.takeRecordedProgram(past, spec.ReplayOnly)
	} else {
		err = s.takeProgram(req)
	}
	if s.limits.ComputeTimeout >= s.limits.Timeout {
		s.limits.ComputeTimeout = 0
	}
	s.sourceBytes = sourceBytes(&s.program)
	return s, err
}

func (s *settings) takeProgram(req *codemode.Request) (err error) {
	for name := range req.Modules {
		if name == "" || name == "program" {
			return fault.Invalid("a module may not be called %q", name)
		}
	}
	s.program = journal.Program{
		Code: req.Code, Modules: maps.Clone(req.Modules), RichValues: req.RichValues, Providers: s.tools.Declarations(), Outbound: s.mayFetch(),
	}
	for _, provider := range req.Providers {
		if provider.Prelude != "" {
			s.program.Preludes = append(s.program.Preludes, [2]string{provider.Name, provider.Prelude})
		}
	}
	if files.IsWanted(req) {
		s.program.Preludes = append(s.program.Preludes, [2]string{files.Provider, files.Prelude})
	}
	s.program.Inputs, err = toolset.Inputs(req, s.limits.Nesting)
	return err
}

// takeRecordedProgram gives the guest what it had before, since its replay must not differ. Tools and limits are those
// granted now, but for the two that decide when it makes its calls.
func (s *settings) takeRecordedProgram(past *journal.Run, replayOnly bool) error {
	recorded := past.Program
	s.program = *recorded
	for i := range limits.All {
		limit := &limits.All[i]
		value := recorded.Limits[limit.Key]
		switch {
		case value <= 0:
		case limit.Key == "drainMs":
			limit.Set(&s.limits, value*int64(time.Millisecond))
		case limit.Key == "callsInFlight", replayOnly:
			limit.Set(&s.limits, value)
		}
	}
	if replayOnly {
		s.limits.Timeout, s.limits.ComputeTimeout = s.limits.Timeout+2*past.Elapsed, 0
	} else if now := s.tools.Declarations(); now != recorded.Providers {
		s.program.Providers = addProviders(recorded.Providers, now)
	}
	_, err := limits.Settle(s.limits, s.limits)
	return err
}

// keepGrants holds a run to the policy that it began under, and refuses a request that lacks what the run was granted. The
// program would only fail for want of it, and then could not go on.
func (s *settings) keepGrants(req codemode.Request, past *journal.Run) (err error) {
	var had []string
	var recorded []byte
	if past != nil {
		had, recorded = declaredNames(past.Program.Providers), past.Policy
		if past.Program.Outbound && !s.mayFetch() {
			return fault.Invalid("the run could use fetch, which this request does not grant. It is left as it was")
		}
	}
	for _, name := range had {
		if req.Dispatch == nil && !slices.ContainsFunc(req.Providers, func(p codemode.Provider) bool { return p.Name == name }) {
			return fault.Invalid("the run has the provider %q, which this request does not grant. It is left as it was", name)
		}
	}
	req.Providers, s.policy, err = policy.Keep(req.Providers, recorded, func(provider string) bool { return !slices.Contains(had, provider) })
	if err != nil {
		return fault.Invalid("%v", err)
	}
	if recorded != nil {
		err = s.grant(&req)
	}
	return err
}

func (s *settings) grant(req *codemode.Request) (err error) {
	s.meter, err = policy.NewMeter(req.Providers)
	if err != nil {
		return fault.Invalid("%v", err)
	}
	s.tools, err = toolset.New(req)
	return err
}

// declaredNames returns those of the providers in [journal.Program.Providers].
func declaredNames(declarations string) []string {
	var providers [][1]string
	_ = json.Unmarshal([]byte(declarations), &providers) // it may be empty
	var all []string
	for _, provider := range providers {
		all = append(all, provider[0])
	}
	return all
}

// addProviders returns the declarations of the recorded providers, and of those that are new.
func addProviders(recorded, now string) string {
	var all, granted [][]json.RawMessage
	_ = json.Unmarshal([]byte(recorded), &all) // either may be empty
	_ = json.Unmarshal([]byte(now), &granted)
	for _, provider := range granted {
		sameName := func(other []json.RawMessage) bool { return len(other) > 0 && string(other[0]) == string(provider[0]) }
		if !slices.ContainsFunc(all, sameName) {
			all = append(all, provider)
		}
	}
	return string(jsonx.Marshal(all))
}

// seedProgram completes the program of a run that is recorded from its start.
func (s *settings) seedProgram(mends *journal.Run) {
	s.program.KeyPrefix = uuid.NewString()
	if mends != nil && mends.Program != nil {
		s.program.Seed = mends.Program.Seed
	} else {
		s.program.Seed = make([]byte, 32)
		_, _ = rand.Read(s.program.Seed) // it never fails
	}
	s.program.Limits = make(map[string]int64, len(limits.All))
	for i := range limits.All {
		limit := &limits.All[i]
		if _, isTime := limit.Field(&s.limits).(*time.Duration); !isTime {
			s.program.Limits[limit.Key] = limit.Get(&s.limits)
		}
	}
	s.program.Limits["drainMs"] = max(s.limits.Drain.Milliseconds(), 1)
}

func (s *settings) mayFetch() bool { return s.outbound.Fetch != nil || s.outbound.Native }

func sourceBytes(p *journal.Program) int64 {
	total := len(p.Code)
	for _, prelude := range p.Preludes {
		total += len(prelude[1])
	}
	for name, text := range p.Modules {
		total += len(name) + len(text)
	}
	for name, value := range p.Inputs {
		total += len(name) + len(value)
	}
	return int64(total)
}

// runMessage returns the part of a worker's Run that is the same wherever and whenever it is sent.
func (s *settings) runMessage() *workerproto.Run {
	l, p := &s.limits, &s.program
	message := &workerproto.Run{
		Memory: l.Memory, Payload: l.Payload, Console: l.Console, Nesting: l.Nesting, Calls: l.Calls, CallsInFlight: l.CallsInFlight,
		CryptoKeys: l.CryptoKeys, RandomBytes: l.RandomBytes, Drain: l.Drain,
		ReportIdle: l.ComputeTimeout > 0, Outbound: p.Outbound, Retain: s.retain, Rich: p.RichValues, Session: s.session, Lines: s.recordCalls,
		Code: p.Code, Providers: p.Providers, Seed: string(p.Seed),
	}
	if len(p.Inputs) > 0 {
		message.Inputs = string(jsonx.Marshal(p.Inputs))
	}
	for _, prelude := range p.Preludes {
		message.Preludes = append(message.Preludes, workerproto.Source{Name: prelude[0], Text: prelude[1]})
	}
	for _, name := range slices.Sorted(maps.Keys(p.Modules)) {
		message.Modules = append(message.Modules, workerproto.Source{Name: name, Text: p.Modules[name]})
	}
	return message
}
