package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/mcp"
)

// Every local server here also prints a banner with no newline, has an array for a capability, and answers a
// notification with an error.
func TestAReplyIsFoundAmongWhatElseAServerPrints(t *testing.T) {
	t.Parallel()
	r := start(t, mcp.Options{}, local(""))
	r.run(`await m.dots()`, `"done"`)
	r.run(`await m.null_id()`, "!an error that names no request: Parse error")
	r.run(`(await Promise.allSettled([m.slow(), m.null_id(), m.slow()])).map(({status}) => status)`, `["fulfilled","rejected","fulfilled"]`)
	start(t, mcp.Options{}, local("stateless")).run(`await m.dots()`, `"done"`)
}

// giveUpAt returns a stage that stops waiting for a call at a signal, while the run goes on.
func giveUpAt(signal <-chan string) []codemode.Stage {
	return []codemode.Stage{func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
		ctx, cancel := context.WithCancel(ctx)
		go func() {
			<-signal
			cancel()
		}()
		return next(ctx, call)
	}}
}

func signalOnBegan(began chan<- string) func(server, line string) {
	return func(_, line string) {
		if line == "began" {
			began <- line
		}
	}
}

func TestAServerThatStopsAnsweringIsRestarted(t *testing.T) {
	t.Parallel()
	warnings, began := make(chan string, 10), make(chan string, 10)
	r := start(t, mcp.Options{
		OnWarning: func(message string) { warnings <- message },
		OnOutput:  signalOnBegan(began),
	}, local(""))
	first := r.execute(codemode.Request{Code: `await m.pid()`}).Value

	r.execute(codemode.Request{Code: `await m.slow()`, Stages: giveUpAt(began)})
	r.run(`await m.pid()`, string(first)) // it was only busy

	hang := codemode.Request{Code: `await m.hang().catch((error) => error.outcome)`, Stages: giveUpAt(began)}
	testbed.WantValue(t, r.execute(hang), `"unknown"`)
	r.run(fmt.Sprintf(`await m.pid() !== %s`, first), `true`)
	warning := testbed.Await(t, "a warning", warnings)
	if !strings.Contains(warning, "stopped answering") {
		t.Error(warning)
	}
}

func TestRootsAreOfferedOnlyIfConfigured(t *testing.T) {
	t.Parallel()
	start(t, mcp.Options{}, local("")).run(`await m.capabilities()`, `{}`)
	server := local("")
	server.Roots = []string{"file:///my%20notes"}
	start(t, mcp.Options{}, server).run(`[await m.capabilities(), await m.ask({method: "roots/list"})]`,
		`[{"roots":{}},{"roots":[{"uri":"file:///my%20notes","name":"my notes"}]}]`)
}

const ask = `m.ask({method: "elicitation/create", params: {message: "Who?", requestedSchema: {properties: {name: {}, size: {default: 2}}}}})`

func answerWithIdentity(ctx context.Context, question mcp.Elicitation) (mcp.Answer, error) {
	content := fmt.Sprintf(`{"name":%q}`, question.Server+question.Message+codemode.Identity(ctx))
	return mcp.Answer{Action: "accept", Content: json.RawMessage(content)}, nil
}

func TestAQuestionReachesWhoeverMadeTheCall(t *testing.T) {
	t.Parallel()
	r := start(t, mcp.Options{Elicit: answerWithIdentity}, local(""))
	asker, bystander := *r, *r
	asker.identity, bystander.identity = "asker", "bystander"
	var runs sync.WaitGroup
	runs.Go(func() { bystander.run(`await m.slow()`, `true`) })
	asker.run(`await `+ask, `{"action":"accept","content":{"name":"mWho?asker","size":2}}`)
	runs.Wait()
	r.run(`(await m.ask({method: "elicitation/create", params: {mode: "url", url: "javascript:1"}})).code`, `-32602`)
	r.run(`(await m.ask({method: "sampling/createMessage"})).code`, `-32601`)
}

func TestAQuestionThatMayBeAnothersIsRefused(t *testing.T) {
	t.Parallel()
	began := make(chan string, 10)
	r := start(t, mcp.Options{Elicit: answerWithIdentity, OnOutput: signalOnBegan(began)}, local(""))
	r.identity = "gone"
	r.execute(codemode.Request{Code: `await m.slow()`, Stages: giveUpAt(began)})
	r.identity = "asker"
	r.run(`(await `+ask+`).message.includes("not known whom to ask")`, `true`)
}

func TestAPanicWhileAskingFailsOnlyTheQuestion(t *testing.T) {
	t.Parallel()
	broken := func(context.Context, mcp.Elicitation) (mcp.Answer, error) { panic("no screen") }
	start(t, mcp.Options{Elicit: broken}, local("")).run(`(await `+ask+`).message.endsWith("no screen")`, `true`)
}

func TestARunIsToldThatNobodyCouldBeAsked(t *testing.T) {
	t.Parallel()
	result := start(t, mcp.Options{}, local("")).run(`"code" in await `+ask, `true`)
	logs := strings.Join(testbed.LogTexts(result), "")
	if !strings.Contains(logs, `its question "Who?" went unanswered: there is nobody to ask`) {
		t.Errorf("it logged %q", logs)
	}
}
