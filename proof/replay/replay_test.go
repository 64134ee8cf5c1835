// Package replay proves that a run is its journal: that replaying one, anywhere, gives the same calls and the same answer.
package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// generate returns an expression that calls tools side by side, races them with timers, and reads all that varies.
func generate(random *rand.Rand, depth int) string {
	if depth == 0 {
		return []string{
			"t.call(Date.now())", "t.call(Math.random())", "t.call(crypto.randomUUID())", "t.call(performance.now())",
			"t.fail(new Date()).catch((e) => e.stack)", "t.call([...crypto.getRandomValues(new Uint8Array(3))])",
			fmt.Sprintf("sleep(%d).then(() => Date.now())", random.IntN(3)),
			"fetch('https://a.test/' + Math.random()).then((r) => r.text())",
		}[random.IntN(8)]
	}
	a, b := generate(random, depth-1), generate(random, random.IntN(depth))
	switch random.IntN(5) {
	case 0:
		return fmt.Sprintf("Promise.all([%s, %s]).then(note)", a, b)
	case 1:
		return fmt.Sprintf("Promise.race([%s, %s]).then((won) => t.call([won, Date.now()]))", a, b)
	case 2:
		return fmt.Sprintf("%s.then((x) => (console.log(x), %s)).then(note)", a, b)
	case 3:
		return fmt.Sprintf("Promise.any([%s, sleep(1).then(() => %s)])", a, b)
	}
	return fmt.Sprintf("Promise.allSettled([%s, %s].map(async (p) => note(await p)))", a, b)
}

// The answer has the order in which everything settled, and the last call sends it.
const frame = `const seen = [], note = (x) => (seen.push(x), x), sleep = (ms) => new Promise((r) => setTimeout(r, ms));
const value = await %s;
await t.call([value, seen]);
return [value, seen.length]`

// A world serves a generated program. Its replies differ each time and take varying times, as real ones do.
type world struct {
	mu    sync.Mutex
	calls map[int]string // by place
}

func (w *world) request(code string) codemode.Request {
	dawdle := func() { time.Sleep(time.Duration(rand.IntN(3)) * 500 * time.Microsecond) }
	return codemode.Request{
		Code: code, Providers: []codemode.Provider{{Name: "t", Tools: []codemode.Tool{{Name: "call", ReadOnly: true}, {Name: "fail", ReadOnly: true}}}},
		Dispatch: func(_ context.Context, call codemode.Call) (json.RawMessage, error) {
			w.mu.Lock()
			w.calls[call.Place] = fmt.Sprintf("%s %s", call.Tool, call.Args)
			w.mu.Unlock()
			if dawdle(); call.Tool == "fail" {
				return nil, &codemode.ToolError{Message: "no", Code: rand.Int()}
			}
			return json.Marshal(rand.Int32())
		},
		Outbound: codemode.Outbound{Fetch: func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error) {
			dawdle()
			return codemode.FetchResponse{Status: 200, Body: fmt.Append(nil, rand.Int())}, nil
		}},
	}
}

// A crash can leave any beginning of a journal. From each, the run must go on without repeating a call that has its
// reply, and must then replay to the same end.
func TestARunGoesOnFromAnyBeginningOfItsJournal(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		one, other := testbed.New(t, pool.Config{Engine: engine}), testbed.New(t, pool.Config{Engine: engine})
		for seed := range uint64(6) {
			code := fmt.Sprintf(frame, generate(rand.New(rand.NewPCG(seed, 1)), 3))
			var whole testbed.Journal
			first := whole.Execute(t, one, (&world{calls: map[int]string{}}).request(code))
			if first.Error != nil {
				t.Fatalf("%s\n%s", code, testbed.Show(first))
			}
			for cut := 1; cut <= len(whole.Entries); cut++ {
				w, part := &world{calls: map[int]string{}}, testbed.Journal{Entries: slices.Clone(whole.Entries[:cut])}
				answered, recorded := map[int]bool{}, map[int]journal.Entry{}
				for _, entry := range part.Entries {
					if entry.Kind == journal.KindCall {
						recorded[entry.ID] = entry
					}
					answered[entry.ID] = answered[entry.ID] || entry.Kind == journal.KindReply
				}
				resumed := part.Execute(t, other, w.request(""))
				w.mu.Lock()
				for id, call := range recorded {
					got, sent := w.calls[call.Place]
					if sent && (answered[id] || got != fmt.Sprintf("%s %s", call.Tool, call.Body)) {
						t.Errorf("seed %d, cut at %d: call %d was sent as %s", seed, cut, id, got)
					}
				}
				w.mu.Unlock()
				again := part.Execute(t, one, w.request(""))
				if resumed.Error != nil || string(again.Value) != string(resumed.Value) || cut == len(whole.Entries) && string(resumed.Value) != string(first.Value) {
					t.Fatalf("seed %d, cut at %d: %s\nfirst %s\nresumed %s\nagain %s", seed, cut, code, testbed.Show(first), testbed.Show(resumed), testbed.Show(again))
				}
			}
		}
	})
}

