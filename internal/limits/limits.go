// Package limits has the table of a run's limits, from which their flags, keys and messages are made, and the defaults
// of a pool.
package limits

import (
	"cmp"
	"strconv"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/size"
)

// A Limit is one field of [codemode.Limits], with all that the protocol, the command and the messages call it.
type Limit struct {
	Name string // in a message
	Key  string // in the protocol and in a journal
	Flag string
	Help string

	// Min and Max are the range that the engines and the worker's protocol can honour. A zero Max means any.
	Min, Max int64

	// Field returns a *time.Duration, an *int64 of bytes, or an *int that counts.
	Field func(*set) any
}

type set = codemode.Limits

// All is the table of limits. A new limit needs a field, a default and a row here.
var All = [...]Limit{
	{Name: "timeout", Key: "timeoutMs", Flag: "timeout", Field: func(l *set) any { return &l.Timeout },
		Help: "wall clock of a run, waits for tools included"},
	{Name: "compute timeout", Key: "computeTimeoutMs", Flag: "compute-timeout", Field: func(l *set) any { return &l.ComputeTimeout },
		Help: "the same clock, stopped while the program only waits for tools (default: the timeout)"},
	{Name: "memory", Key: "memoryBytes", Flag: "memory", Min: 8 << 20, Max: 64 << 30, Field: func(l *set) any { return &l.Memory },
		Help: "heap and buffers together"},
	{Name: "payload", Key: "payloadBytes", Flag: "max-payload", Max: 512 << 20, Field: func(l *set) any { return &l.Payload },
		Help: "the source, the answer, and each call and reply"},
	{Name: "console", Key: "consoleBytes", Flag: "max-console", Max: 512 << 20, Field: func(l *set) any { return &l.Console },
		Help: "all console output; the rest is cut"},
	{Name: "nesting", Key: "nesting", Flag: "max-nesting", Max: 2000, Field: func(l *set) any { return &l.Nesting },
		Help: "depth of source and of values"},
	{Name: "calls", Key: "calls", Flag: "max-calls", Max: 1 << 30, Field: func(l *set) any { return &l.Calls },
		Help: "tool calls and fetches in a run"},
	{Name: "calls in flight", Key: "callsInFlight", Flag: "max-calls-in-flight", Max: 1 << 30, Field: func(l *set) any { return &l.CallsInFlight },
		Help: "those that run at once; the rest wait"},
	{Name: "crypto keys", Key: "cryptoKeys", Flag: "max-crypto-keys", Field: func(l *set) any { return &l.CryptoKeys },
		Help: "keys made or imported in a run"},
	{Name: "random bytes", Key: "randomBytes", Flag: "max-random-bytes", Field: func(l *set) any { return &l.RandomBytes },
		Help: "random bytes in one call"},
	{Name: "drain", Key: "drainMs", Flag: "drain", Field: func(l *set) any { return &l.Drain },
		Help: "time for calls still in flight when the program has its value"},
	{Name: "grace", Key: "graceMs", Flag: "grace", Field: func(l *set) any { return &l.Grace },
		Help: "time for a worker to stop before it is killed"},
}

// Get returns the limit's value, a time in nanoseconds.
func (l *Limit) Get(from *set) int64 {
	switch field := l.Field(from).(type) {
	case *time.Duration:
		return int64(*field)
	case *int64:
		return *field
	default:
		return int64(*field.(*int))
	}
}

// Set sets what Get returns.
func (l *Limit) Set(in *set, value int64) {
	switch field := l.Field(in).(type) {
	case *time.Duration:
		*field = time.Duration(value)
	case *int64:
		*field = value
	default:
		*field.(*int) = int(value)
	}
}

func (l *Limit) format(value int64) string {
	switch l.Field(&set{}).(type) {
	case *time.Duration:
		return time.Duration(value).String()
	case *int64:
		if value >= 0 {
			return size.Format(value)
		}
	}
	return strconv.FormatInt(value, 10)
}

// Settle fills the zero fields of asked from defaults, and checks the outcome. ComputeTimeout stays zero if neither
// sets it.
func Settle(asked, defaults codemode.Limits) (codemode.Limits, error) {
	for i := range All {
		l := &All[i]
		value := cmp.Or(l.Get(&asked), l.Get(&defaults))
		l.Set(&asked, value)
		tooLarge := l.Max > 0 && value > l.Max
		switch {
		case value < 0:
			return asked, fault.Invalid("the %s limit is negative: %s", l.Name, l.format(value))
		case l.Min > 0 && (value < l.Min || tooLarge):
			return asked, fault.Invalid("the %s limit must be from %s to %s, not %s", l.Name, l.format(l.Min), l.format(l.Max), l.format(value))
		case tooLarge:
			return asked, fault.Invalid("the %s limit must be at most %s, not %s", l.Name, l.format(l.Max), l.format(value))
		}
	}
	return asked, nil
}

// CheckCeilings refuses limits that are over a daemon's.
func CheckCeilings(asked, ceilings codemode.Limits) error {
	for i := range All {
		l := &All[i]
		if value, ceiling := l.Get(&asked), l.Get(&ceilings); value > ceiling {
			return fault.Invalid("the %s limit may be at most %s on this daemon, not %s", l.Name, l.format(ceiling), l.format(value))
		}
	}
	return nil
}
