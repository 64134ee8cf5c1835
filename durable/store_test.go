package durable_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// A flakyStore refuses changes and renewals while it is down.
type flakyStore struct {
	runstore.Store
	down atomic.Bool
}

func (s *flakyStore) Put(ctx context.Context, changes ...runstore.Change) error {
	if s.down.Load() {
		return runstore.Unavailable("it is down")
	}
	return s.Store.Put(ctx, changes...)
}

func (s *flakyStore) Renew(ctx context.Context, leases []runstore.Lease, ttl time.Duration) ([]int64, error) {
	if s.down.Load() {
		return nil, runstore.Unavailable("it is down")
	}
	return s.Store.Renew(ctx, leases, ttl)
}

// takeOver sends a request until its run is free.
func (w *world) takeOver(executor codemode.Executor, request codemode.Request) codemode.Result {
	var result codemode.Result
	var err error
	testbed.Eventually(w, "the run to be free", func() bool {
		result, err = executor.Execute(w.Context(), request)
		return !fault.Is(err, codemode.FaultRunInProgress)
	})
	w.must(err)
	return result
}

func TestAWriteIsNotSentWithoutItsIntent(t *testing.T) {
	durable.ShortenLeases(t, 300*time.Millisecond)
	eachEngine(t, func(w *world) {
		store := &flakyStore{Store: w.store()}
		e := w.executor(durable.Config{Store: store})
		request := w.named("r", `await shop.hang_read(); await shop.add_credit(1).catch(() => "caught")`)
		ended := w.begin(e, request)
		store.down.Store(true)
		close(w.proceed)
		failed := <-ended
		w.wantFault(codemode.FaultStoreUnavailable, "it is down")(failed.result, failed.err)
		w.wantFault(codemode.FaultStoreUnavailable, "")(e.Execute(w.Context(), w.request(`await shop.add_credit(2)`)))
		w.wantSent("hang-read")

		store.down.Store(false)
		w.wantValue(w.takeOver(e, request), "3")
		w.wantSent("hang-read", "hang-read", "add-credit[1]")
	})
}

func TestAnIntentIsOnDiskWhenTheToolRuns(t *testing.T) {
	eachEngine(t, func(w *world) {
		ended := w.begin(w.onDisk(), w.named("r", "await shop.get();\nawait shop.hang(7)"))
		run, err := runstore.Inspect(w.Context(), w.store(), "", "r")
		w.must(err)
		if calls := run.Journal.Calls; len(calls) != 2 || !calls[1].Wrote || calls[1].Line != 2 || string(calls[0].Reply.Body) != "1" || run.Outcome != "running" {
			w.Errorf("the write was sent with this stored: %+v", run)
		}
		close(w.proceed)
		<-ended
	})
}

func TestALeaseIsRenewed(t *testing.T) {
	const ttl = 600 * time.Millisecond
	durable.ShortenLeases(t, ttl)
	w := newWorld(t, pool.QuickJS)
	ended := w.begin(w.onDisk(), w.named("r", `await shop.hang()`))
	time.Sleep(ttl + 100*time.Millisecond)
	store := w.store()
	testbed.Eventually(t, "a renewal", func() bool { // a busy machine may be late with one
		record, err := store.Get(w.Context(), runstore.RunKey("", "r"))
		return err == nil && record.Leased
	})
	close(w.proceed)
	w.wantValue((<-ended).result, "1")
}

func TestAProcessThatLostItsLeaseSendsNothingMore(t *testing.T) {
	durable.ShortenLeases(t, 300*time.Millisecond)
	for tool, sent := range map[string]string{"add_credit": "add-credit", "get": "get"} {
		w := newWorld(t, pool.QuickJS)
		cutOff := &flakyStore{Store: w.store()}
		request := w.named("r", fmt.Sprintf(`await shop.hang().catch(() => {}); await shop.%s()`, tool))
		ended := w.begin(w.executor(durable.Config{Store: cutOff}), request)
		cutOff.down.Store(true)
		w.wantValue(w.takeOver(w.onDisk(), request), "2")

		cutOff.down.Store(false)
		close(w.proceed)
		first := <-ended
		w.wantSent("hang", sent)
		w.wantFault(codemode.FaultRunInProgress, "lost its lease")(first.result, first.err)
	}
}

func TestAnAnswerThatCannotBeStoredIsNotGiven(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.executor(durable.Config{MaxSize: 64 << 10})
	w.wantFault(codemode.FaultStoreFull, "64 KiB")(e.Execute(w.Context(), w.named("r", `await shop.add_credit(); "x".repeat(1e5)`)))
	w.wantFault(codemode.FaultStoreFull, "")(e.Execute(w.Context(), w.named("s", `await shop.page(); await shop.add_credit()`)))
	w.wantSent("add-credit", "page")
}

func (w *world) sql(statement string, args ...any) {
	db, err := sql.Open("sqlite", w.path)
	w.must(err)
	defer db.Close()
	_, err = db.Exec(statement, args...)
	w.must(err)
}

