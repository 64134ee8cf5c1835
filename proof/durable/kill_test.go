//go:build linux

package durable

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/testbed"
)

// ledgerProgram makes seven writes, in a row, together and after an approval. It says what it was told of each.
const ledgerProgram = `
	const post = (tool, n) => tool({entry: run + "/" + n, nonce: Math.random(), at: Date.now()})
		.then(() => "done", (error) => error.outcome ?? error.message);
	const outcomes = [await post(ledger.post, 0)];
	await ledger.balance();
	outcomes.push(await post(ledger.post, 1));
	await new Promise((wake) => setTimeout(wake, 5));
	outcomes.push(...await Promise.all([2, 3, 4].map((n) => post(ledger.post, n))));
	outcomes.push(await post(ledger.refund, 5), await post(ledger.post, 6));
	outcomes`

const writesInRun = 7

// A ledger is in the callers' process, which is never killed, so it knows every write that was made.
type ledger struct {
	mu     sync.Mutex
	posted map[string]int
}

func (l *ledger) provider() codemode.Provider {
	dawdle := func() { time.Sleep(rand.N(30 * time.Millisecond)) }
	post := func(_ context.Context, arg json.RawMessage) (any, error) {
		var write struct{ Entry string }
		err := json.Unmarshal(arg, &write)
		dawdle()
		l.mu.Lock()
		l.posted[write.Entry]++
		l.mu.Unlock()
		dawdle()
		return nil, err
	}
	balance := func(context.Context, json.RawMessage) (any, error) {
		dawdle()
		return 0, nil
	}
	return codemode.Provider{Name: "ledger", Tools: []codemode.Tool{
		tool("post", false, post), needingApproval(tool("refund", false, post)), tool("balance", true, balance),
	}}
}

// A siege is three daemons on one store, with callers that send each run again until it has finished.
type siege struct {
	t       *testing.T
	servers []*server
	clients []*client.Client
	ledger  ledger

	mu       sync.Mutex
	outcomes map[string][]string
	faults   map[codemode.FaultCode]int
}

func newSiege(t *testing.T, store string) *siege {
	s := &siege{t: t, ledger: ledger{posted: map[string]int{}}, outcomes: map[string][]string{}, faults: map[codemode.FaultCode]int{}}
	for range 3 {
		server := startServer(t, "--store", store)
		s.servers, s.clients = append(s.servers, server), append(s.clients, server.dial(""))
	}
	return s
}

// finish sends a run to one daemon after another, and approves what it asks, until it has an answer.
func (s *siege) finish(ctx context.Context, id string) {
	request := codemode.Request{
		Code: ledgerProgram, RunID: id, Providers: []codemode.Provider{s.ledger.provider()},
		Inputs: map[string]json.RawMessage{"run": json.RawMessage(`"` + id + `"`)},
	}
	for ctx.Err() == nil {
		result, err := s.clients[rand.N(len(s.clients))].Execute(ctx, request)
		if err == nil && len(result.Pending) > 0 {
			result, err = s.clients[rand.N(len(s.clients))].Resume(ctx, request, codemode.Decision{Index: result.Pending[0].Index, Approve: true})
		}
		fault, isFault := errors.AsType[*codemode.Fault](err)
		if isFault && fault.Retryable {
			s.mu.Lock()
			s.faults[fault.Code]++
			s.mu.Unlock()
			time.Sleep(rand.N(time.Second))
			continue
		}
		var outcomes []string
		if err == nil {
			err = result.Decode(&outcomes)
		}
		s.mu.Lock()
		if earlier := s.outcomes[id]; err != nil || earlier != nil && fmt.Sprint(earlier) != fmt.Sprint(outcomes) {
			s.t.Errorf("run %s ended with %v, %v, and before that with %v", id, outcomes, err, earlier)
		}
		s.outcomes[id] = outcomes
		s.mu.Unlock()
		return
	}
	s.t.Errorf("run %s never finished", id)
}

