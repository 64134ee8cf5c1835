package codemode

// A FaultCode says what went wrong with the executor. Later releases may add codes.
type FaultCode string

// The codes of faults.
const (
	FaultWorkerCrashed    FaultCode = "WORKER_CRASHED"    // the run's worker died, or broke the protocol
	FaultQueueOverflow    FaultCode = "QUEUE_OVERFLOW"    // too many callers wait, or this one waited too long
	FaultUnavailable      FaultCode = "UNAVAILABLE"       // no worker could be started or reached
	FaultInvalidRequest   FaultCode = "INVALID_REQUEST"   // the request is wrong, and will be wrong again
	FaultUnknownExecution FaultCode = "UNKNOWN_EXECUTION" // the execution named is not retained
	FaultClosed           FaultCode = "CLOSED"            // the executor was closed
	FaultUnknownRun       FaultCode = "UNKNOWN_RUN"       // the run named is not kept, has expired, or is another identity's
	FaultRunInProgress    FaultCode = "RUN_IN_PROGRESS"   // another caller or process has the run named
	FaultSessionExpired   FaultCode = "SESSION_EXPIRED"   // the session named has expired, and what it held is gone
	FaultStoreUnavailable FaultCode = "STORE_UNAVAILABLE" // the store of runs is locked, or cannot be reached
	FaultStoreFull        FaultCode = "STORE_FULL"        // the store of runs has no room
	FaultStoreDamaged     FaultCode = "STORE_DAMAGED"     // the store or a journal is damaged, or is from a newer release
)

// A Fault is the executor's own trouble, as opposed to the program's.
type Fault struct {
	Code    FaultCode `json:"code"`
	Message string    `json:"message"`

	// Retryable says whether the same request might succeed later.
	Retryable bool `json:"retryable"`

	// CallsDispatched counts the tool calls and fetches that the run had made. Unless it is zero, a retry could
	// repeat an effect.
	CallsDispatched int `json:"callsDispatched"`

	// RunID is the id under which a [Resumer] keeps the run, if it does. Resuming that repeats no write.
	RunID string `json:"runId,omitempty"`
}

func (f *Fault) Error() string { return string(f.Code) + ": " + f.Message }
