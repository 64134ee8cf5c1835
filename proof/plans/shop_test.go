package plans

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/internal/toolkit/policy"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
)

// A shop has tools of each kind, and a ledger of what reached them. Each reply has values that no other has.
type shop struct {
	*durable.Executor
	t       testing.TB
	request codemode.Request

	mu     sync.Mutex
	ledger []sent
	queue  []int
	nextID int
	fails  func() error // if not nil, it may refuse a write
}

type sent struct {
	tool        string
	args, reply json.RawMessage
	isApproved  bool
}

const (
	issueSchema = `{"type":"object","properties":{"id":{"type":"integer"},"number":{"type":"integer"},"url":{"type":"string"},"total":{"type":"number"},
		"ok":{"type":"boolean"},"state":{"enum":["failed","done"]},"owner":{"$ref":"#/$defs/user"}},"$defs":{"user":{"properties":{"id":{"type":"string"},"email":{"type":"string"}}}}}`
)

func newShop(t testing.TB, engine pool.Engine, store durable.Store, rules string) *shop {
	executor, err := durable.New(testbed.New(t, pool.Config{Engine: engine}), durable.Config{Store: store})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = executor.Close() })
	s := &shop{Executor: executor, t: t, queue: []int{1, 2, 3}, nextID: 100}
	provider := codemode.Provider{Name: "shop", OrderWrites: true, Tools: []codemode.Tool{
		s.write("create", issueSchema, true), s.write("post", "", true), s.write("comment", issueSchema, true), s.write("pay", "", true),
		s.write("remove", "", true), s.write("note", issueSchema, false), s.write("refund", "", false),
		s.read("list", func(json.RawMessage) any {
			return []map[string]any{{"id": 1, "name": "a", "cents": 5}, {"id": 2, "name": "b", "cents": 70}, {"id": 3, "name": "c", "cents": 9}}
		}),
		s.read("get", func(args json.RawMessage) any { return map[string]any{"asked": args, "name": "x"} }),
		s.read("queue", func(json.RawMessage) any { return s.queue }),
	}}
	var restricted policy.Policy
	if err := json.Unmarshal([]byte(`{"rules":`+cmp.Or(rules, "[]")+`}`), &restricted); err != nil {
		t.Fatal(err)
	}
	provider = policy.Rules{Names: []string{"shop"}, Policies: []policy.Policy{restricted}}.Apply(provider)
	s.request = codemode.Request{Providers: []codemode.Provider{provider}, Plan: true}
	return s
}

func (s *shop) write(name, schema string, needsApproval bool) codemode.Tool {
	return codemode.Tool{Name: name, OutputSchema: json.RawMessage(schema), NeedsApproval: needsApproval, Call: func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.fails != nil {
			if err := s.fails(); err != nil {
				return nil, err
			}
		}
		if name == "remove" && len(s.queue) > 0 {
			s.queue = s.queue[1:]
		}
		s.nextID += 3
		const format = `{"id":%d,"number":%d,"url":"/i/%[1]d","total":%[2]d,"ok":true,"state":"done","owner":{"id":"u%[1]d","email":"u%[1]d@example.com"}}`
		reply := fmt.Appendf(nil, format, s.nextID, s.nextID+1)
		call, _ := codemode.CallFrom(ctx)
		s.ledger = append(s.ledger, sent{name, jsonx.Marshal(args), reply, call.Approved})
		return reply, nil
	}}
}

func (s *shop) read(name string, answer func(json.RawMessage) any) codemode.Tool {
	return codemode.Tool{Name: name, ReadOnly: true, Call: func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if text := string(jsonx.Marshal(args)); strings.Contains(text, "stand-in") || strings.Contains(text, "73910") {
			s.t.Errorf("a stand-in reached a read: %s", text)
		}
		return json.Marshal(answer(jsonx.Marshal(args)))
	}}
}

func (s *shop) execute(code string, change ...func(*codemode.Request)) codemode.Result {
	request := s.request
	request.Code = code
	for _, one := range change {
		one(&request)
	}
	return testbed.Execute(s.t, s, request)
}

func (s *shop) resume(paused codemode.Result, decisions ...codemode.Decision) codemode.Result {
	s.t.Helper()
	request := s.request
	request.RunID = paused.RunID
	result, err := s.Resume(s.t.Context(), request, decisions...)
	if err != nil {
		s.t.Fatal(err)
	}
	return result
}

// finish approves each plan, and counts them.
func (s *shop) finish(result codemode.Result) (_ codemode.Result, questions int) {
	s.t.Helper()
	for ; result.Pending != nil; questions++ {
		if result.Plan == nil {
			s.t.Fatalf("there is no plan in %s", testbed.Show(result))
		}
		result = s.resume(result, result.Plan.Approve())
	}
	return result, questions
}

func (s *shop) written() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lines []string
	for _, one := range s.ledger {
		lines = append(lines, one.tool+strings.NewReplacer(`"`, "", "[", "", "]", "").Replace(string(one.args)))
	}
	return strings.Join(lines, " ")
}

func (s *shop) wantWritten(want string) {
	s.t.Helper()
	if got := s.written(); got != want {
		s.t.Errorf("the ledger has %q, not %q", got, want)
	}
}

func openStore(t testing.TB, path string) durable.Store {
	store, err := sqlite.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func each(t *testing.T, rules string, test func(*testing.T, *shop)) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) { test(t, newShop(t, engine, nil, rules)) })
}