// run keeps starting runs while attack is called, waits for them all, and audits the ledger.
func (s *siege) run(attack func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var callers sync.WaitGroup
	var over atomic.Bool
	defer callers.Wait()
	defer cancel()
	callers.Go(func() {
		room := make(chan struct{}, 300)
		for n := 0; !over.Load() && ctx.Err() == nil; n++ {
			for range 1 + n%2 { // every other run has two callers, which race for it
				room <- struct{}{}
				callers.Go(func() {
					s.finish(ctx, fmt.Sprint("run-", n))
					<-room
				})
			}
			time.Sleep(60 * time.Millisecond)
		}
	})
	attack()
	over.Store(true)
	defer time.AfterFunc(3*time.Minute, cancel).Stop()
	callers.Wait()
	s.audit()
}

func (s *siege) audit() {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	for entry, count := range s.ledger.posted {
		if count > 1 {
			s.t.Errorf("the write %s was made %d times", entry, count)
		}
	}
	told := map[string]int{}
	for id, outcomes := range s.outcomes {
		if len(outcomes) != writesInRun {
			s.t.Errorf("run %s answered %v", id, outcomes)
		}
		for n, outcome := range outcomes {
			told[outcome]++
			if outcome != "unknown" && (outcome != "done" || s.ledger.posted[fmt.Sprint(id, "/", n)] == 0) {
				s.t.Errorf("run %s was told %q of write %d, and the ledger disagrees", id, outcome, n)
			}
		}
	}
	s.t.Logf("%d runs; their writes: %v; the faults on the way: %v", len(s.outcomes), told, s.faults)
	if told["unknown"] == 0 || told["done"] < told["unknown"] {
		s.t.Error("the kills hit no write, or too little got done between them, so this proves nothing")
	}
}

// killOne kills a daemon at a random moment, and starts it again.
func (s *siege) killOne() {
	time.Sleep(200*time.Millisecond + rand.N(800*time.Millisecond))
	victim := s.servers[rand.N(len(s.servers))]
	victim.kill()
	victim.start()
}

func TestKillsOnSQLite(t *testing.T) {
	testbed.Need(t, "CODEMODE_COMMAND")
	t.Parallel()
	s := newSiege(t, newPath(t))
	s.run(func() {
		for range 15 {
			s.killOne()
		}
	})
}

// A frozen daemon is the hard case: it comes back, and believes that it still has the run.
func TestAFrozenDaemonIsTakenOverAndFenced(t *testing.T) {
	testbed.Need(t, "CODEMODE_COMMAND")
	t.Parallel()
	path := newPath(t)
	frozen := startServer(t, "--store", path)
	first, second := frozen.dial(""), startServer(t, "--store", path).dial("")

	var writes atomic.Int32
	entered, proceed := make(chan struct{}, 2), make(chan struct{})
	request := codemode.Request{RunID: "r", Code: `[await t.slow().catch((error) => error.outcome), await t.write()]`}
	request.Providers = []codemode.Provider{{Name: "t", Tools: []codemode.Tool{
		tool("write", false, func(context.Context, json.RawMessage) (any, error) { return writes.Add(1), nil }),
		tool("slow", false, func(context.Context, json.RawMessage) (any, error) {
			entered <- struct{}{}
			<-proceed
			return "done", nil
		}),
	}}}
	ended := make(chan error, 1)
	go func() {
		_, err := first.Execute(t.Context(), request)
		ended <- err
	}()
	<-entered
	time.Sleep(500 * time.Millisecond) // so that it is not frozen with the file locked: it renews its lease only later
	must(t, frozen.process.Process.Signal(syscall.SIGSTOP))
	stopped := time.Now()

	result, err := second.Execute(t.Context(), request)
	if !fault.Is(err, codemode.FaultRunInProgress) {
		t.Errorf("while the first had the run, the second got %+v, %v", result, err)
	}
	for fault.Is(err, codemode.FaultRunInProgress) {
		if time.Since(stopped) > 15*time.Second {
			t.Fatal("the run was not free after 15 s")
		}
		time.Sleep(200 * time.Millisecond)
		result, err = second.Execute(t.Context(), request)
	}
	must(t, err)
	wantValue(t, result, `["unknown",1]`)

	close(proceed)
	must(t, frozen.process.Process.Signal(syscall.SIGCONT))
	if err := <-ended; !fault.Is(err, codemode.FaultRunInProgress) || writes.Load() != 1 {
		t.Errorf("the first ended with %v, and the write was made %d times", err, writes.Load())
	}
}
