package testbed

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
)

// Patience is how long a test waits for what should come at once.
const Patience = 30 * time.Second

// Await returns the next value, and fails the test if none comes.
func Await[T any](tb testing.TB, what string, from chan T) T {
	tb.Helper()
	select {
	case got := <-from:
		return got
	case <-time.After(Patience):
		tb.Fatalf("waited in vain for %s", what)
		panic("unreachable")
	}
}

// WantValue fails the test unless the run answered with that JSON.
func WantValue(tb testing.TB, result codemode.Result, want string) {
	tb.Helper()
	if result.Error != nil || !SameJSON(result.Value, []byte(want)) {
		tb.Errorf("got %s, want %.500s", Show(result), want)
	}
}

// WantError fails the test unless the run ended with that kind of error, whose message holds text.
func WantError(tb testing.TB, result codemode.Result, kind codemode.Kind, text string) {
	tb.Helper()
	if result.Error == nil || result.Error.Kind != kind || !strings.Contains(result.Error.Message, text) || result.Value != nil {
		tb.Errorf("got %s, want %s with %q", Show(result), kind, text)
	}
}

// WantFault ends the test unless err is that fault, whose message holds text.
func WantFault(tb testing.TB, err error, code codemode.FaultCode, text string) codemode.Fault {
	tb.Helper()
	fault, ok := errors.AsType[*codemode.Fault](err)
	if !ok || fault.Code != code || !strings.Contains(fault.Message, text) {
		tb.Fatalf("got %v, want %s with %q", err, code, text)
	}
	return *fault
}
