// Package capacity decides how much a pool takes on: which run begins next, and how much memory all of them may hold.
package capacity

// Shared is the part of a pool that a daemon around it works with too.
type Shared struct {
	Queue *Queue
}

// Of returns that of a *pool.Pool. Package pool sets it, so as not to export these types.
var Of func(pool any) Shared
