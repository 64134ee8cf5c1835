package workerproto

import "time"

// Setup tells a new worker what it is to be.
type Setup struct {
	// Memory is the highest memory limit that any of its runs will have.
	Memory int64

	Unconfined bool

	// Packages are the bundles that every run may import.
	Packages []Source
}

func (m *Setup) fields(c *codec) {
	number(c, &m.Memory)
	c.flag(&m.Unconfined)
	list(c, &m.Packages, sourceFields)
}

// Hello says what a worker is. The frame's id is its [Version].
type Hello struct {
	Engine, EngineVersion string
	Missing               []MissingLayer
}

// A MissingLayer is a layer of confinement that is not in force.
type MissingLayer struct{ Layer, Reason string }

func (m *Hello) fields(c *codec) {
	c.text(&m.Engine)
	c.text(&m.EngineVersion)
	list(c, &m.Missing, func(c *codec, missing *MissingLayer) {
		c.text(&missing.Layer)
		c.text(&missing.Reason)
	})
}

// Ready says that a worker can take a run.
type Ready struct {
	// Residue is the resident bytes that the process has gained since it was new.
	Residue int64

	// MinMemory is the least memory limit whose kernel cap would still leave a run its room, given the residue.
	MinMemory int64
}

func (m *Ready) fields(c *codec) {
	number(c, &m.Residue)
	number(c, &m.MinMemory)
}

// A Source is JavaScript or TypeScript with a name.
type Source struct{ Name, Text string }

func sourceFields(c *codec, s *Source) {
	c.text(&s.Name)
	c.text(&s.Text)
}

// Run is a program and what the worker needs to run it. The clocks stay with the pool.
type Run struct {
	Memory, Payload, Console      int64
	Nesting, Calls, CallsInFlight int
	CryptoKeys, RandomBytes       int
	Drain                         time.Duration

	// ReportIdle asks for a [TypeIdle] as soon as the guest waits, because a compute clock is running. Otherwise it
	// comes only if the wait is not over at once.
	ReportIdle bool

	// Spin says that the machine has cores to spare: see [Spinner].
	Spin bool

	// Outbound says that the guest may fetch.
	Outbound bool

	// Retain and Rich are the request's RetainHandles and RichValues.
	Retain, Rich bool

	// Lines asks for [Call.Line].
	Lines bool

	Code string

	// Inputs is a JSON object whose members become variables, or "".
	Inputs string

	// Providers is JSON for the guest: [[provider, [tool, …], [[alias, tool], …]], …].
	Providers string

	Preludes []Source // each named for its provider
	Modules  []Source

	// Session keeps the isolate and the program's top-level names, for a [TypeContinue].
	Session bool

	// Clock is what the guest's steady clock reads by now. Waited is the part of it that its timers do not count.
	Clock, Waited time.Duration

	// Hurries has a timer fire at once when no call is in flight.
	Hurries bool

	// MayMove asks for [TypeBusy]. MoveAtStep, if not zero, is for proofs: so far into the run, the guest says [MustMove].
	MayMove    bool
	MoveAtStep int

	// Seed, if not empty, is 32 bytes from which all of the guest's random numbers follow.
	Seed string

	// Record asks for [TypeTrace]. Borrowed is the [Trace] of the run that this one mends.
	Record   bool
	Borrowed string

	// Replaying says that the run has a past: Trace, and RecordedCalls calls. With ReplayOnly it ends where that does.
	Replaying, ReplayOnly bool
	Trace                 string
	RecordedCalls         int
}

func (m *Run) fields(c *codec) {
	number(c, &m.Memory)
	number(c, &m.Payload)
	number(c, &m.Console)
	number(c, &m.Nesting)
	number(c, &m.Calls)
	number(c, &m.CallsInFlight)
	number(c, &m.CryptoKeys)
	number(c, &m.RandomBytes)
	number(c, &m.Drain)
	c.flag(&m.Spin)
	c.flag(&m.Outbound)
	c.flag(&m.Retain)
	c.flag(&m.Rich)
	c.flag(&m.ReportIdle)
	c.flag(&m.Lines)
	c.text(&m.Code)
	c.text(&m.Inputs)
	c.text(&m.Providers)
	list(c, &m.Preludes, sourceFields)
	list(c, &m.Modules, sourceFields)
	c.flag(&m.Session)
	number(c, &m.Clock)
	number(c, &m.Waited)
	c.flag(&m.Hurries)
	c.flag(&m.MayMove)
	number(c, &m.MoveAtStep)
	c.text(&m.Seed)
	c.flag(&m.Record)
	c.text(&m.Borrowed)
	c.flag(&m.Replaying)
	c.flag(&m.ReplayOnly)
	c.text(&m.Trace)
	number(c, &m.RecordedCalls)
}

// Invoke calls a handle with a JSON array of arguments.
type Invoke struct {
	Handle int
	Args   string
}

func (m *Invoke) fields(c *codec) {
	number(c, &m.Handle)
	c.text(&m.Args)
}

// Call names a tool. The JSON array of its arguments follows it in the frame.
type Call struct {
	Provider, Tool string

	// Line is where the program made the call, or zero.
	Line int
	// Doubts is the JSON of a dispatch.Doubts about the arguments, or "".
	Doubts string
}

func (m *Call) fields(c *codec) {
	c.text(&m.Provider)
	c.text(&m.Tool)
	number(c, &m.Line)
	c.text(&m.Doubts)
}

// Head is all of an HTTP request or response but its body, as JSON that package outbound and the guest agree on.
type Head struct{ JSON string }

func (m *Head) fields(c *codec) { c.text(&m.JSON) }

// Stopped is the [Failure.Kind] by which a worker says where its guest was when the pool stopped it.
const Stopped = "stopped"

// Failure says how a program failed.
type Failure struct {
	Kind, Name, Message string
	Line, Column        int
	Stack               string
}

func (m *Failure) fields(c *codec) {
	c.text(&m.Kind)
	c.text(&m.Name)
	c.text(&m.Message)
	number(c, &m.Line)
	number(c, &m.Column)
	c.text(&m.Stack)
}
