package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/daemon"
)

const shop = `"providers":[{"name":"shop","tools":[
	{"name":"find","readOnly":true,"inputSchema":{"type":"object","properties":{"id":{"type":"integer"}}}},
	{"name":"refund","needsApproval":true},{"name":"wipe"}]}],"policy":{"deny":["wipe"]}`

// prepare returns the member of params that names a new toolkit.
func (p *peer) prepare(params string, parts ...string) string {
	p.t.Helper()
	var response struct{ Result struct{ Toolkit string } }
	text := p.request(1, "prepareToolkit", "{"+strings.ReplaceAll(params, "\n", "")+"}").want(append(parts, `"result"`)...)
	_ = json.Unmarshal([]byte(text), &response)
	return fmt.Sprintf(`"toolkit":%q`, response.Result.Toolkit)
}

func (p *peer) callExecute(kit, code string) *peer {
	p.t.Helper()
	return p.request(2, "callToolkit", fmt.Sprintf(`{%s,"name":"execute","arguments":{"code":%q}}`, kit, code))
}

// reply answers a callTool, which must hold each part.
func (p *peer) reply(value string, parts ...string) *peer {
	p.t.Helper()
	var call struct{ ID json.RawMessage }
	_ = json.Unmarshal([]byte(p.want(append(parts, `"callTool"`)...)), &call)
	return p.send(`{"jsonrpc":"2.0","id":` + string(call.ID) + `,"result":{"value":` + value + `}}`)
}

func TestAToolkitServesAModel(t *testing.T) {
	s := embed(t, daemon.Config{})
	p := s.socket()
	p.request(0, "initialize", "{}").want(`"toolkit"`)
	kit := p.prepare(shop, `find(input?: { id?: number }): Promise<unknown>`, `"name":"resume"`, `"session"`, "They have 1m0s")
	p.callExecute(kit, `(await shop.find({id: null})).total`).reply(`{"total":3}`, `"args":[{}]`, `"run":2`).
		want(`\"result\":3`, `{ total: number }`, `"isError":false`, `"images":[]`)
	p.request(3, "describeToolkit", "{"+kit+"}").want(`Promise<{ total: number }>`)
	p.callExecute(kit, `await shop.find({idd: 1})`).want(`unknown key`, `"isError":true`)
	p.callExecute(kit, `await shop.wipe()`).want(`is not allowed`)
	p.callExecute(kit, `Uint8Array.fromBase64("iVBORw0KGgoAAAANSUhEUg==")`).want(`"images":[{"mimeType":"image/png","data":"iVBORw0KGgoAAAANSUhEUg=="}]`)
	p.request(3, "callToolkit", `{`+kit+`,"name":"search","arguments":{"query":"refund"}}`).want(`Best first: shop.refund`)
	p.request(3, "callToolkit", `{`+kit+`,"name":"execute","arguments":"1"}`).want(`it takes one object`, `"isError":true`)
	p.request(3, "callToolkit", `{`+kit+`,"name":"execute","arguments":{"code":"for (;;) x;"},"inputs":{"x":1},"limits":{"timeoutMs":50}}`).want(`timed out after 50ms`)
	if runs := s.metric(`runs_total{outcome="timeout"}`); runs != 1 {
		t.Errorf("%v timeouts were counted", runs)
	}

	p.request(3, "callToolkit", `{`+kit+`,"name":"execute","limits":{"timeoutMs":1e9}}`).want(`INVALID_REQUEST`)
	p.request(3, "resumeToolkit", `{`+kit+`,"runId":"none"}`).want(`"error"`, `UNKNOWN_RUN`)
	p.request(3, "prepareToolkit", `{"providers":[{"name":"no name"}]}`).want(`not a valid JavaScript identifier`)
	s.socket().callExecute(kit, `1`).want(`this connection has no toolkit`)
	p.request(3, "releaseToolkit", "{"+kit+"}").want(`"result":{}`)
	p.callExecute(kit, `1`).want(`this connection has no toolkit`)

	bare := p.prepare(shop + `,"resumeTool":false,"sessions":false`)
	if text := p.request(3, "describeToolkit", "{"+bare+"}").want(); strings.Contains(text, `"resume"`) || strings.Contains(text, "session") {
		t.Errorf("got %s", text)
	}
	p.request(3, "callToolkit", `{`+bare+`,"name":"execute","arguments":{"code":"1","session":"a"}}`).want(`unknown key`)
}

func TestAToolkitHasTheDaemonsOwnProviders(t *testing.T) {
	grant := func(_ context.Context, request *codemode.Request) {
		whoami := codemode.NewTool("whoami", "", func(context.Context, struct{}) (string, error) { return "whoami", nil })
		request.Providers = append(request.Providers, codemode.Provider{Name: "own", Tools: []codemode.Tool{whoami}})
	}
	p := embed(t, daemon.Config{Grant: grant}).socket()
	kit := p.prepare(shop, `declare const own`)
	p.callExecute(kit, `[await own.whoami(), (await codemode.search("whoami"))[0].name, await shop.find()]`).reply(`7`).
		want(`\"result\":[\"whoami\",\"own.whoami\",7]`)
}

func TestAToolkitsRunIsResumedByAnother(t *testing.T) {
	s := embed(t, daemon.Config{})
	first := s.socket()
	start := `{` + first.prepare(shop) + `,"name":"execute","runId":"r","session":"s","arguments":{"code":"const ids = [await shop.refund(1), await shop.refund(2)]"}}`
	for range 2 {
		first.request(2, "callToolkit", start).want(`"runId":"r"`, `"pending":[{"index":0,"provider":"shop","tool":"refund","args":[1]}]`, `"question":"Allow shop.refund`)
	}

	p := s.socket()
	kit := p.prepare(shop)
	p.request(3, "resumeToolkit", `{`+kit+`,"runId":"r","decisions":[{"approve":true}]}`).want(`needs \"index\"`)
	p.request(3, "resumeToolkit", `{`+kit+`,"runId":"r","decisions":[{"index":0,"approve":true,"forRun":true}]}`).
		reply(`"a"`, `"approved":true`).reply(`"b"`, `"args":[2]`).want(`"isError":false`)
	p.request(4, "callToolkit", `{`+kit+`,"name":"execute","session":"s","arguments":{"code":"ids.join()"}}`).want(`\"result\":\"a,b\"`)
}
