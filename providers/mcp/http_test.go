package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/mcp"
)

func TestTheIdleStreamCannotHarmASession(t *testing.T) {
	t.Parallel()
	closes := &fake{quirk: func(x *exchange) bool {
		if x.Method == "tools/call" {
			x.await(func() bool { return x.seen[http.MethodGet] > 3 })
		}
		return x.r.Method == http.MethodGet && x.events(": hello")
	}}
	start(t, mcp.Options{}, closes.start(t)).run(`await m.write()`, `1`)

	silent := &fake{quirk: func(x *exchange) bool {
		x.await(func() bool { return x.r.Method != http.MethodGet })
		return false
	}}
	start(t, mcp.Options{}, silent.start(t)).run(`await m.write()`, `1`)
}

func TestAStatusIsARefusalWithAllThatItSays(t *testing.T) {
	t.Parallel()
	for status, outcome := range map[int]string{400: "refused", 401: "refused", 403: "refused", 429: "refused", 502: "unknown", 503: "unknown"} {
		f := &fake{quirk: func(x *exchange) bool {
			x.w.Header().Set("Retry-After", "700") // past the deadline
			return x.Method == "tools/call" && x.seen["write"] == 1 && x.send(status, `{"why":"open-sesame is over its quota"}`)
		}}
		server := f.start(t)
		server.Secrets = map[string]string{"open-sesame": "<key>"}
		r := start(t, mcp.Options{}, server)
		r.run(`await m.write().catch(({outcome = "refused", data, message}) => [outcome, data, /<key> is over its quota.*Retry after 700 s/.test(message)])`,
			fmt.Sprintf(`[%q,{"status":%d,"body":{"why":"<key> is over its quota"},"retryAfter":700},true]`, outcome, status))
		r.run(`await m.write()`, `1`)
		if f.count("write") != 2 {
			t.Errorf("after a %d, two calls were sent %d times", status, f.count("write"))
		}
	}
}

func TestAForgottenSessionIsReplaced(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{404, "", `[null,3,3]`},
		{400, "Bad Request", `[null,3,3]`},
		{503, "No valid session ID", `["unknown",3,3]`},
		{503, "upstream reset", `["unknown",3,3]`}, // a proxy says this when the server dies in the middle of a write
	} {
		f := &fake{quirk: func(x *exchange) bool {
			return x.r.Header.Get("Mcp-Session-Id") != "" && !x.inSession() && x.send(c.status, c.body)
		}}
		r := start(t, mcp.Options{}, f.start(t))
		f.mu.Lock()
		f.session++
		f.mu.Unlock()
		r.run(`await Promise.all([m.write(), m.write(), m.write()].map((call) => call.catch((error) => error.outcome)))`, c.want)
	}
}

func TestAWriteWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*exchange) bool{
		"a dropped connection": func(*exchange) bool { panic(http.ErrAbortHandler) },
		"an empty stream":      func(x *exchange) bool { return x.events(": nothing") },
		"a page":               func(x *exchange) bool { return x.ok("<html>") },
	} {
		f := &fake{quirk: func(x *exchange) bool { return x.Method == "tools/call" && lose(x) }}
		start(t, mcp.Options{}, f.start(t)).run(`await m.write().catch((error) => error.outcome)`, `"unknown"`)
		if f.count("write") != 1 {
			t.Errorf("after %s it was sent %d times", name, f.count("write"))
		}
	}
}

func TestAPageThatAServerWantsVisitedIsNamed(t *testing.T) {
	t.Parallel()
	f := &fake{quirk: func(x *exchange) bool {
		const data = `{"elicitations":[{"mode":"url","elicitationId":"1","url":"https://example.invalid/connect","message":"Authorize"}]}`
		return x.Method == "tools/call" && x.ok(x.failure(`{"code":-32042,"message":"More is needed.","data":`+data+`}`))
	}}
	shown := make(chan string, 1)
	show := func(_ context.Context, question mcp.Elicitation) (mcp.Answer, error) {
		shown <- question.URL
		return mcp.Answer{Action: "accept"}, nil
	}
	start(t, mcp.Options{Elicit: show}, f.start(t)).run(`await m.write()`, "!A person must open https://example.invalid/connect")
	if testbed.Await(t, "the page", shown) != "https://example.invalid/connect" {
		t.Error("the person was shown another page")
	}
}

func TestHeadersStayWithTheirServer(t *testing.T) {
	t.Parallel()
	other := &fake{}
	elsewhere := other.start(t).URL
	redirecting := remote(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect))
	start(t, mcp.Options{}, redirecting).run(`await m.read()`, "!is not followed")

	pointing := (&fake{quirk: func(x *exchange) bool { return x.events("event: endpoint\ndata: " + elsewhere) }}).start(t)
	pointing.SSE = true
	start(t, mcp.Options{}, pointing).run(`await m.read()`, "!not on its own origin")
	if other.count("initialize")+other.count("server/discover") != 0 {
		t.Error("the other server was reached")
	}
}

// sdkServer has a resource, a tool that links to it, and a tool that asks a question.
func sdkServer(*http.Request) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "sdk"}, &sdk.ServerOptions{PageSize: 1})
	read := func(_ context.Context, r *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: r.Params.URI, Text: "text of " + r.Params.URI}}}, nil
	}
	server.AddResource(&sdk.Resource{URI: "doc://1", Name: "one"}, read)
	server.AddResource(&sdk.Resource{URI: "doc://2/café", Name: "two"}, read)
	server.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: "row://{id}", Name: "row"}, read)
	object := map[string]any{"type": "object"}
	server.AddTool(&sdk.Tool{Name: "list-resources", InputSchema: object}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.ResourceLink{URI: "row://7", Name: "seven"}}}, nil
	})
	server.AddTool(&sdk.Tool{Name: "greet", InputSchema: object}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		answer, answered := r.Params.InputResponses["who"].(*sdk.ElicitResult)
		if !answered {
			form := map[string]any{"type": "object", "properties": map[string]any{"name": map[string]any{"type": "string"}}}
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"who": &sdk.ElicitParams{Message: "Who?", RequestedSchema: form}}}, nil
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint(answer.Content["name"])}}}, nil
	})
	return server
}

func TestResourcesAndQuestionsOverEachTransport(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.Handler{
		"sessions":  sdk.NewStreamableHTTPHandler(sdkServer, nil),
		"stateless": sdk.NewStreamableHTTPHandler(sdkServer, &sdk.StreamableHTTPOptions{Stateless: true}),
		"sse":       sdk.NewSSEHandler(sdkServer, nil), // with no "type" to say so
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, mcp.Options{Elicit: answerWithIdentity}, remote(t, handler))
			r.run(`await m.greet()`, `"mWho?"`)
			r.run(`const {resources, resourceTemplates} = await m.mcp_list_resources();
				const read = await Promise.all([...resources, (await m.list_resources()).content[0]].map((link) => m.read_resource(link)));
				[read.map(({contents}) => contents[0].text), resourceTemplates[0].uriTemplate]`,
				`[["text of doc://1","text of doc://2/café","text of row://7"],"row://{id}"]`)
			r.run(`await m.read_resource({uri: "no://such"})`, "!not found")
		})
	}
}
