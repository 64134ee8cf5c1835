package durable

import (
	"testing"
	"time"
)

// ShortenLeases holds for the executors that a test makes from now on.
func ShortenLeases(t *testing.T, ttl time.Duration) {
	usual := leaseTTL
	leaseTTL = ttl
	t.Cleanup(func() { leaseTTL = usual })
}