func TestAJournalReplaysOnTheOtherEngine(t *testing.T) {
	testbed.Need(t, "CODEMODE_V8_WORKER")
	pools := []*pool.Pool{testbed.New(t, pool.Config{}), testbed.New(t, pool.Config{Engine: pool.V8})}
	for seed := range uint64(20) {
		// The engines write a stack differently.
		code := strings.ReplaceAll(fmt.Sprintf(frame, generate(rand.New(rand.NewPCG(seed, 2)), 3)), "e.stack", "e.code")
		var record testbed.Journal
		w := &world{calls: map[int]string{}}
		first := record.Execute(t, pools[seed%2], w.request(code))
		if again := record.Execute(t, pools[1-seed%2], w.request("")); first.Error != nil || string(again.Value) != string(first.Value) {
			t.Fatalf("%s\n%s\n%s", code, testbed.Show(first), testbed.Show(again))
		}
	}
}

func TestAllThatVariesReplays(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		for _, code := range []string{
			`[Date(), +new Date(), performance.timeOrigin, new Event("a").timeStamp, new File([], "a").lastModified, new Intl.DateTimeFormat("en-US", { timeStyle: "medium" }).format()]`,
			`let n = 0; for (const end = Date.now() + 20; Date.now() < end; ) n++; await tools.echo(n)`,
			`let ticks = 0; const id = setInterval(() => ticks++, 1); for (let i = 0; i < 20; i++) await tools.echo(ticks); clearInterval(id); ticks`,
			`const { subtle } = crypto, algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
			const keys = await subtle.generateKey(algorithm, true, ["sign"]);
			await tools.echo([await subtle.exportKey("jwk", keys.privateKey), new Uint8Array(await subtle.sign(algorithm, keys.privateKey, new Uint8Array(1)))])`,
			`import { randomBytes, randomInt } from "node:crypto"; await tools.echo([randomBytes(8).toString("hex"), randomInt(1e9)])`,
			`const form = new FormData(); form.set("a", "b"); await tools.echo(await new Response(form).text())`,
			`const ref = new WeakRef({ n: 1 }); await tools.echo(1); for (let i = 0; i < 1e5; i++) ({ i: [i] }); ref.deref()`,
			`await Promise.all([1, 2].map(async (n) => Promise.all([tools.echo(Math.random()), tools.echo(n)]))); null.x`,
		} {
			result := testbed.ExecuteAndReplay(t, executor, codemode.Request{Code: code, Providers: []codemode.Provider{testbed.Echo}})
			if result.Value == nil && !strings.HasSuffix(code, "null.x") {
				t.Errorf("%s: %s", code, testbed.Show(result))
			}
		}
	})
}

func TestReplayDoesNotSleep(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		var record testbed.Journal
		executor := testbed.New(t, pool.Config{Engine: engine})
		record.Execute(t, executor, codemode.Request{Code: `await new Promise((r) => setTimeout(r, 1))`})
		program := *record.Entries[0].Program
		program.Code = `await new Promise((r) => setTimeout(r, 1e8)); "an age later"`
		record.Entries[0].Program = &program
		testbed.WantValue(t, record.Execute(t, executor, codemode.Request{}), `"an age later"`)
	})
}

func TestAMismatchNamesThePlaceAndCallsNoTool(t *testing.T) {
	const recorded = "await tools.echo(1);\nconst [a, b] = await Promise.all([tools.echo(2), tools.echo(3)]);\nawait tools.echo(a + b)"
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		request := codemode.Request{Code: recorded, Providers: []codemode.Provider{testbed.Echo}, RecordCalls: true}
		var whole testbed.Journal
		whole.Execute(t, executor, request)
		lastCall := slices.IndexFunc(whole.Entries, func(e journal.Entry) bool { return e.Kind == journal.KindCall && e.ID == 4 })
		request.Dispatch = func(context.Context, codemode.Call) (json.RawMessage, error) {
			t.Error("a tool was called")
			return nil, nil
		}
		for change, message := range map[[2]string]string{
			{"echo(3)", "echo(33)"}:                           "has tools.echo(3) as call 3, but it called tools.echo(33)",
			{"echo(3)", "other(3)"}:                           "but it called tools.other(3)",
			{"a + b", "a - b"}:                                "has tools.echo(5) as call 4",
			{", tools.echo(3)", ""}:                           "has tools.echo(3) as call 3, but it waits for something else",
			{"await tools.echo(1);", "return 1;"}:             "has tools.echo(1) as call 1, but it ended",
			{"await tools.echo(1);", "tools.echo(1);"}:        "does not replay",
			{"await tools.echo(a + b)", "throw Error('now')"}: "but it failed with Error: now",
		} {
			changed := testbed.Journal{Entries: slices.Clone(whole.Entries[:lastCall+1])}
			program := *changed.Entries[0].Program
			program.Code = strings.Replace(recorded, change[0], change[1], 1)
			changed.Entries[0].Program = &program
			result := changed.Execute(t, executor, request)
			testbed.WantError(t, result, codemode.KindMismatch, message)
			if result.Error.Line == 0 || len(changed.Entries) != lastCall+1 {
				t.Errorf("%v: line %d, and %d entries were added", change, result.Error.Line, len(changed.Entries)-lastCall-1)
			}
		}
	})
}
