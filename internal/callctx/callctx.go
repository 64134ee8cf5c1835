// Package callctx has the keys that executors set in a tool's context, and that the root package reads. It stands alone
// because the root package cannot import an executor, and should not export the keys.
package callctx

// Key finds the *codemode.Call in a tool's context.
type Key struct{}

// PlainKey marks the context of a tool that a daemon grants. Its author did not ask for rich values, whatever the
// daemon's caller did.
type PlainKey struct{}
