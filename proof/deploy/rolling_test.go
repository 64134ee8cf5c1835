//go:build linux

package deploy

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/internal/testbed"
)

const drainDelay = 500 * time.Millisecond

// A step is the one effect of a run. A slow one outlasts the drain's delay.
type step struct {
	ID   int  `json:"id"`
	Slow bool `json:"slow"`
}

// A ledger counts how often each step was taken.
type ledger struct {
	mu    sync.Mutex
	taken map[int]int
}

func (l *ledger) take(_ context.Context, s step) (int, error) {
	l.mu.Lock()
	l.taken[s.ID]++
	l.mu.Unlock()
	if s.Slow {
		time.Sleep(3 * drainDelay)
	}
	return s.ID, nil
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.FormValue("id"))
	id, _ = l.take(r.Context(), step{id, r.FormValue("slow") == "true"})
	fmt.Fprint(w, id)
}

// balance starts HAProxy as deploy/haproxy.cfg has it, but for the addresses and quicker checks.
func balance(t *testing.T, program string, daemons []*daemon) (address string) {
	t.Helper()
	address = freeAddress(t)
	changes := []string{"127.0.0.1:8700", address, "inter 1s", "inter 100ms"}
	for i, d := range daemons {
		changes = append(changes, fmt.Sprintf("127.0.0.1:87%d0 port 87%[1]d1", i+1), d.listen+" port "+portOf(d.admin))
	}
	config := read(t, testbed.Root(t), "deploy/haproxy.cfg")
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(config, changes[i]) {
			t.Fatalf("deploy/haproxy.cfg no longer has %q", changes[i])
		}
	}
	config = "global\n    maxconn 200\n" + strings.NewReplacer(changes...).Replace(config)
	start(t, nil, program, "-db", "-f", write(t, config)).await(t, "a run through it", func() bool {
		status, _ := post(address, `{"code": "1"}`)
		return status == http.StatusOK
	})
	return address
}

// A caller runs a program that takes a step, and returns its value. It never tries again.
type caller func(step) (string, error)

func overSocket(t *testing.T, address string, steps *ledger) caller {
	t.Helper()
	executor, err := client.Dial(t.Context(), client.Config{URL: "ws://" + address, Token: token, ConnectTimeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = executor.Close() })
	providers := []codemode.Provider{{Name: "ledger", Tools: []codemode.Tool{codemode.NewTool("take", "", steps.take)}}}
	return func(s step) (string, error) {
		result, err := executor.Execute(t.Context(), codemode.Request{Code: "await ledger.take(" + asJSON(s) + ") * 2", Providers: providers})
		if result.Error != nil {
			return "", result.Error
		}
		return string(result.Value), err
	}
}

func overPost(address, ledgerURL string) caller {
	return func(s step) (string, error) {
		code := fmt.Sprintf("await (await fetch('%s/?id=%d&slow=%t')).json() * 2", ledgerURL, s.ID, s.Slow)
		status, text := post(address, asJSON(object{"code": code, "outbound": object{"mode": "native"}}))
		rest, hasResult := strings.CutPrefix(text, `{"result":`)
		if status != http.StatusOK || !hasResult {
			return "", fmt.Errorf("POST: %d %s", status, text)
		}
		value, _, _ := strings.Cut(rest, ",")
		return value, nil
	}
}

func TestRollingRestartLosesNoRun(t *testing.T) {
	haproxy := made(t, ".cache/deploy/haproxy")
	env := []string{"CODEMODE_ENGINE=v8", "CODEMODE_V8_WORKER=" + testbed.Need(t, "CODEMODE_V8_WORKER")}
	steps := &ledger{taken: map[int]int{}}
	origin := httptest.NewServer(steps)
	defer origin.Close()
	args := []string{"serve", "--max-workers=16", "--log-level=warn", "--drain-delay=" + drainDelay.String(), "--allow-host=" + origin.Listener.Addr().String()}
	daemons := make([]*daemon, 3)
	for i := range daemons {
		daemons[i] = serve(t, env, testbed.Command(t), freeAddress(t), freeAddress(t), args...)
	}
	address := balance(t, haproxy, daemons)

	// Every daemon is to have a WebSocket when its turn comes.
	var callers []caller
	for _, d := range daemons {
		d.await(t, "the trial POST's end", func() bool { return d.metric("codemode_connections") == 0 })
	}
	for _, d := range daemons {
		for d.metric("codemode_connections") == 0 {
			if callers = append(callers, overSocket(t, address, steps), overPost(address, origin.URL)); len(callers) > 20 {
				t.Fatal("HAProxy does not spread the connections")
			}
		}
	}

	var runs atomic.Int64
	var stopped atomic.Bool
	var calling sync.WaitGroup
	stop := func() { stopped.Store(true); calling.Wait() }
	defer stop()
	for _, call := range callers {
		for _, slow := range []bool{false, true} {
			calling.Go(func() {
				for ; !stopped.Load(); time.Sleep(20 * time.Millisecond) {
					id := int(runs.Add(1))
					if value, err := call(step{id, slow}); err != nil || value != strconv.Itoa(2*id) {
						t.Errorf("run %d gave %q, %v", id, value, err)
						return
					}
				}
			})
		}
	}

	for i, old := range daemons {
		old.await(t, "runs in progress", func() bool { return t.Failed() || old.metric("codemode_runs_in_progress") > 0 })
		if err := old.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		if <-old.ended; !old.ProcessState.Success() {
			t.Fatalf("daemon %d: %v", i, old.ProcessState)
		}
		fresh := serve(t, env, testbed.Command(t), old.listen, old.admin, args...)
		fresh.await(t, "its first runs", func() bool { return t.Failed() || fresh.metric(`codemode_runs_total{outcome="ok"}`) >= 3 })
	}
	stop()

	steps.mu.Lock()
	defer steps.mu.Unlock()
	for id := 1; id <= int(runs.Load()); id++ {
		if steps.taken[id] != 1 {
			t.Errorf("run %d took its step %d times", id, steps.taken[id])
		}
	}
	t.Logf("%d runs by %d callers", runs.Load(), 2*len(callers))
}
