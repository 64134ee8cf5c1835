//go:build linux && nightly

package durable

import (
	"flag"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/runstore/storetest"
)

var kills = flag.Int("kills", 240, "how often a daemon on Postgres is killed")

func TestKillsOnPostgres(t *testing.T) {
	postgres := storetest.StartPostgres(t)
	s := newSiege(t, postgres.NewURL())
	s.run(func() {
		for i := range *kills {
			s.killOne()
			switch i % 40 {
			case 5:
				postgres.Stop()
				time.Sleep(rand.N(3 * time.Second))
				postgres.Start()
			case 10: // for longer than a lease, and perhaps inside a transaction
				frozen := s.servers[rand.N(len(s.servers))].process.Process
				must(t, frozen.Signal(syscall.SIGSTOP))
				time.Sleep(13 * time.Second)
				must(t, frozen.Signal(syscall.SIGCONT))
			}
		}
	})
}
