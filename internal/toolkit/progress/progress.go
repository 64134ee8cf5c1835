// Package progress carries a tool call's progress from its provider to whoever serves the run, through the context.
package progress

import "context"

// A Note says how far one call has got. Total is zero if it is not known.
type Note struct {
	Progress, Total float64
	Message         string
}

type key struct{}

// With returns a context whose calls report their progress. follow is called once for each call, and returns what
// takes that call's notes. Neither function may block.
func With(ctx context.Context, follow func() func(Note)) context.Context {
	return context.WithValue(ctx, key{}, follow)
}

// Follow returns what takes the notes of one call, or nil if nobody wants them.
func Follow(ctx context.Context) func(Note) {
	follow, ok := ctx.Value(key{}).(func() func(Note))
	if !ok {
		return nil
	}
	return follow()
}
