package mcptool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	mcpprovider "github.com/codemode/codemode/providers/mcp"
	"github.com/codemode/codemode/toolkit"
	"github.com/codemode/codemode/toolkit/mcptool"
)

const earlier, latest = "2025-11-25", "2026-07-28"

// A host is a server with a toolkit, whose tool t.pay needs approval.
type host struct {
	*mcp.Server
	t    *testing.T
	paid atomic.Int32
}

func newHost(t *testing.T, config toolkit.Config, options *mcptool.Options) *host {
	h := &host{Server: mcp.NewServer(&mcp.Implementation{Name: "host"}, nil), t: t}
	count := func(context.Context, []json.RawMessage) (json.RawMessage, error) { return json.Marshal(h.paid.Add(1)) }
	config.Providers = []codemode.Provider{{Name: "t", Tools: []codemode.Tool{{Name: "pay", NeedsApproval: true, Call: count}, {Name: "tip", Call: count}}}}
	kit, err := toolkit.New(testbed.New(t, pool.Config{}), config)
	if err != nil {
		t.Fatal(err)
	}
	mcptool.Add(t.Context(), h.Server, kit, options)
	return h
}

type client struct {
	*mcp.ClientSession
	t *testing.T
}

func (h *host) connect(identity, revision string, options *mcp.ClientOptions) client {
	ours, theirs := mcp.NewInMemoryTransports()
	if _, err := h.Connect(codemode.WithIdentity(h.t.Context(), identity), theirs, nil); err != nil {
		h.t.Fatal(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(h.t.Context(), ours, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { _ = session.Close() })
	return client{session, h.t}
}

func execute(code string) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: "execute", Arguments: map[string]string{"code": code}}
}

// want checks that the output, or the error, has each of the parts.
func (c client) want(params *mcp.CallToolParams, parts ...string) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), params)
	text := fmt.Sprint(err)
	if err == nil && len(result.Content) > 0 {
		text = result.Content[0].(*mcp.TextContent).Text
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.t.Errorf("there is no %s in %s", part, text)
		}
	}
	return text
}

func answering(answer func(*mcp.ElicitParams) map[string]any) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: answer(request.Params)}, nil
	}}
}

func eachRevision(t *testing.T, test func(t *testing.T, revision string)) {
	for _, revision := range []string{earlier, latest} {
		t.Run(revision, func(t *testing.T) { test(t, revision) })
	}
}

func TestThePersonIsAskedOnce(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		var asked atomic.Int32
		h := newHost(t, toolkit.Config{}, nil)
		c := h.connect("", revision, answering(func(question *mcp.ElicitParams) map[string]any {
			asked.Add(1)
			if strings.HasPrefix(question.Message, "Allow these 3 calls?") {
				return map[string]any{"call1": true, "call3": true}
			}
			return map[string]any{"allowForRun": true}
		}))
		c.want(execute(`(await Promise.allSettled([t.pay(), t.pay(), t.pay()])).map((one) => one.value ?? one.reason.message)`), `[1,"`, `they declined",2]`)
		c.want(execute(`for (let i = 0; i < 25; i++) await t.pay(); await t.pay()`), `"result":28`)
		if asked.Load() != 2 {
			t.Errorf("the person was asked %d times", asked.Load())
		}
	})
}

func TestAPlanCanBeOpenedAndHaveStepsStruckOut(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		answers := []map[string]any{{"except": "3, 99"}, {"show": "7"}, {"except": "3, 7-9"}}
		wanted := []string{"t.pay × 30\n  unusual: step 7: cents is 90000", `"99" names no steps`, `step 7: t.pay({"cents":90000})`}
		c := newHost(t, toolkit.Config{}, nil).connect("", revision, answering(func(question *mcp.ElicitParams) (answer map[string]any) {
			if !strings.Contains(question.Message, wanted[0]) {
				t.Errorf("there is no %s in %s", wanted[0], question.Message)
			}
			answer, answers, wanted = answers[0], answers[1:], wanted[1:]
			return answer
		}))
		c.want(execute(`for (let i = 0; i < 30; i++) await t.pay({ cents: i == 7 ? 90000 : 100 + i }).catch(() => {}); await t.tip()`), `"result":27`)
	})
}

func TestAClientsLimitOnRoundsLosesNoRecord(t *testing.T) {
	h := newHost(t, toolkit.Config{NoPlans: true}, nil)
	c := h.connect("", latest, answering(func(*mcp.ElicitParams) map[string]any { return nil }))
	const code = `for (let i = 0; i < 11; i++) await t.pay(i); await t.pay()`
	var failed struct{ RunID string }
	_ = json.Unmarshal([]byte(c.want(execute(code), "only 9 questions", "t.pay(8) → 9", "retryOf")), &failed)
	c.want(&mcp.CallToolParams{Name: "execute", Arguments: map[string]string{"code": code, "retryOf": failed.RunID}}, `"result":12`)
}

// byHand are the options of a client that gets each question as a result.
func byHand() *mcp.ClientOptions {
	options := answering(nil)
	options.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	return options
}

