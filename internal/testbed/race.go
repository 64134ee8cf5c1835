//go:build race

package testbed

// Race says whether the race detector is on.
const Race = true
