package codemode

import "encoding/json"

// A Handle stands for a function in the answer of a run with [Request.RetainHandles]. Its JSON is
// {"__codemode_handle_v1__": n}, so a Handle can be a field of what [Result.Decode] fills.
type Handle struct {
	// ID counts an execution's handles from 1.
	ID int `json:"__codemode_handle_v1__"`
}

// An Invocation calls a function that a retained execution holds. It is a run like the first, with the same limits,
// tools and outbound mode, in the same isolate. Functions in its answer become handles too.
type Invocation struct {
	// Execution is the [Result.Execution] that the handle came with.
	Execution string

	Handle Handle

	// Args are the positional arguments, as JSON.
	Args []json.RawMessage

	// OnLog is as [Request.OnLog].
	OnLog func(Log)
}
