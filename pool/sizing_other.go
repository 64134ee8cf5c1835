//go:build !linux

package pool

// processesThatFit has no limits to read here. A thousand is within what these systems allow by default.
func processesThatFit(Engine) int { return 1000 }
