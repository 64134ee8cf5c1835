package repeats

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
)

// A desk has tools in this process, and notes their writes.
type desk struct {
	testing.TB
	executor *durable.Executor

	mu     sync.Mutex
	writes []string
}

func newExecutor(t testing.TB, config pool.Config, kept durable.Config) *durable.Executor {
	executor, err := durable.New(testbed.New(t, config), kept)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = executor.Close() })
	return executor
}

func eachDesk(t *testing.T, test func(d *desk)) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		test(&desk{TB: t, executor: newExecutor(t, pool.Config{Engine: engine}, durable.Config{})})
	})
}

func (d *desk) request(request codemode.Request) codemode.Request {
	tools := []codemode.Tool{{Name: "list", ReadOnly: true, Call: listPeople}, {Name: "refund", NeedsApproval: true, Call: d.write}}
	for name := range strings.FieldsSeq("mail create update link pay book label save insert query set increment post move comment") {
		tools = append(tools, codemode.Tool{Name: name, Call: d.write})
	}
	request.Providers = append(request.Providers, codemode.Provider{Name: "t", Tools: tools})
	return request
}

func (d *desk) run(request codemode.Request) codemode.Result {
	d.Helper()
	return testbed.Execute(d, d.executor, d.request(request))
}

// listPeople takes a moment, so that the clock moves. The fourth person has no address.
func listPeople(context.Context, []json.RawMessage) (json.RawMessage, error) {
	time.Sleep(3 * time.Millisecond)
	var people []map[string]any
	for i, name := range strings.Fields("ann bob cy di ed flo") {
		people = append(people, map[string]any{"id": i + 1, "email": name + "@example.com", "owes": 100 * (1 + i%3)})
		if i != 3 {
			people[i]["address"] = map[string]any{"city": []string{"Oslo", "Lima", "Rome"}[i%3]}
		}
	}
	return json.Marshal(people)
}

