// Package callctx has the key under which a tool's context has its call, for the root package to read. It stands alone
// because the root package cannot import an executor, and should not export it.
package callctx

// Key finds the *codemode.Call in a tool's context.
type Key struct{}