func TestADamagedJournalIsRefusedAndLeftAsItIs(t *testing.T) {
	for cause, statement := range map[string]string{
		"checksum":    `UPDATE codemode_chunks SET data = substr(data, 2) WHERE number = 0`,
		"should have": `DELETE FROM codemode_chunks WHERE number = (SELECT max(number) FROM codemode_chunks)`,
		"record of":   `UPDATE codemode_records SET data = substr(data, 2)`,
	} {
		w := newWorld(t, pool.QuickJS)
		e := w.onDisk()
		w.wantPending(w.execute(e, w.named("r", `await shop.add_credit(); await shop.refund()`)), 1)
		w.sql(statement)
		before, _ := os.ReadFile(w.path + "-wal")
		w.wantFault(codemode.FaultStoreDamaged, cause)(e.Resume(w.Context(), w.named("r", ""), approve(1)))
		w.wantFault(codemode.FaultStoreDamaged, cause)(e.Execute(w.Context(), w.mending("r", "1")))
		if after, _ := os.ReadFile(w.path + "-wal"); len(before) == 0 || !bytes.Equal(before, after) {
			t.Errorf("%s: the store was written to", cause)
		}
		w.wantSent("add-credit")
	}
}

func TestAMismatchCallsNoTool(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.onDisk()
		w.wantPending(w.execute(e, w.named("r", `await shop.add_credit(100); await shop.refund()`)), 1)

		// It is as if the program depended on something that the journal lacks.
		run, err := runstore.GetRun(w.Context(), e.Store(), runstore.RunKey("", "r"))
		w.must(err)
		entries, _, err := run.Journal(w.Context(), e.Store())
		w.must(err)
		if entries[0].Kind != journal.KindStart {
			w.Fatalf("the journal begins with %+v", entries[0])
		}
		entries[0].Program.Code = strings.Replace(entries[0].Program.Code, "100", "101", 1)
		chunks := runstore.EncodeChunks(&runstore.Record{Key: run.Key}, entries)
		w.must(e.Store().Put(w.Context(), runstore.Change{Record: &run.Record, Clear: true, Append: chunks}))

		for range 2 {
			w.wantError(w.resume(e, "r", approve(1)), codemode.KindMismatch, "")
		}
		w.wantSent("add-credit[100]")
	})
}

func TestAJournalHasALimit(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.executor(durable.Config{Store: w.store(), MaxJournal: 256 << 10})
		failed := w.execute(e, w.request(`await shop.add_credit(); for (;;) await shop.page().catch(() => {})`))
		w.wantError(failed, codemode.KindPayload, "journal")
		w.wantValue(w.execute(e, w.mending(failed.RunID, `await shop.add_credit()`)), "1")
	})
}

func TestWithoutAStoreALargeJournalIsDropped(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.executor(durable.Config{MaxSize: 1 << 20})
		const read = `for (let i = 0; i < 8; i++) await shop.page();`
		w.wantValue(w.execute(e, w.request(read+`await shop.add_credit()`)), "9")
		w.wantError(w.execute(e, w.request(read+`await shop.refund().catch(() => {})`)), codemode.KindPayload, "cannot pause")
		failed := w.execute(e, w.request(read+`await shop.add_credit(); null.x`))
		if failed.RunID != "" || !strings.Contains(warnings(failed), "cannot be mended") {
			w.Errorf("got %+v", failed)
		}
		w.wantPending(w.execute(e, w.request(`await shop.page(); await shop.refund()`)), 1) // the room is free again
	})
}

func TestWhatIsKeptWithoutAStore(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.executor(durable.Config{})
	for _, code := range []string{"1", "await shop.add_credit()", "await shop.get(); null.x"} {
		result := w.execute(e, w.request(code))
		if size, _ := e.Store().Size(w.Context()); result.RunID != "" || size != 0 {
			t.Errorf("%s is kept as %q, in %d bytes", code, result.RunID, size)
		}
	}
}

func TestFullMemoryDropsFailedRunsAndNoPausedOne(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e := w.executor(durable.Config{MaxSize: 450 << 10})
	failed := w.execute(e, w.request(`await shop.page(); await shop.add_credit(); null.x`))
	pause := w.request(`await shop.page(); await shop.refund(); "done"`)
	var paused []string
	for range 4 {
		paused = append(paused, w.execute(e, pause).RunID)
	}
	w.wantFault(codemode.FaultStoreFull, "")(e.Execute(w.Context(), pause))
	w.wantFault(codemode.FaultUnknownRun, "")(e.Execute(w.Context(), w.mending(failed.RunID, "1")))
	for _, id := range paused {
		w.wantValue(w.resume(e, id, approve(1)), `"done"`)
	}
}

func TestCloseLeavesARunResumable(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	e, request := w.onDisk(), w.request(`[await shop.add_credit(), await shop.hang_read()]`)
	ended := w.begin(e, request)
	w.must(e.Close())
	closed := <-ended
	w.wantFault(codemode.FaultClosed, "")(closed.result, closed.err)
	w.wantFault(codemode.FaultClosed, "")(e.Execute(w.Context(), request))
	close(w.proceed)
	w.wantValue(w.resume(w.onDisk(), closed.result.RunID), "[1,3]")
}

func TestNewNeedsAPool(t *testing.T) {
	w := newWorld(t, pool.QuickJS)
	if _, err := durable.New(w.executor(durable.Config{}), durable.Config{}); !fault.Is(err, codemode.FaultInvalidRequest) {
		t.Errorf("got %v", err)
	}
}