// accepting makes a call, and returns the request that says yes to its question.
func (c client) accepting(params *mcp.CallToolParams) *mcp.CallToolParams {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), params)
	if err != nil || len(result.InputRequests) != 1 {
		c.t.Fatalf("got %v, %v", result, err)
	}
	again := *params
	again.RequestState, again.InputResponses = result.RequestState, mcp.InputResponseMap{}
	for key := range result.InputRequests {
		again.InputResponses[key] = &mcp.ElicitResult{Action: "accept"}
	}
	return &again
}

func TestARequestStateIsBoundAndUsedOnce(t *testing.T) {
	const refused = "This answer approved nothing"
	h := newHost(t, toolkit.Config{}, nil)
	owner, other := h.connect("owner", latest, byHand()), h.connect("other", latest, byHand())
	yes := owner.accepting(execute(`await t.pay()`))
	other.want(yes, refused)
	changed := *yes
	changed.Arguments = map[string]string{"code": `await t.pay(); await t.pay()`}
	owner.want(&changed, refused)

	unasked, unanswered := *yes, *yes
	unasked.RequestState = ""
	owner.accepting(&unasked) // an answer to no question begins a run, which asks
	unanswered.InputResponses = nil
	second := owner.accepting(&unanswered)
	owner.want(yes, refused)
	if h.paid.Load() != 0 {
		t.Fatal("it was paid without an answer")
	}
	owner.want(second, `"result":1`)
	owner.want(second, refused)
}

func TestARunWhoseClientNeverAnswersIsEnded(t *testing.T) {
	h := newHost(t, toolkit.Config{}, &mcptool.Options{ConfirmTimeout: 50 * time.Millisecond})
	c := h.connect("", latest, byHand())
	inSession := func(code string) *mcp.CallToolParams {
		return &mcp.CallToolParams{Name: "execute", Arguments: map[string]string{"code": code, "session": "s"}}
	}
	yes := c.accepting(inSession(`await t.pay().catch(() => t.tip())`))
	testbed.Eventually(t, "the session to be free", func() bool { return strings.HasPrefix(c.want(inSession(`1`)), `{"result":1,`) })
	c.want(yes, "has expired")
	if h.paid.Load() != 0 {
		t.Error("the program went on to make a call")
	}
}

func TestAClientThatCannotAsk(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		newHost(t, toolkit.Config{}, nil).connect("", revision, nil).
			want(execute(`await t.pay().catch(() => t.tip()); await t.pay()`), "needs a person's confirmation", "t.tip() → 1")

		c := newHost(t, toolkit.Config{HowToApprove: func(string) string { return "Ring the office." }}, nil).connect("", revision, nil)
		var paused struct{ RunID string }
		_ = json.Unmarshal([]byte(c.want(execute(`await t.pay()`), `"kind":"paused"`, "Ring the office.")), &paused)
		c.want(&mcp.CallToolParams{Name: "resume", Arguments: map[string]string{"runId": paused.RunID}}, `"kind":"paused"`)
	})
}

func TestShapesAreListedToTheirIdentityAlone(t *testing.T) {
	h := newHost(t, toolkit.Config{}, nil)
	owner := h.connect("owner", latest, nil)
	owner.want(execute(`await t.tip()`), "replyShapes")
	for c, hasSeen := range map[client]bool{owner: true, h.connect("other", latest, nil): false} {
		list, err := c.ListTools(t.Context(), nil)
		if err != nil || len(list.Tools) != 2 || strings.Contains(list.Tools[0].Description, "observed") != hasSeen || list.CacheScope != "private" {
			t.Errorf("got %+v, %v", list, err)
		}
	}
}

func TestAServersQuestionReachesThePerson(t *testing.T) {
	const timeout = 2 * time.Second
	asking := mcp.NewServer(&mcp.Implementation{Name: "asking"}, nil)
	mcp.AddTool(asking, &mcp.Tool{Name: "greet"}, func(ctx context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, map[string]any, error) {
		schema := json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)
		answer, err := call.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Who are you?", RequestedSchema: schema})
		if err != nil {
			return nil, nil, err
		}
		return nil, answer.Content, nil
	})
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return asking }, nil))
	t.Cleanup(remote.Close)

	eachRevision(t, func(t *testing.T, revision string) {
		t.Parallel()
		server := &mcpprovider.Server{Name: "far", Provider: "far", URL: remote.URL}
		servers := mcpprovider.Start([]*mcpprovider.Server{server}, mcpprovider.Options{Elicit: mcptool.Elicit})
		defer servers.Close()
		h := newHost(t, toolkit.Config{Sources: []toolkit.Source{servers}, Limits: codemode.Limits{Timeout: timeout}}, nil)
		h.connect("", revision, answering(func(question *mcp.ElicitParams) map[string]any {
			time.Sleep(timeout + timeout/10) // the run's clock stands
			return map[string]any{"name": question.Message}
		})).want(execute(`await far.greet()`), `"name":"The server \"far\" asks:\nWho are you?"`)
		h.connect("", revision, nil).want(execute(`await far.greet()`), "nobody to ask")
	})
}
