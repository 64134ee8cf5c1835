package dispatch

import (
	"fmt"
	"slices"

	"github.com/codemode/codemode"
)

var retryable = []codemode.FaultCode{
	codemode.FaultWorkerCrashed, codemode.FaultQueueOverflow, codemode.FaultUnavailable, codemode.FaultRunInProgress,
}

// Fault returns a fault that is retryable if its code is.
func Fault(code codemode.FaultCode, format string, args ...any) *codemode.Fault {
	return &codemode.Fault{Code: code, Message: fmt.Sprintf(format, args...), Retryable: slices.Contains(retryable, code)}
}

// Invalid returns an INVALID_REQUEST.
func Invalid(format string, args ...any) *codemode.Fault {
	return Fault(codemode.FaultInvalidRequest, format, args...)
}
