//go:build !linux || race

package confine

import (
	"errors"
	"runtime/metrics"
)

func probeCap() error { return errors.New("only on Linux, and not under the race detector") }

// A gauge measures the memory that Go holds, and limits nothing. That goes for Linux too under the race detector,
// whose shadow memory is several times what it watches.
type gauge struct{}

func (gauge) open() error { return nil }

func (gauge) usage() usage {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return usage{resident: int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())}
}

func (gauge) limit(int64, bool) error { return nil }

func (gauge) counted(usage) int64 { return 0 }
