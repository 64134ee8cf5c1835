package daemon

import (
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func (s *server) terminate() {
	s.t.Helper()
	if runtime.GOOS == "windows" {
		s.t.Skip("there is no SIGTERM")
	}
	if err := s.command.Process.Signal(syscall.SIGTERM); err != nil {
		s.t.Fatal(err)
	}
}

func TestSIGTERMDrains(t *testing.T) {
	s := spawn(t, nil, "--max-runs=1")
	busy, idle := s.socket(), s.socket()
	busy.request(1, "execute", `{"code":"t.call()",`+oneTool+`}`).want("callTool")
	queued := make(chan string, 1)
	go func() {
		_, text := s.post(`{"code":"'queued'"}`)
		queued <- text
	}()
	s.awaitMetric("runs_queued", 1)
	s.terminate()

	busy.want(`"method":"draining"`)
	idle.want(`"method":"draining"`)
	ready, _ := s.get("/readyz")
	if healthy, _ := s.get("/healthz"); ready != 503 || healthy != 200 {
		t.Errorf("readiness is %d, and health %d", ready, healthy)
	}
	const refused = `"code":"UNAVAILABLE","message":"the daemon is draining","retryable":true,"callsDispatched":0`
	s.wantPost(`{"code":"1"}`, 503, refused)
	busy.request(2, "execute", `{"code":"1"}`).want(`"id":2`, refused, `"resend":true`)
	busy.request(3, "execute", `{"code":"'nested'","parent":1}`).want(`"result":"nested"`)
	busy.send(`{"jsonrpc":"2.0","id":1,"result":{"value":"finished"}}`).want(`"result":"finished"`)
	for _, p := range []*peer{idle, busy} {
		if _, err := p.read(); websocket.CloseStatus(err) != websocket.StatusGoingAway {
			t.Errorf("a socket ended with %v", err)
		}
	}
	if text, err := testbed.Await(t, "the queued run", queued), testbed.Await(t, "the exit", s.exited); err != nil || !strings.Contains(text, `"result":"queued"`) {
		t.Errorf("got %s, and the exit %v", text, err)
	}
}

func TestADrainServesOnForItsDelay(t *testing.T) {
	s := spawn(t, nil, "--drain-delay=1h")
	if status, _ := s.get("/readyz"); status != 200 {
		t.Errorf("readiness is %d", status)
	}
	s.terminate()
	s.awaitMetric("ready", 0)
	s.wantPost(`{"code":"1"}`, 200, `"result":1`)
	wantAnswer(t, s.client(""), "1", "1")
	if s.terminate(); testbed.Await(t, "the second signal to kill", s.exited) == nil {
		t.Error("it exited as if it had drained")
	}
}

func TestADrainTimesOut(t *testing.T) {
	s := spawn(t, nil, "--drain-timeout=100ms")
	var calls atomic.Int64
	_, err := s.client("").Execute(t.Context(), with("t.call()", func(ctx context.Context) error {
		calls.Add(1)
		_ = s.command.Process.Signal(syscall.SIGTERM)
		<-ctx.Done()
		return nil
	}))
	if fault := testbed.WantFault(t, err, codemode.FaultUnavailable, ""); fault.CallsDispatched != 1 || calls.Load() != 1 || testbed.Await(t, "the exit", s.exited) != nil {
		t.Errorf("got %+v after %d calls", fault, calls.Load())
	}
}

func TestADroppedConnectionEndsItsRuns(t *testing.T) {
	s := embed(t, daemon.Config{Pool: pool.Config{Limits: codemode.Limits{Timeout: time.Hour}}})
	p := s.socket().request(1, "execute", `{"code":"for (;;);"}`)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go func() {
		request := must(http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.listen+"/v1/execute", strings.NewReader(`{"code":"for (;;);"}`)))
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	eventually(t, "both to arrive", func() bool { return s.metric("runs_in_progress")+s.metric("runs_queued") == 2 })
	hangUp()
	_ = p.conn.CloseNow()
	s.awaitMetric(`runs_total{outcome="cancelled"}`, 2)
	s.awaitMetric("runs_in_progress", 0)
}

// A relay passes each new connection to the latest target.
type relay struct {
	address string
	target  atomic.Value
	conns   sync.Map
}

func newRelay(t *testing.T, target string) *relay {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r := &relay{address: listener.Addr().String()}
	r.target.Store(target)
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			back, err := net.Dial("tcp", r.target.Load().(string))
			if err != nil {
				_ = front.Close()
				continue
			}
			r.conns.Store(front, nil)
			go pipe(front, back)
			go pipe(back, front)
		}
	}()
	return r
}

func (r *relay) cut() {
	for conn := range r.conns.Range {
		_ = conn.(net.Conn).Close()
	}
}

func TestTheClientReconnectsButRepeatsNothing(t *testing.T) {
	r := newRelay(t, embed(t, daemon.Config{AllowHosts: []string{"shop.example"}}).listen)
	c := dial(t, r.address, "")
	for _, native := range []bool{false, true} {
		var calls atomic.Int64
		logged, cancelled := make(chan struct{}, 1), make(chan struct{}, 1)
		request := with("console.log('kept'); t.call()", func(ctx context.Context) error {
			calls.Add(1)
			<-logged
			r.cut()
			cancelled <- <-ctx.Done()
			return nil
		})
		request.Outbound.Native, request.OnLog = native, func(codemode.Log) { logged <- struct{}{} }
		result, err := c.Execute(t.Context(), request)
		if fault := testbed.WantFault(t, err, codemode.FaultUnavailable, "was lost"); fault.CallsDispatched != 1 || fault.Retryable == native || len(result.Logs) != 1 {
			t.Errorf("got %+v and %s", fault, testbed.Show(result))
		}
		testbed.Await(t, "the tool's cancellation", cancelled)
		if wantAnswer(t, c, "tools.echo(1)", "1"); calls.Load() != 1 {
			t.Errorf("the tool was called %d times", calls.Load())
		}
	}
}

func TestRestartsLoseAndRepeatNoRun(t *testing.T) {
	config := daemon.Config{Pool: pool.Config{MaxRuns: 2}}
	s := embed(t, config)
	r := newRelay(t, s.listen)
	var callers sync.WaitGroup
	var runs, calls atomic.Int64
	var stop atomic.Bool
	for range 4 {
		c := dial(t, r.address, "")
		for range 2 {
			callers.Go(func() {
				for !stop.Load() {
					result, err := c.Execute(t.Context(), with("t.call()", func(context.Context) error { calls.Add(1); return nil }))
					if runs.Add(1); err != nil || string(result.Value) != "1" {
						t.Errorf("got %v and %s", err, testbed.Show(result))
					}
				}
			})
		}
	}
	for range 5 {
		eventually(t, "some runs", func() bool { return s.metric(`runs_total{outcome="ok"}`) > 20 })
		old, drained := s, make(chan error, 1)
		go func() { drained <- old.daemon.Drain(t.Context(), 0) }() // before its successor is there
		s = embed(t, config)
		r.target.Store(s.listen)
		if err := testbed.Await(t, "the drain", drained); err != nil {
			t.Error(err)
		}
	}
	stop.Store(true)
	if callers.Wait(); runs.Load() != calls.Load() {
		t.Errorf("%d runs made %d calls", runs.Load(), calls.Load())
	}
}
