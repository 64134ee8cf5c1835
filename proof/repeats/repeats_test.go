package repeats

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

const (
	failing = `for (let id = 1; id <= 10; id++) { if (id === 6) oops(); await books.add({ id }) } "done"`
	mended  = `for (let id = 1; id <= 10; id++) await books.add({ id }); "done"`
	slow    = `for (let id = 1; id <= 10; id++) await books.add({ id, ms: 30 }); return "done"`

	stopped = `"kind":"repeat"`
	done    = `"result":"done"`
)

// A scene is a server, and the flags of its gateways.
type scene struct {
	*testing.T
	*books
	flags []string
}

func newScene(t *testing.T, flags ...string) *scene {
	t.Parallel()
	return &scene{t, openBooks(t), flags}
}

func newStore(t testing.TB) string { return "--store=" + filepath.Join(t.TempDir(), "runs.db") }

func eachStore(t *testing.T, test func(s *scene)) {
	t.Run("memory", func(t *testing.T) { test(newScene(t)) })
	t.Run("sqlite", func(t *testing.T) { test(newScene(t, newStore(t))) })
}

func (s *scene) gateway(flags ...string) *gateway {
	return startGateway(s, s.books, append(flags, s.flags...)...)
}

const listen = "--listen=127.0.0.1:0"

func (s *scene) wantWrites(count, repeats int) {
	s.Helper()
	if writes := s.written(""); len(writes) != count || len(twice(writes)) != repeats {
		s.Fatalf("want %d writes, %d of them repeats, and got %v", count, repeats, writes)
	}
}

// begin starts the slow program, and returns once it has made some writes.
func (s *scene) begin(ctx context.Context, c *chat) <-chan output {
	ended := make(chan output, 1)
	go func() {
		o, _ := c.try(ctx, "execute", arguments{Code: slow})
		ended <- o
	}()
	testbed.Eventually(s, "some writes", func() bool { return len(s.written("")) >= 3 })
	return ended
}

func TestAForgottenRetryOfIsStopped(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		eachStore(t, func(s *scene) {
			g := s.gateway(listen, "--engine="+string(engine))
			c := g.chat(nil)
			failed := c.want(arguments{Code: failing}, "oops")
			c.want(arguments{Code: mended}, stopped, failed.RunID, "retryOf", "repeatWrites")
			s.wantWrites(5, 0)

			c.want(arguments{Code: `await books.count({}); await books.mail({ job: "other" }); "done"`}, done)
			g.chat(nil).want(arguments{Code: `await books.add({ job: "other" }); "done"`}, done)

			c.want(arguments{Code: mended + "; oops()", RetryOf: failed.RunID}, `"reusedCalls"`, `"completedCalls"`)
			c.want(arguments{Code: mended, RetryOf: failed.RunID}, done, `"reusedCalls"`)
			s.wantWrites(10, 0)
			c.want(arguments{Code: mended}, done) // after a success it simply runs again
			s.wantWrites(20, 10)
		})
	})
}

func TestARepeatIsStoppedAfterAPauseToo(t *testing.T) {
	s := newScene(t)
	c := s.gateway().chat(agrees)
	failed := c.want(arguments{Code: failing})
	c.want(arguments{Code: "await books.pay({ id: 1 });" + mended}, stopped, failed.RunID)
	s.wantWrites(6, 0)
	c.want(arguments{Code: "await books.pay({ id: 1 });" + mended, RetryOf: failed.RunID}, done)
	s.wantWrites(11, 0)
}

func TestRepeatWritesSendsEveryWrite(t *testing.T) {
	eachStore(t, func(s *scene) {
		c := s.gateway().chat(nil)
		failed := c.want(arguments{Code: failing})
		c.want(arguments{Code: mended, RepeatWrites: failed.RunID}, done)
		s.wantWrites(15, 5)
		c.want(arguments{Code: `await books.add({ id: 11 }); "done"`}, done)
	})
}

func TestARunThatTimedOutIsNotRepeated(t *testing.T) {
	s := newScene(t)
	c := s.gateway("--timeout=2s").chat(nil)
	hangs := arguments{Code: `await books.add({ id: 1 }); await new Promise((ok) => setTimeout(ok, 1e6))`}
	c.want(hangs, stopped, c.want(hangs, "timeout").RunID)
	s.wantWrites(1, 0)
}

