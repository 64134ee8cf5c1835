package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/mcp"
)

func TestTheStatelessRevisionIsTriedAfterARefusalOfInitialize(t *testing.T) {
	t.Parallel()
	f := &fake{stateless: true, quirk: func(x *exchange) bool { return x.seen["initialize"] == 0 && x.send(500, "") }}
	start(t, mcp.Options{}, f.start(t)).run(`await m.read()`, `0`)

	future := &fake{quirk: func(x *exchange) bool {
		return x.send(400, x.failure(`{"code":-32022,"message":"no","data":{"supported":["2031-01-01"]}}`))
	}}
	start(t, mcp.Options{}, future.start(t)).run(`await m.read()`, `!it offers protocol version "2031-01-01"`)
}

func TestAStaleListIsFetchedAgain(t *testing.T) {
	t.Parallel()
	f := &fake{stateless: true, quirk: func(x *exchange) bool {
		tools := "write"
		if x.seen["write"] > 0 {
			tools += " sprouted"
		}
		return x.Method == "tools/list" && x.ok(x.result(toolList(tools, `,"ttlMs":0`)))
	}}
	r := start(t, mcp.Options{}, f.start(t))
	before := r.Providers()[0].Tools
	r.Wait(t.Context())
	if f.count("tools/list") < 2 || &before[0] != &r.Providers()[0].Tools[0] {
		t.Error("a list that is fetched again, and is the same, should stay the same slice")
	}
	r.run(`await m.write(); await m.sprouted()`, `0`)

	lasting := &fake{stateless: true}
	start(t, mcp.Options{}, lasting.start(t)).run(`await m.read(); await m.missing()`, "!not found")
	if lasting.count("tools/list") != 1 {
		t.Errorf("a list that is still fresh was fetched %d times", lasting.count("tools/list"))
	}
}

