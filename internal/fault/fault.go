// Package fault makes and recognizes the errors that are an executor's own, as opposed to a program's.
package fault

import (
	"errors"
	"fmt"
	"slices"

	"github.com/codemode/codemode"
)

var retryable = []codemode.FaultCode{
	codemode.FaultWorkerCrashed, codemode.FaultQueueOverflow, codemode.FaultUnavailable, codemode.FaultRunInProgress,
	codemode.FaultStoreUnavailable, codemode.FaultStoreFull,
}

// New returns a fault that is retryable if its code is.
func New(code codemode.FaultCode, format string, args ...any) *codemode.Fault {
	return &codemode.Fault{Code: code, Message: fmt.Sprintf(format, args...), Retryable: slices.Contains(retryable, code)}
}

// Invalid returns an INVALID_REQUEST.
func Invalid(format string, args ...any) *codemode.Fault {
	return New(codemode.FaultInvalidRequest, format, args...)
}

// Is reports whether an error is a fault with one of those codes.
func Is(err error, codes ...codemode.FaultCode) bool {
	found, ok := errors.AsType[*codemode.Fault](err)
	return ok && slices.Contains(codes, found.Code)
}