func TestAResendAfterACancelIsTheSameRun(t *testing.T) {
	eachStore(t, func(s *scene) {
		c := s.gateway().chat(nil)
		ctx, cancel := context.WithCancel(s.Context())
		ended := s.begin(ctx, c)
		cancel()
		<-ended
		c.want(arguments{Code: slow}, done)
		s.wantWrites(10, 0)
	})
}

func TestAResendBesideTheFirstIsTheSameRun(t *testing.T) {
	eachStore(t, func(s *scene) {
		c := s.gateway().chat(nil)
		ended := s.begin(s.Context(), c)
		c.want(arguments{Code: slow}, done)
		if first := <-ended; string(first.Result) != `"done"` {
			s.Error(first.text)
		}
		s.wantWrites(10, 0)
	})
}

func TestAResendAfterAKillIsTheSameRun(t *testing.T) {
	s := newScene(t, newStore(t))
	g := s.gateway()
	ended := s.begin(t.Context(), g.chat(nil))
	g.kill()
	<-ended
	o := s.gateway().chat(nil).want(arguments{Code: slow})
	if strings.Contains(o.text, "callsOfUnknownOutcome") { // the write that was in flight has thrown
		s.wantWrites(len(s.written("")), 0)
		return
	}
	s.wantWrites(10, 0)
}

func TestAResendAfterALostAnswerGetsThatAnswer(t *testing.T) {
	eachStore(t, func(s *scene) {
		c := s.gateway(listen).chat(nil)
		ended := s.begin(s.Context(), c)
		c.drop()
		<-ended
		testbed.Eventually(s, "the end of the run", func() bool { return len(s.written("")) == 10 })
		time.Sleep(200 * time.Millisecond)
		c.want(arguments{Code: slow}, done)
		s.wantWrites(10, 0)
		c.want(arguments{Code: slow}, done)
		s.wantWrites(20, 10)
	})
}

func TestAResendAfterACancelThatCrossedTheAnswerGetsThatAnswer(t *testing.T) {
	s := newScene(t)
	g := s.gateway()
	c := g.chat(nil)
	c.want(arguments{Code: mended}, done)
	_, _ = g.stdio.(*mcp.IOTransport).Writer.Write([]byte(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}` + "\n"))
	c.want(arguments{Code: mended}, done)
	s.wantWrites(10, 0)
	c.want(arguments{Code: mended}, done)
	s.wantWrites(20, 10)
}

func TestAWriteThatOnlyLooksNewIsHeld(t *testing.T) {
	s := newScene(t)
	c := s.gateway().chat(nil)
	failed := c.want(arguments{Code: failing})
	changed := `for (let id = 1; id <= 10; id++) await books.add({ id, currency: "EUR" })`
	c.want(arguments{Code: changed, RetryOf: failed.RunID}, stopped, `{\"id\":1}`, `EUR`)
	s.wantWrites(5, 0)
	c.want(arguments{Code: `for (let id = 6; id <= 10; id++) await books.add({ id, currency: "EUR" }); "done"`, RetryOf: failed.RunID}, done)
	s.wantWrites(10, 0)
}

func TestARunWithoutAValueShowsItsWrites(t *testing.T) {
	newScene(t).gateway().chat(nil).want(arguments{Code: `const made = await books.add({ id: 1 });`}, `"completedCalls"`, "do not run it again")
}

func TestConversationsShareNoSession(t *testing.T) {
	s := newScene(t, newStore(t))
	g := s.gateway(listen)
	ann := g.chat(nil)
	unique := ann.want(arguments{Code: "const salary = 91000", Session: "main"}).Session
	for _, other := range []*chat{g.chat(nil), s.gateway().chat(nil)} {
		if o := other.want(arguments{Code: "salary"}, "ReferenceError"); o.text != other.want(arguments{Code: "salary"}).text || strings.Contains(o.text, "main") {
			t.Errorf("it got a hint of another's session: %s", o.text)
		}
		other.want(arguments{Code: "salary", Session: "main"}, "ReferenceError")
	}
	ann.want(arguments{Code: "salary", Session: "main"}, "91000")
	g.kill()
	s.gateway().chat(nil).want(arguments{Code: "salary", Session: unique}, "91000")
}
