package postgres_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/runstore/storetest"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/store/postgres"
)

func open(t *testing.T, url string) runstore.Store {
	t.Helper()
	store, err := postgres.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store.(runstore.Store)
}

func TestOnAServer(t *testing.T) {
	server := storetest.StartPostgres(t)

	t.Run("contract", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) func() runstore.Store {
			url := server.NewURL()
			return func() runstore.Store { return open(t, url) }
		})
	})

	t.Run("many may create it at once", func(t *testing.T) {
		url := server.NewURL()
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				store, err := postgres.Open(t.Context(), url)
				if err != nil {
					t.Error(err)
					return
				}
				_ = store.Close()
			})
		}
		group.Wait()
	})

	t.Run("a newer store is refused", func(t *testing.T) {
		url := server.NewURL()
		open(t, url)
		if err := server.Exec(url, "UPDATE codemode_format SET version = 99"); err != nil {
			t.Fatal(err)
		}
		_, err := postgres.Open(t.Context(), url)
		if !fault.Is(err, codemode.FaultStoreDamaged) || !strings.Contains(err.Error(), "newer release") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("what was acknowledged outlives a crash", func(t *testing.T) {
		url := server.NewURL()
		store := open(t, url+"&synchronous_commit=off")
		record := &runstore.Record{Key: runstore.RunKey("", "a")}
		if err := store.Put(t.Context(), runstore.Change{Record: record}); err != nil {
			t.Fatal(err)
		}
		server.Stop()
		if err := store.Put(t.Context(), runstore.Change{Record: record}); !fault.Is(err, codemode.FaultStoreUnavailable) {
			t.Errorf("without a server: %v", err)
		}
		_, err := postgres.Open(t.Context(), strings.Replace(url, "codemode@", "codemode:secret@", 1))
		if !fault.Is(err, codemode.FaultStoreUnavailable) || strings.Contains(err.Error(), "secret") {
			t.Errorf("opening without a server: %v", err)
		}
		server.Start()
		testbed.Eventually(t, "the store to work again", func() bool {
			return store.Put(t.Context(), runstore.Change{Record: record}) == nil
		})
	})
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	_, err := postgres.Open(t.Context(), "postgres://user:se/cret%zz@127.0.0.1:port/db")
	if !fault.Is(err, codemode.FaultInvalidRequest) || strings.Contains(err.Error(), "cret") {
		t.Errorf("got %v", err)
	}
}

func TestItFollowsThePrimary(t *testing.T) {
	// Two servers stand for a pair, of which the one that is named first takes no writes for now.
	first, second := storetest.StartPostgres(t), storetest.StartPostgres(t)
	urls := []string{first.NewURL(), second.NewURL()}
	var hosts []string
	for _, text := range urls {
		open(t, text)
		config, _ := pgconn.ParseConfig(text)
		hosts = append(hosts, fmt.Sprintf("%s:%d", config.Host, config.Port))
	}
	setReadOnly := func(on *storetest.Postgres, url string, readOnly bool) {
		change := fmt.Sprint("ALTER SYSTEM SET default_transaction_read_only = ", readOnly)
		if err := errors.Join(on.Exec(url, change), on.Exec(url, "SELECT pg_reload_conf()")); err != nil {
			t.Fatal(err)
		}
		time.Sleep(200 * time.Millisecond)
	}
	setReadOnly(first, urls[0], true)
	store := open(t, strings.Replace(urls[0], hosts[0], strings.Join(hosts, ","), 1))
	put := func() bool {
		return store.Put(t.Context(), runstore.Change{Record: &runstore.Record{Key: runstore.RunKey("", rand.Text())}}) == nil
	}
	if !put() {
		t.Fatal("it did not find the primary")
	}
	setReadOnly(second, urls[1], true)
	setReadOnly(first, urls[0], false)
	testbed.Eventually(t, "it to find the new primary", put)
}