func TestADroppedSubscriptionIsOpenedAgain(t *testing.T) {
	t.Parallel()
	f := &fake{stateless: true, quirk: func(x *exchange) bool {
		switch streams := x.seen["subscriptions/listen"]; {
		case x.Method == "subscriptions/listen" && streams < 3:
			return x.events(": dropped")
		case x.Method == "subscriptions/listen":
			return x.events(`data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		case x.Method == "tools/list" && streams >= 3:
			return x.ok(x.result(toolList("sprouted", "")))
		}
		return false
	}}
	r := start(t, mcp.Options{}, f.start(t))
	for changed := r.Changed(); r.Providers()[0].Tools[0].Name != "sprouted"; changed = r.Changed() {
		select {
		case <-changed:
		case <-time.After(testbed.Patience):
			t.Fatal("the change was not announced")
		}
	}
}

func TestAnEmptyCursorAndMirroredParameters(t *testing.T) {
	t.Parallel()
	marked := func(name, header string) string {
		return `{"name":"` + name + `","inputSchema":{"properties":{"at":{"properties":{"region":{"type":"string","x-mcp-header":"` + header + `"}}}}}}`
	}
	f := &fake{stateless: true, quirk: func(x *exchange) bool {
		switch {
		case x.Method == "tools/list" && x.Params.Cursor == nil:
			return x.ok(x.result(`{"tools":[` + marked("bad", "bad name") + `],"nextCursor":""}`))
		case x.Method == "tools/list":
			return x.ok(x.result(`{"tools":[` + marked("good", "Region") + `]}`))
		}
		return x.Method == "tools/call" && x.ok(x.value(x.r.Header.Get("Mcp-Name")+" "+x.r.Header.Get("Mcp-Param-Region")))
	}}
	warnings := make(chan string, 10)
	r := start(t, mcp.Options{OnWarning: func(message string) { warnings <- message }}, f.start(t))
	r.run(`[Object.keys(m), await m.good({at: {region: "eu"}}), await m.good({at: {region: "a\r\nb: c"}})]`,
		`[["good"],"good eu","good =?base64?YQ0KYjogYw==?="]`)
	warning := testbed.Await(t, "a warning", warnings)
	if !strings.Contains(warning, `Tool "bad" of server "m" is left out`) {
		t.Error(warning)
	}
}

const question = `"inputRequests":{"who":{"method":"elicitation/create","params":{"message":"Who?"}}}`

func TestATaskIsFollowedToItsEnd(t *testing.T) {
	t.Parallel()
	var answers json.RawMessage
	polled := make(chan string, 1000)
	f := &fake{stateless: true, quirk: func(x *exchange) bool {
		switch {
		case x.Method == "tools/call":
			return x.ok(x.result(`{"resultType":"task","status":"working","taskId":` + string(x.Params.Arguments[len(`{"id":`):])))
		case x.Method == "tasks/update":
			answers = x.Params.InputResponses
			return x.ok(x.result(`{}`))
		case x.Method != "tasks/get" || x.r.Header.Get("Mcp-Name") != x.Params.TaskID || x.Params.TaskID == "lost":
			return false
		case x.Params.TaskID == "fails":
			return x.ok(x.result(`{"status":"failed","error":{"code":7,"message":"it broke"}}`))
		case x.Params.TaskID == "endless":
			polled <- x.Params.TaskID
			return x.ok(x.result(`{"status":"working"}`))
		case x.seen["tasks/get"] < 3:
			return x.ok(x.result(`{"status":"input_required","pollIntervalMs":1,` + question + `}`))
		}
		return x.ok(x.result(`{"status":"completed","result":{"structuredContent":` + string(answers) + `}}`))
	}}
	r := start(t, mcp.Options{Elicit: answerWithIdentity}, f.start(t))
	r.run(`await m.write({id: "asks"})`, `{"who":{"action":"accept","content":{"name":"mWho?"}}}`)
	r.run(`await m.write({id: "fails"})`, "!it broke")
	if f.count("tasks/update") != 1 || f.count("tasks/cancel") != 0 {
		t.Error("a question should be answered once, and a task that has ended left alone")
	}
	r.run(`await m.write({id: "lost"}).catch((error) => error.outcome)`, `"unknown"`)
	r.execute(codemode.Request{Code: `await m.write({id: "endless"})`, Stages: giveUpAt(polled)})
	testbed.Eventually(t, "both tasks are cancelled", func() bool { return f.count("tasks/cancel") == 2 })
}

func TestAToolThatRequiresAnOlderTaskIsCalledAsOne(t *testing.T) {
	t.Parallel()
	f := &fake{quirk: func(x *exchange) bool {
		switch {
		case x.Method == "tools/list":
			return x.ok(x.result(`{"tools":[{"name":"write","execution":{"taskSupport":"required"}}]}`))
		case x.Method == "tools/call" && x.Params.Task != nil:
			return x.ok(x.result(`{"task":{"taskId":"t1","status":"working"}}`))
		}
		return x.Method == "tasks/result" && x.ok(x.value(x.Params.TaskID))
	}}
	start(t, mcp.Options{}, f.start(t)).run(`await m.write()`, `"t1"`)
}

func TestACallIsNotBegunAgainWhenALaterStepCannotBeSent(t *testing.T) {
	t.Parallel()
	for _, result := range []string{
		`{"resultType":"task","taskId":"t1"}`,
		`{"resultType":"input_required","requestState":"1"}`,
	} {
		f := &fake{stateless: true, quirk: func(x *exchange) bool { return x.Method == "tools/call" && x.ok(x.result(result)) }}
		failing := func(context.Context, string, string) (http.Header, error) {
			if f.count("write") > 0 {
				return nil, errors.New("the vault is down")
			}
			return nil, nil
		}
		r := start(t, mcp.Options{Credentials: failing}, f.start(t))
		r.run(`await m.write().catch(({outcome, message}) => [outcome, message.includes("the vault is down")])`, `["unknown",true]`)
	}
}

func TestAServerCannotAskForEver(t *testing.T) {
	t.Parallel()
	f := &fake{stateless: true, quirk: func(x *exchange) bool {
		return x.Method == "tools/call" && x.ok(x.result(`{"resultType":"input_required",`+question+`}`))
	}}
	server := f.start(t)
	start(t, mcp.Options{Elicit: answerWithIdentity}, server).run(`await m.write()`, "!still wanted input after 32 rounds")
	start(t, mcp.Options{}, server).run(`await m.write()`, `!its question "Who?" went unanswered: there is nobody to ask`)
}