func (d *desk) write(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
	call, _ := codemode.CallFrom(ctx)
	text := fmt.Sprintf("%s%s", call.Tool, args)
	if strings.Contains(text, `"refuse"`) {
		return nil, &codemode.ToolError{Message: "refused"}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.writes = append(d.writes, text)
	return json.Marshal(map[string]int{"id": len(d.writes)})
}

func (d *desk) wantWrites(want string) {
	d.Helper()
	if got := strings.Join(d.writes, " "); got != want {
		d.Errorf("the writes are %s\nand not %s", got, want)
	}
}

var randomID = regexp.MustCompile(`"key":"[^"]+"`)

func TestWhichMendsAreStopped(t *testing.T) {
	text, err := os.ReadFile("testdata/mends.txt")
	if err != nil {
		t.Fatal(err)
	}
	eachDesk(t, func(d *desk) {
		counts := map[string]int{}
		for _, pair := range strings.Split(string(text), "\n=== ")[1:] {
			head, programs, _ := strings.Cut(pair, "\n")
			first, mend, _ := strings.Cut(programs, "\n---\n")
			want, _, _ := strings.Cut(head, ":")
			counts[strings.Fields(want)[0]]++

			d.writes = nil
			failed := d.run(codemode.Request{Code: first})
			before := len(d.writes)
			result := d.run(codemode.Request{Code: mend, RetryOf: failed.RunID})
			isStopped := result.Error != nil && result.Error.Kind == codemode.KindRepeat && len(d.writes) == before
			isRight := result.Error == nil && want == fmt.Sprint("right ", len(d.writes)) && twice(randomID.FindAllString(fmt.Sprint(d.writes), -1)) == nil
			if failed.Error == nil || before == 0 || !isRight && (!isStopped || strings.HasPrefix(want, "right")) {
				d.Errorf("%s: %s after %v", head, testbed.Show(result), d.writes)
			}
		}
		d.Logf("%d of %d right mends are stopped, and all %d wrong ones", counts["stopped"], counts["stopped"]+counts["right"], counts["wrong"])
	})
}

func TestANewWriteGetsTheRealTime(t *testing.T) {
	eachDesk(t, func(d *desk) {
		for _, first := range []string{"", "await t.mail({});", "await t.mail({at: Date.now()});"} {
			code := first + `const until = Date.now() + 200; oops(); await t.create({}); return [Date.now() < until, until - 200]`
			failed := d.run(codemode.Request{Code: code, RunID: fmt.Sprint("run", len(first))})
			time.Sleep(250 * time.Millisecond)
			mendedAt := time.Now().UnixMilli()
			var value []any
			_ = json.Unmarshal(d.run(codemode.Request{Code: strings.Replace(code, "oops();", "", 1), RetryOf: failed.RunID}).Value, &value)
			if len(value) != 2 || int64(value[1].(float64)) < mendedAt {
				d.Errorf("after %q the mend read %v, at %d", first, value, mendedAt)
			}
		}
	})
}

func TestAMendStartsFromTheSessionAsItWas(t *testing.T) {
	eachDesk(t, func(d *desk) {
		const code = `for (let i = 0; i < 3; i++) await t.create({invoice: ++n});`
		d.run(codemode.Request{Code: "let n = 0", Session: "s"})
		failed := d.run(codemode.Request{Code: code + "oops()", Session: "s"})
		testbed.WantValue(d, d.run(codemode.Request{Code: code + "n", Session: "s", RetryOf: failed.RunID}), "3")
		d.wantWrites(`create[{"invoice":1}] create[{"invoice":2}] create[{"invoice":3}]`)
	})
}

func TestARefusedMendChangesNothing(t *testing.T) {
	eachDesk(t, func(d *desk) {
		paused := d.run(codemode.Request{Code: "await t.refund({cents: 5})"})
		for _, refused := range []codemode.Request{
			{Providers: []codemode.Provider{{Name: "console"}}}, {Inputs: map[string]json.RawMessage{"not a name": []byte("1")}},
		} {
			refused.Code, refused.RetryOf = "1", paused.RunID
			_, err := d.executor.Execute(d.Context(), d.request(refused))
			testbed.WantFault(d, err, codemode.FaultInvalidRequest, "")
		}
		if _, err := d.executor.Resume(d.Context(), d.request(codemode.Request{RunID: paused.RunID}), codemode.Decision{Approve: true}); err != nil {
			d.Error(err)
		}
		d.wantWrites(`refund[{"cents":5}]`)
	})
}

func TestAnotherConversationsCallIsNoResend(t *testing.T) {
	eachDesk(t, func(d *desk) {
		request := d.request(codemode.Request{Code: `await t.mail({}); console.log("gives up"); await new Promise((ok) => setTimeout(ok, 300))`, StopRepeats: true})
		for _, conversation := range []string{"ann", "bob", "ann"} {
			ctx, giveUp := context.WithCancel(codemode.WithConversation(d.Context(), conversation))
			request.OnLog = func(codemode.Log) { giveUp() }
			_, _ = d.executor.Execute(ctx, request)
			giveUp()
		}
		d.wantWrites(`mail[{}] mail[{}]`)
	})
}

// BenchmarkTheGuard compares a run that the guard lets through with the same run unguarded, in turns.
func BenchmarkTheGuard(b *testing.B) {
	for _, place := range []string{"memory", "sqlite"} {
		for _, writes := range []int{1, 50} {
			b.Run(fmt.Sprintf("%s/%d-writes", place, writes), func(b *testing.B) {
				var config durable.Config
				if place == "sqlite" {
					config.Store = openSQLite(b)
				}
				d := &desk{TB: b, executor: newExecutor(b, pool.Config{}, config)}
				request := d.request(codemode.Request{Code: fmt.Sprintf(`for (let id = 0; id < %d; id++) await t.create({id})`, writes)})
				var took [2][]time.Duration
				for b.Loop() {
					for i := range took {
						request.StopRepeats, d.writes = i == 1, nil
						began := time.Now()
						testbed.Execute(b, d.executor, request)
						took[i] = append(took[i], time.Since(began))
						time.Sleep(3 * time.Millisecond) // what follows an answer must not count for the next run
					}
				}
				median := func(all []time.Duration) float64 { return float64(slices.Sorted(slices.Values(all))[len(all)/2]) }
				b.ReportMetric(median(took[1])/median(took[0]), "guarded/plain")
				b.ReportMetric(median(took[0])/1e3, "plain-µs")
			})
		}
	}
}

func openSQLite(t testing.TB) durable.Store {
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}
