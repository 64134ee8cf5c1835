package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// memory returns a field of the command's /proc status in bytes, or its live heap where there is no such thing.
func (s *server) memory(field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.command.Process.Pid))
	if _, rest, found := strings.Cut(string(status), field+":"); found {
		return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) * 1024
	}
	return s.metric("heap_live_bytes")
}

// call is one caller of many, on a connection of its own. One in fifty is stuck in a loop, and one in a tool.
func (s *server) call(i int) (overflowed bool, err error) {
	if i%5 == 4 {
		status, text := s.post(fmt.Sprintf(`{"code":"%d * 2"}`, i))
		if overflowed = status == 429 && strings.Contains(text, `"QUEUE_OVERFLOW"`); !overflowed && !strings.HasPrefix(text, fmt.Sprintf(`{"result":%d,`, 2*i)) {
			err = fmt.Errorf("got %d %s", status, text)
		}
		return overflowed, err
	}
	c, err := client.Dial(s.t.Context(), client.Config{URL: "ws://" + s.listen, ConnectTimeout: patience})
	if err != nil {
		return false, err
	}
	defer c.Close()
	request, stuck := codemode.Request{Code: fmt.Sprintf("await tools.echo(%d) * 2", i), Providers: []codemode.Provider{testbed.Echo}}, i%25 == 0
	if stuck {
		request = with([]string{"for (;;);", "t.call()"}[i%2], func(ctx context.Context) error { <-ctx.Done(); return nil })
		request.Limits.Timeout = 100 * time.Millisecond
	}
	result, err := c.Execute(s.t.Context(), request)
	fault, _ := errors.AsType[*codemode.Fault](err)
	switch {
	case fault != nil && fault.Code == codemode.FaultQueueOverflow && fault.Retryable && fault.CallsDispatched == 0:
		return true, nil
	case stuck && result.Error != nil && result.Error.Kind == codemode.KindTimeout, !stuck && string(result.Value) == strconv.Itoa(2*i):
		return false, err
	}
	return false, errors.Join(err, errors.New("got "+testbed.Show(result)))
}

func TestFiveHundredCallers(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		const callers, queue, rounds = 500, 200, 6
		s := spawn(t, nil, "--engine", string(engine), "--max-runs=4", "--queue-size", strconv.Itoa(queue), "--queue-timeout=2m")
		goroutines := s.metric("goroutines")
		var resident []float64
		for range rounds {
			var all sync.WaitGroup
			var overflows atomic.Int64
			for i := range callers {
				all.Go(func() {
					if overflowed, err := s.call(i); err != nil {
						t.Errorf("caller %d: %v", i, err)
					} else if overflowed {
						overflows.Add(1)
					}
				})
			}
			all.Wait()
			if overflows.Load() > callers-queue {
				t.Errorf("%d callers were turned away, although %d may wait", overflows.Load(), queue)
			}
			s.awaitMetric("connections", 0)
			resident = append(resident, s.memory("VmHWM"))
			t.Logf("%d overflowed; the daemon has held at most %.1f MiB", overflows.Load(), resident[len(resident)-1]/(1<<20))
		}
		if early, late := slices.Max(resident[:rounds/2]), resident[rounds-1]; late > 1.5*early {
			t.Errorf("the daemon grew from %.0f to %.0f bytes", early, late)
		}
		eventually(t, "the callers' goroutines to end", func() bool { return s.metric("goroutines") < goroutines+30 })
		if left := s.metric("backlog_bytes") + s.metric("runs_in_progress") + s.metric("runs_queued"); left != 0 {
			t.Errorf("%v is still counted", left)
		}
	})
}

