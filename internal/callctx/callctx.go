// Package callctx has the context key that package dispatch sets and codemode.CallFrom reads. It stands alone because
// the root package cannot import dispatch, and should not export the key.
package callctx

// Key finds the *codemode.Call in a tool's context.
type Key struct{}
