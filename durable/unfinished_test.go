package durable_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// slowCredits makes each call take longer than the drain.
func slowCredits(request codemode.Request) codemode.Request {
	request.Limits.Drain = 20 * time.Millisecond
	request.Providers[0].OrderWrites = true
	for i := range request.Providers[0].Tools {
		tool := &request.Providers[0].Tools[i]
		serve := tool.Call
		tool.Call = func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
			time.Sleep(3 * request.Limits.Drain)
			return serve(ctx, args)
		}
	}
	return request
}

func TestARunWaitsForWritesThatItDidNotAwait(t *testing.T) {
	const program = `[1, 2, 3, 4, 5].forEach((id) => shop.add_credit(id)); return "credited 5"`
	for name, change := range map[string]func(*codemode.Request){
		"all at once":           func(*codemode.Request) {},
		"queued in the isolate": func(r *codemode.Request) { r.Limits.CallsInFlight = 1 },
		"in a session":          func(r *codemode.Request) { r.Session = "s" },
		"with handles":          func(r *codemode.Request) { r.RetainHandles = true },
		"beside a read":         func(r *codemode.Request) { r.Code = "shop.hang_read();" + r.Code },
		"one after another": func(r *codemode.Request) {
			r.Code = `(async () => { for (const id of [1, 2, 3, 4, 5]) await shop.add_credit(id) })(); return "credited 5"`
			r.Limits.Drain = time.Second
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, func(w *world) {
				request := slowCredits(w.request(program))
				change(&request)
				w.wantValue(w.execute(w.executor(durable.Config{}), request), `"credited 5"`)
				if sent := strings.Join(w.sent(), " "); strings.Count(sent, "add-credit") != 5 {
					w.Errorf("the shop got %s", sent)
				}
			})
		})
	}
}

func TestARunThatCannotWaitForItsWritesFailsAndCanBeMended(t *testing.T) {
	eachEngine(t, func(w *world) {
		e := w.executor(durable.Config{})
		request := w.request(`shop.add_credit(1); shop.hang().catch(() => {}); shop.add_credit(2); return "done"`)
		request.Providers[0].OrderWrites = true
		request.Limits = codemode.Limits{Timeout: time.Second, Drain: 20 * time.Millisecond}
		failed := w.execute(e, request)
		w.wantError(failed, codemode.KindTimeout, "writes unfinished")

		w.wantValue(w.execute(e, w.mending(failed.RunID, request.Code)), `"done"`)
		w.wantSent("add-credit[1]", "hang", "add-credit[2]")
	})
}

func TestAWriteOutlivesItsWorker(t *testing.T) {
	eachEngine(t, func(w *world) {
		workers := testbed.New(w, pool.Config{Engine: w.engine, Limits: codemode.Limits{Drain: testbed.Patience}})
		e, err := durable.New(workers, durable.Config{Store: w.store()})
		w.must(err)
		w.Cleanup(func() { _ = e.Close() })
		request := w.named("r", `try { return await shop.hang() } catch (error) { return error.outcome }`)
		ended := w.begin(e, request)
		for _, worker := range workers.Stats().Workers {
			if process, err := os.FindProcess(worker.PID); err == nil {
				_ = process.Kill()
			}
		}
		time.Sleep(100 * time.Millisecond) // for the pool to notice
		close(w.proceed)
		<-ended

		w.wantValue(w.takeOver(e, request), "1")
		w.wantSent("hang")
	})
}

func TestAReplyOutlivesAnOutageOfTheStore(t *testing.T) {
	eachEngine(t, func(w *world) {
		store := &flakyStore{Store: w.store()}
		e := w.executor(durable.Config{Store: store})
		request := w.named("r", `[await shop.hang().catch((e) => e.outcome), await shop.add_credit().catch((e) => e.outcome)]`)
		ended := w.begin(e, request)
		store.down.Store(true)
		close(w.proceed)
		time.AfterFunc(500*time.Millisecond, func() { store.down.Store(false) })
		<-ended

		testbed.Eventually(w, "the store", func() bool { return !store.down.Load() })
		w.wantValue(w.takeOver(w.onDisk(), request), "[1,2]")
		w.wantSent("hang", "add-credit")
	})
}

func TestAnApprovalForTheRunHoldsInAnotherProcess(t *testing.T) {
	eachPlace(t, func(w *world, executor func() *durable.Executor) {
		paused := w.execute(executor(), w.request(`[await shop.refund(1), await shop.ask(), await shop.refund(2)]`))
		w.wantPending(w.resume(executor(), paused.RunID, codemode.Decision{Index: 0, Approve: true, ForRun: true}), 1)
		w.wantValue(w.resume(executor(), paused.RunID, approve(1)), "[1,2,3]")
	})
}