func TestASlowReaderStallsNobodyAndGrowsNothing(t *testing.T) {
	const runs, each = 300, 1 << 20
	s := spawn(t, nil, "--max-runs=2", "--queue-size", strconv.Itoa(runs), "--queue-timeout=5m", "--io-timeout=5m")
	before := s.memory("VmHWM")
	slow := s.socket()
	for id := range runs {
		slow.request(id, "execute", fmt.Sprintf(`{"code":"console.log('x'.repeat(1e4)); 'x'.repeat(%d)","streamLogs":true}`, each))
	}
	eventually(t, "the reader to fall behind", func() bool { return s.metric("backlog_bytes") > 4<<20 && s.metric("runs_in_progress") == 0 })
	other := s.client("")
	for range 50 {
		wantAnswer(t, other, "tools.echo(1)", "1")
	}
	if grown, queued := s.memory("VmHWM")-before, s.metric("runs_queued"); grown > runs*each/4 || queued < runs/2 {
		t.Errorf("the daemon grew by %.0f bytes, and only %v runs still wait", grown, queued)
	}
	for answered := 0; answered < 40; { // more than had run: it loses nothing by having been slow
		if text := slow.want(`xxx"`); strings.Contains(text[:100], `"result"`) {
			answered++
		}
	}
	_ = slow.conn.CloseNow()
	s.awaitMetric("runs_queued", 0)
	s.awaitMetric("backlog_bytes", 0)
}

func TestACallerThatNeverReadsIsDropped(t *testing.T) {
	const dropped = `rejections_total{reason="slow_reader"}`
	t.Run("after the timeout", func(t *testing.T) {
		s := embed(t, daemon.Config{IOTimeout: time.Second})
		const body = `{"code":"'x'.repeat(15e6)"}`
		s.socket().request(1, "execute", body)
		conn := must(net.Dial("tcp", s.listen))
		defer conn.Close()
		must(io.WriteString(conn, fmt.Sprintf("POST /v1/execute HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body)))
		s.awaitMetric(dropped, 2)
		s.awaitMetric("backlog_bytes", 0)
	})
	t.Run("at the backlog's limit", func(t *testing.T) {
		s := embed(t, daemon.Config{IOTimeout: time.Hour, MaxBacklog: 4 << 20})
		s.socket().request(1, "execute", `{"code":"Promise.all(Array.from({ length: 64 }, () => t.call('x'.repeat(1e6))))",`+oneTool+`}`)
		s.awaitMetric(dropped, 1)
		s.awaitMetric("runs_in_progress", 0)
		wantAnswer(t, s.client(""), "1", "1")
	})
}

func TestOneIdentityCannotKeepOthersOut(t *testing.T) {
	config := withTokens(t)
	config.Pool = pool.Config{MaxRuns: 2, QueueSize: 4, QueueTimeout: 2 * patience}
	s := embed(t, config)
	greedy, proceed, ended := s.client("one"), make(chan struct{}), make(chan error, 6)
	for range cap(ended) {
		go func() {
			_, err := greedy.Execute(t.Context(), with("t.call()", func(ctx context.Context) error {
				select {
				case <-proceed:
				case <-ctx.Done():
				}
				return nil
			}))
			ended <- err
		}()
	}
	s.awaitMetric("runs_queued", 4)
	served := make(chan int, 1)
	go func() {
		status, _ := s.post(`{"code":"1"}`, "Authorization", "Bearer three")
		served <- status
	}()
	testbed.WantFault(t, testbed.Await(t, "one of the many to make room", ended), codemode.FaultQueueOverflow, "")
	proceed <- struct{}{}
	if status := testbed.Await(t, "the newcomer to get the one seat that came free", served); status != 200 {
		t.Errorf("it got %d", status)
	}
}

func TestTheConnectionLimit(t *testing.T) {
	s := embed(t, daemon.Config{MaxConnections: 1})
	only := s.client("")
	s.wantPost(`{"code":"1"}`, 429, "limit of 1 connections")
	_ = only.Close()
	s.awaitMetric("connections", 0)
	s.wantPost(`{"code":"1"}`, 200, `"result":1`)
}
