package plans

import (
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/runstore/storetest"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/postgres"
)

func TestATotalHoldsAcrossProcessesForEachIdentity(t *testing.T) {
	const rules = `[{"tool": "refund", "total": "cents", "max": 100, "per": "24h", "else": "deny"}]`
	for name, open := range map[string]func(*testing.T) func() durable.Store{
		"sqlite": func(t *testing.T) func() durable.Store {
			path := filepath.Join(t.TempDir(), "runs.db")
			return func() durable.Store { return openStore(t, path) }
		},
		"postgres": func(t *testing.T) func() durable.Store {
			url := storetest.StartPostgres(t).NewURL()
			return func() durable.Store {
				store, err := postgres.Open(t.Context(), url)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = store.Close() })
				return store
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := open(t)
			shops := []*shop{newShop(t, pool.QuickJS, store(), rules), newShop(t, pool.QuickJS, store(), rules)}
			shops[0].fails = func() error { return &codemode.ToolError{Message: "refused, so it does not count"} }
			shops[0].execute(`await shop.refund({ cents: 100 })`)
			shops[0].fails = nil
			var running sync.WaitGroup
			for _, s := range slices.Repeat(shops, 3) {
				running.Go(func() {
					s.execute(`await Promise.allSettled([-50, 10, 10, 10].map((cents) => shop.refund({ cents })))`)
				})
			}
			running.Wait()
			if made := len(shops[0].ledger) + len(shops[1].ledger); made != 10 {
				t.Errorf("%d refunds were made", made)
			}

			restarted := newShop(t, pool.QuickJS, store(), rules)
			testbed.WantError(t, restarted.execute(`await shop.refund({ cents: 0.01 })`), codemode.KindThrow, "is at most 100 per 24h")
			restarted.request.Code = `await shop.refund({ cents: 100 })`
			_, _ = restarted.Execute(codemode.WithIdentity(t.Context(), "bob"), restarted.request)
			restarted.wantWritten("refund{cents:100}")
		})
	}
}
