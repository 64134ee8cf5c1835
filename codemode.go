// Package codemode is the vocabulary for running JavaScript that a language model wrote: a [Request] holds a program
// and the tools it may call, an [Executor] runs it, and a [Result] says how it ended.
//
// Package [github.com/codemode/codemode/pool] has the local Executor.
package codemode

import (
	"context"
	"encoding/json"
)

// An Executor runs programs. Its methods may be called from many goroutines at once.
type Executor interface {
	// Execute runs one program in a fresh isolate and returns once it has ended.
	//
	// A program's own failure is not an error here: it is in Result.Error, for the model to read. The error is a
	// *Fault when the executor could not do its job, or ctx's error when ctx ended the run. Even then the Result
	// holds the logs written so far.
	Execute(ctx context.Context, request Request) (Result, error)

	// Invoke calls a function that a retained execution holds, and returns as Execute does. An execution's invocations
	// run one at a time. One that throws leaves it as it is; one that times out, fills the memory or is cancelled ends
	// it. If it is not retained, the error is the fault [FaultUnknownExecution].
	Invoke(ctx context.Context, invocation Invocation) (Result, error)

	// Release ends a retained execution, and any invocation of it that is in progress.
	Release(ctx context.Context, execution string) error

	// Close ends the runs in progress with the fault [FaultClosed] and frees what the executor holds.
	Close() error
}

// A Request is a program and all that it is granted. Only Code is needed.
type Request struct {
	// Code is JavaScript or TypeScript as a model writes it.
	Code string

	// Providers are the names in the program's scope through which it calls tools.
	Providers []Provider

	// Dispatch, if not nil, serves every tool call in place of the tools' own functions. It gets each provider and
	// tool name as the guest chose it, declared or not, so it must check authority itself. What [Tool.Call] says of
	// concurrency, replies and errors holds for it too.
	Dispatch func(ctx context.Context, call Call) (json.RawMessage, error)

	// Stages see each tool call before its arguments are checked, the first outermost.
	Stages []Stage

	// Inputs are variables of the program, by name. Each name is an identifier that no provider has, and each value
	// is JSON. They count as source against the payload limit.
	Inputs map[string]json.RawMessage

	// Modules maps the specifiers that the program may import or require to their source.
	Modules map[string]string

	// Outbound says what the guest's fetch does. By default it rejects.
	Outbound Outbound

	// Files gives the program codemode.save and codemode.load, unless a provider of the caller's has that name.
	Files Files

	// RetainHandles turns each function in the answer into a [Handle]. If there are any, the isolate stays, and with
	// it a worker, until it is released or has idled too long.
	RetainHandles bool

	// RichValues tags the types that JSON lacks, such as Date, Map and undefined, in arguments, replies and answers
	// alike, so that a JavaScript caller gets them as themselves. docs/programs.md has the format.
	RichValues bool

	// RecordCalls asks for [Result.Calls].
	RecordCalls bool

	// RunID, if not empty, names the run. Sending the same request again then goes on with that run, or returns its
	// result again. RunID, Session and RetryOf need a [Resumer].
	RunID string

	// Session, if not empty, keeps the program's top-level names for the next run of that session, as a REPL does.
	Session string

	// RetryOf, if not empty, is the id of a failed run that Code mends. A write that completed there, with the same
	// tool and arguments, is answered from the record and not made again.
	// One that looks like such a write but for some argument ends the run with [KindRepeat], and is not sent.
	RetryOf string

	// StopRepeats is for a model that may forget RetryOf, and a caller that may send a request twice. After a run of the
	// same [Conversation] that wrote and did not finish, this one ends with [KindRepeat] before it calls any of the same
	// writing tools. The same request again is the same run, until its answer has been delivered. It needs a [Resumer].
	StopRepeats bool

	// RepeatWrites, if not empty, is the id of an unfinished run that is not to stop this one. Nothing of it is reused,
	// and it cannot go on.
	RepeatWrites string

	// Plan rehearses the rest of the run at each pause, for [Result.Plan]. A rehearsal sends only read-only calls. It needs a
	// [Resumer].
	Plan bool

	// Limits bound this run. A zero field takes the executor's setting.
	Limits Limits

	// OnLog, if not nil, gets each log as it is written, in order, on the goroutine that called Execute. A slow
	// OnLog delays Execute's return, but not the guest, its deadline or its cancellation.
	OnLog func(Log)
}
