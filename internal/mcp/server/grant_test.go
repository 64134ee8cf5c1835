package mcpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	daemonclient "github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	mcpserver "github.com/codemode/codemode/internal/mcp/server"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	mcpprovider "github.com/codemode/codemode/providers/mcp"
)

// local is the entry of a mock that behaves so, with further keys.
func local(behaviour, keys string) string {
	self, _ := json.Marshal(os.Args[0])
	return fmt.Sprintf(`{"command":%s,"env":{"MOCK":%q,"API_KEY":"hunter2-hunter2"},%s}`, self, behaviour, keys)
}

func remote(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return fmt.Sprintf(`{"url":%q,"headers":{"Authorization":"Bearer open-sesame"}}`, server.URL)
}

func open(t *testing.T, options mcpprovider.Options, entries string) *mcpserver.Gateway {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mcp.json")
	if err := os.WriteFile(path, []byte(`{"mcpServers":{`+entries+`}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	servers, err := mcpconfig.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	g := mcpserver.New(mcpprovider.Start(servers, options), options)
	t.Cleanup(func() { _ = g.Close() })
	g.Settle(t.Context())
	return g
}

// A runner runs programs against a gateway. want is the answer's JSON, or after a ! a part of the failure's message.
type runner func(code, want string)

func runnerOf(t *testing.T, g *mcpserver.Gateway, engine pool.Engine) runner {
	executor := testbed.New(t, pool.Config{Engine: engine})
	return func(code, want string) {
		t.Helper()
		req := codemode.Request{Code: code}
		g.Grant(&req, false)
		result := testbed.Execute(t, executor, req)
		if part, fails := strings.CutPrefix(want, "!"); fails && (result.Error == nil || !strings.Contains(result.Error.Message, part)) ||
			!fails && string(result.Value) != want {
			t.Errorf("%s\ngot %.300s, %v\nwant %s", code, result.Value, result.Error, want)
		}
	}
}

func eachTransport(t *testing.T, options mcpprovider.Options, test func(runner)) {
	for name, entry := range map[string]func(*testing.T) string{
		"stdio":  func(*testing.T) string { return local("serve", "") },
		"events": func(t *testing.T) string { return remote(t, &mock{}) },
		"json":   func(t *testing.T) string { return remote(t, &mock{json: true}) },
	} {
		t.Run(name, func(t *testing.T) { test(runnerOf(t, open(t, options, `"m":`+entry(t)), pool.QuickJS)) })
	}
}

func TestWhatAGuestGetsOfAResult(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		run := runnerOf(t, open(t, mcpprovider.Options{}, `"my-mock":`+local("serve", "")), engine)
		for result, want := range map[string]string{
			`{isError: true, content: [text("no"), text("never")], structuredContent: {}}`: "!no\nnever",
			`{isError: true, content: []}`:                                  "!The tool failed",
			`{content: [text("1")], structuredContent: {z: 1, a: 2}}`:       `{"z":1,"a":2}`,
			`{content: [text("[1,"), text("2]")], structuredContent: null}`: `[1,2]`,
			`{content: [text("a <b>"), text("c")]}`:                         `"a <b>\nc"`,
			`{content: [text('{"id": 12345678901234567891}')]}`:             `{"id":12345678901234567891}`,
			`{content: []}`: `null`,
			`{content: [text("a"), {type: "hologram"}]}`: `{"content":[{"type":"text","text":"a"},{"type":"hologram"}]}`,
		} {
			run(`const text = (text) => ({type: "text", text}); await my_mock.reply(`+result+`)`, want)
		}
		run(`await codemode.raw("my_mock.reply", {isError: true, content: []})`, `{"isError":true,"content":[]}`)
		run(`await codemode.raw('my_mock["a.b"]').then((result) => result.structuredContent)`, `"a.b"`)
		run(`await codemode.raw("write")`, `!Nearest: "my_mock.write"`)
		run(`[await my_mock.echo(), await my_mock.echo(undefined), await my_mock.echo({n: 2n ** 70n})]`, `[{},{},{"n":1180591620717411303424}]`)
		run(`[await my_mock["a-b"](), await my_mock.odd()]`, `["a-b","odd"]`)
		run(`await my_mock.a_b()`, "!is ambiguous")
		run(`await my_mock.wrte({n: 1})`, `!Tool "wrte" not found. Nearest: "write"`)
		run(`await my_mock.write({n: 1, dry_run: true})`, `!unknown key "dry_run". Nearest: "dryRun"`)
		run(`await my_mock.write(1)`, `!it takes one object: { n, dryRun }`)
		run(`const {written, capabilities} = await my_mock.state(); [written, capabilities]`, `[null,{}]`)
		run(`(await codemode.search({query: "store a number", limit: 1})).map((found) => found.name)`, `["my_mock.write"]`)
		run(`(await codemode.search("a.b"))[0].declaration.includes('"a.b"(')`, `true`)
	})
}

func TestWritesKeepTheirOrderAndReadsOverlap(t *testing.T) {
	eachTransport(t, mcpprovider.Options{}, func(run runner) {
		run(`const all = Array.from({length: 100}, (_, n) => n);
			await Promise.all(all.flatMap((n) => [n % 7 ? m.write({n}) : codemode.raw("m.write", {n}), m.write({}).catch(() => {})]));
			(await m.state()).written.join() === all.join()`, `true`)
		run(`await Promise.all([m.meet_to_write({n: 4}), m.meet({n: 4}), m.meet({n: 4}), m.meet({n: 4})])`, `[4,4,4,4]`)
	})
}

func TestWritesOfSeveralRunsDoNotOverlap(t *testing.T) {
	run := runnerOf(t, open(t, mcpprovider.Options{}, `"m":`+local("serve", "")+`,"free":`+local("serve", `"parallel":true`)), pool.QuickJS)
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() { run(`for (let n = 0; n < 20; n++) await m.write({n}); 1`, `1`) })
	}
	runs.Wait()
	run(`(await m.state()).written.length`, `60`)
	run(`await Promise.all([free.meet_to_write({n: 2}), free.meet_to_write({n: 2})])`, `[2,2]`)
	run(`m.echo(...Array(2000).fill(0)).catch(() => {}); await m.write({n: 5})`, `5`) // the first call is never dispatched
}

func TestABadReplyFailsItsCallAlone(t *testing.T) {
	eachTransport(t, mcpprovider.Options{Payload: 64 << 10}, func(run runner) {
		run(`await m.write({n: 1}); await m.big({n: 100000})`, "!is over the limit of 256 KiB")
		run(`await m.garble()`, "!not valid JSON-RPC")
		run(`[(await m.big({n: 1000})).length, (await m.state()).written]`, `[7000,[1]]`)
	})
}

func TestAChangedListIsFollowed(t *testing.T) {
	run := runnerOf(t, open(t, mcpprovider.Options{}, `"m":`+local("serve", "")), pool.QuickJS)
	run(`await m.sprouted()`, "!not found")
	run(`await m.grow(); await m.sprouted()`, `"sprouted"`)
	run(`Object.keys(m).includes("sprouted")`, `true`)
}

func TestAServerThatIsDownFailsOnlyItsOwnCalls(t *testing.T) {
	t.Setenv("UNRELATED_TOKEN", "not for servers")
	entries := `"m":` + local("serve", "") + `,"crash":` + local("crash", "") + `,"none":{"command":"no-such-command"},"locked":` +
		strings.Replace(remote(t, &mock{}), "open-sesame", "wrong", 1)
	run := runnerOf(t, open(t, mcpprovider.Options{}, entries), pool.QuickJS)
	run(`await crash.anything()`, `!Server "crash" could not be started: its process ended (exit status 7). It last said: cannot log in with ${API_KEY}`)
	run(`await none.anything()`, `!"no-such-command": executable file not found`)
	run(`await locked.state()`, `!Unauthorized`)
	run(`await m.write({n: 1}); await m.die()`, "!outcome is unknown: its process ended (exit status 3)")
	run(`const {written, env} = await m.state(); [written, env.some((pair) => pair.startsWith("UNRELATED"))]`, `[null,false]`)

	run = runnerOf(t, open(t, mcpprovider.Options{StartTimeout: 100 * time.Millisecond}, `"hang":`+local("hang", "")), pool.QuickJS)
	run(`await hang.anything()`, "!did not answer within 100ms")
}

func TestAForgottenSessionIsOpenedAgain(t *testing.T) {
	server := &mock{}
	run := runnerOf(t, open(t, mcpprovider.Options{}, `"m":`+remote(t, server)), pool.QuickJS)
	run(`await m.write({n: 1})`, `1`)
	server.mu.Lock()
	server.session++
	server.mu.Unlock()
	run(`await m.write({n: 2})`, `!it has forgotten our session`)
	server.mu.Lock()
	server.session++
	server.mu.Unlock()
	run(`await m.state(); await m.write({n: 2}); (await m.state()).written`, `[1,2]`)
}

func TestServersOfOtherVersions(t *testing.T) {
	serve := func(versions ...string) func(*http.Request) *mcp.Server {
		server := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, &mcp.ServerOptions{SupportedProtocolVersions: versions})
		mcp.AddTool(server, &mcp.Tool{Name: "twice"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct{ N int }) (*mcp.CallToolResult, map[string]int, error) {
			return nil, map[string]int{"n": 2 * in.N}, nil
		})
		return func(*http.Request) *mcp.Server { return server }
	}
	entries := `"usual":` + remote(t, mcp.NewStreamableHTTPHandler(serve(), nil)) +
		`,"newest":` + remote(t, mcp.NewStreamableHTTPHandler(serve("2026-07-28"), &mcp.StreamableHTTPOptions{Stateless: true})) +
		`,"old":` + strings.Replace(remote(t, mcp.NewSSEHandler(serve(), nil)), "{", `{"type":"sse",`, 1)
	run := runnerOf(t, open(t, mcpprovider.Options{}, entries), pool.QuickJS)
	run(`await Promise.all([usual, newest, old].map((server, N) => server.twice({N})))`, `[{"n":0},{"n":2},{"n":4}]`)
}

func TestPolicy(t *testing.T) {
	warnings := make(chan string, 10)
	g := open(t, mcpprovider.Options{OnWarning: func(message string) { warnings <- message }},
		`"denying":`+local("serve", `"deny":["meet_*","erase","purge_*"],"confirm":["write"]`)+
			`,"allowing":`+local("serve", `"allow":["state","write"],"disabledTools":["write"]`)+`,"reading":`+local("serve", `"readOnly":true`))
	run := runnerOf(t, g, pool.QuickJS)
	run(`[Object.keys(allowing), Object.keys(reading)]`, `[["state"],["reply","meet","state"]]`)
	run(`await denying["meet-to-write"]()`, "!is not allowed: it is on the deny list")
	run(`await allowing.echo()`, "!is not allowed: it is not on the allow list")
	run(`await __callTool("reading", "write", {n: 1})`, "!is not allowed: only read-only tools are")
	run(`await codemode.raw("reading.write", {n: 1})`, "!is not allowed")
	run(`await denying.write({n: 1})`, "!needs a person's confirmation")
	run(`(await codemode.search("write")).filter((found) => found.tool === "write").map((found) => found.name)`, `["denying.write"]`)
	run(`await Promise.all([denying, allowing, reading].map(async (server) => (await server.state()).written))`, `[null,null,null]`)
	if len(warnings) != 2 || !strings.Contains(<-warnings, `"erase"`) || !strings.Contains(<-warnings, `"purge_*"`) {
		t.Error("there should be one warning of each pattern that matches nothing")
	}
}

func TestARequestKeepsWhatItHad(t *testing.T) {
	g, executor := open(t, mcpprovider.Options{}, `"m":`+local("serve", "")), testbed.New(t, pool.Config{})
	search := codemode.NewTool("search", "", func(context.Context, struct{}) (string, error) { return "codemode", nil })
	for want, req := range map[string]codemode.Request{
		`[1,2]`:          {Code: `[await tools.echo(1), await m.write({n: 2})]`, Providers: []codemode.Provider{testbed.Echo}},
		`["codemode",3]`: {Code: `[await codemode.search(), await m.write({n: 3})]`, Providers: []codemode.Provider{{Name: "codemode", Tools: []codemode.Tool{search}}}},
		`{"a":{"__codemode_value_v1__":"x","k":1}}`: {Code: `await m.echo({a: {__codemode_value_v1__: "x", k: 1}})`},
		`{"at":"1970-01-01T00:00:01.000Z","set":[1,null],"map":{"1":2},"big":3}`: {
			Code:       `await m.echo({gone: undefined, at: new Date(1000), set: new Set([1, undefined]), map: new Map([[1, 2]]), big: 3n})`,
			RichValues: true,
		},
	} {
		g.Grant(&req, false)
		if result := testbed.Execute(t, executor, req); string(result.Value) != want {
			t.Errorf("%s gave %s, %v", req.Code, result.Value, result.Error)
		}
	}
}

func TestInvocationsKeepTheirOrderToo(t *testing.T) {
	g := open(t, mcpprovider.Options{}, `"m":`+local("serve", ""))
	d, err := daemon.New(daemon.Config{
		Pool:  pool.Config{Limits: codemode.Limits{Timeout: 10 * time.Second}},
		Grant: func(_ context.Context, req *codemode.Request) { g.Grant(req, false) },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	address, err := d.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	executor, err := daemonclient.Dial(t.Context(), daemonclient.Config{URL: "ws://" + address.String()})
	if err != nil {
		t.Fatal(err)
	}
	defer executor.Close()
	result := testbed.Execute(t, executor, codemode.Request{RetainHandles: true, Code: `
		const all = Array.from({length: 50}, (_, n) => n);
		const write = async () => (await Promise.all(all.map((n) => m.write({n}))), (await m.state()).written.slice(-50).join() === all.join());
		await write();
		return {write};`})
	var answer struct{ Write codemode.Handle }
	if err := result.Decode(&answer); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		if again, err := executor.Invoke(t.Context(), codemode.Invocation{Execution: result.Execution, Handle: answer.Write}); string(again.Value) != "true" {
			t.Fatalf("got %s, %v, %v", again.Value, again.Error, err)
		}
	}
}

func TestAMisspeltRestrictionFailsClosed(t *testing.T) {
	for pattern, want := range map[string]string{
		"WRITE": "!it is on the deny list", "M.Write": "!it is on the deny list",
		"wirte": "!most likely meant for m.write", "write.": "!most likely meant for m.write", "m.writes": "!most likely meant for m.write",
		"wrte*": "!most likely meant for m.write", "erase": "1", "other.write": "1",
	} {
		g := open(t, mcpprovider.Options{}, `"m":`+local("serve", `"deny":["`+pattern+`"]`)+`,"n":`+local("serve", ""))
		run := runnerOf(t, g, pool.QuickJS)
		run(`await m.write({n: 1})`, want)
		run(`await n.write({n: 2})`, "2")
	}
}
