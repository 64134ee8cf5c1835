// Package dispatch holds what every Executor does with a request: check it, settle its limits, and serve its calls.
package dispatch

import (
	"cmp"
	"fmt"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/size"
)

// The range of each limit that the engines and the wire can honour.
const (
	minMemory  = 8 << 20
	maxMemory  = 64 << 30
	maxPayload = 512 << 20
	maxNesting = 2000
	maxCalls   = 1 << 30
)

// The defaults of a pool's settings, which a daemon and the command's flags need too.
const (
	DefaultIdleTimeout   = time.Minute
	DefaultMaxDepth      = 4
	DefaultRetireAfter   = 10000
	DefaultRetireMemory  = 64 << 20
	DefaultQueueSize     = 1024
	DefaultQueueTimeout  = 30 * time.Second
	DefaultRetainTimeout = time.Minute
)

// Limits fills the zero fields of limits from defaults, and checks the outcome. ComputeTimeout stays zero if neither
// sets it.
func Limits(limits, defaults codemode.Limits) (codemode.Limits, error) {
	l := limits
	err := cmp.Or(
		settle("timeout", &l.Timeout, defaults.Timeout),
		settle("compute timeout", &l.ComputeTimeout, defaults.ComputeTimeout),
		settle("grace", &l.Grace, defaults.Grace),
		settle("drain", &l.Drain, defaults.Drain),
		settle("memory", &l.Memory, defaults.Memory),
		settle("payload", &l.Payload, defaults.Payload),
		settle("console", &l.Console, defaults.Console),
		settle("nesting", &l.Nesting, defaults.Nesting),
		settle("calls", &l.Calls, defaults.Calls),
		settle("calls in flight", &l.CallsInFlight, defaults.CallsInFlight),
		settle("crypto keys", &l.CryptoKeys, defaults.CryptoKeys),
		settle("random bytes", &l.RandomBytes, defaults.RandomBytes),
	)
	switch {
	case err != nil:
	case l.Memory < minMemory || l.Memory > maxMemory:
		err = Invalid("the memory limit must be from %s to %s, not %s", size.Format(minMemory), size.Format(maxMemory), size.Format(l.Memory))
	case l.Payload > maxPayload || l.Console > maxPayload:
		err = Invalid("the payload and console limits must be at most %s", size.Format(maxPayload))
	case l.Nesting > maxNesting:
		err = Invalid("the nesting limit must be at most %d, not %d", maxNesting, l.Nesting)
	case l.Calls > maxCalls || l.CallsInFlight > maxCalls:
		err = Invalid("the limits on calls must be at most %d", maxCalls)
	}
	return l, err
}

func settle[N ~int | ~int64](name string, limit *N, fallback N) error {
	if *limit = cmp.Or(*limit, fallback); *limit < 0 {
		return Invalid("the %s limit is negative: %v", name, *limit)
	}
	return nil
}

// Invalid returns an INVALID_REQUEST.
func Invalid(format string, args ...any) *codemode.Fault {
	return Fault(codemode.FaultInvalidRequest, format, args...)
}

// Fault returns a fault that is retryable if its code is.
func Fault(code codemode.FaultCode, format string, args ...any) *codemode.Fault {
	retryable := code == codemode.FaultWorkerCrashed || code == codemode.FaultQueueOverflow || code == codemode.FaultUnavailable ||
		code == codemode.FaultRunInProgress
	return &codemode.Fault{Code: code, Message: fmt.Sprintf(format, args...), Retryable: retryable}
}
