package daemon

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func eachTransport(t *testing.T, config daemon.Config, test func(t *testing.T, p *peer)) {
	t.Run("socket", func(t *testing.T) { test(t, embed(t, config).socket()) })
	t.Run("stream", func(t *testing.T) { test(t, embed(t, config).stream()) })
}

func TestTheProtocolPagesExample(t *testing.T) {
	page := string(must(os.ReadFile(filepath.Join(testbed.Root(t), "docs", "protocol.md"))))
	page, _, _ = strings.Cut(page, "\n## ") // the later examples are abridged
	command := exec.Command(testbed.Command(t), "serve", "--stdio")
	in := must(command.StdinPipe())
	p, steps := linePeer(t, in, must(command.StdoutPipe())), 0
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer command.Process.Kill() //nolint:errcheck // it should be gone
	for line := range strings.Lines(page) {
		if text, found := strings.CutPrefix(line, "→ "); found {
			p.send(strings.TrimSpace(text))
		} else if text, found := strings.CutPrefix(line, "← "); found {
			fixed, _, _ := strings.Cut(strings.TrimSpace(text), `"engine"`)
			p.want(fixed)
			steps++
		}
	}
	// The end of input leaves time for a quick run, and cancels a stuck one.
	p.request(2, "execute", `{"code":"for (;;);"}`).request(3, "execute", `{"code":"7"}`)
	_ = in.Close()
	if rest := p.want() + p.want(); steps != 2 || !strings.Contains(rest, `"id":3,"result":{"result":7`) || !strings.Contains(rest, `"id":2,"error":{"code":-32800`) {
		t.Errorf("after %d steps, got %s", steps, rest)
	}
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
}

func TestBadMessagesFailAlone(t *testing.T) {
	eachTransport(t, daemon.Config{MaxMessage: 64 << 10}, func(_ *testing.T, p *peer) {
		p.request(1, "execute", `{"code":"t.call()",`+oneTool+`}`).want(`"id":1,"method":"callTool"`)
		execute := func(params string) string {
			return `{"jsonrpc":"2.0","id":2,"method":"execute","params":` + params + `}`
		}
		for message, want := range map[string]string{
			`nonsense`:                          `"id":null,"error":{"code":-32700`,
			"\"\xff\"":                          `not UTF-8`,
			`[]`:                                `batches are not supported`,
			`7`:                                 `must be an object`,
			`null`:                              `-32600`,
			`{"id":2,"method":"execute"}`:       `"id":2,"error":{"code":-32600`,
			`{"jsonrpc":"2.0","id":2}`:          `no method, result or error`,
			execute(`{"code":"unfinished`):      `"id":2,"error":{"code":-32700`,
			execute(`{}`):                       `has no \"code\"`,
			execute(`["1"]`):                    `params must be an object`,
			execute(`{"code":1}`):               `\"code\" in params must be a string`,
			execute(`{"code":"","limit":1}`):    `unknown field \"limit\"`,
			execute(`{"code":"","parent":"a"}`): `\"parent\" in params must be a whole number`,
			execute(`{"code":"","limits":{"timeoutMs":-1}}`):                         `negative`,
			execute(`{"code":"","limits":{"timeoutMs":1e300}}`):                      `at most 1m0s`,
			execute(`{"code":"","outbound":{"mode":"all"}}`):                         `no outbound mode`,
			execute(`{"code":"` + strings.Repeat("x", 5<<20) + `"}`):                 `"id":2,"error":{"code":-32600,"message":"the message is over the daemon's limit of 64 KiB"`,
			execute(strings.Repeat("[", 20000)):                                      `"id":2,"error":{"code":-32700`,
			strings.Repeat("x", 100<<10):                                             `"id":null,"error":{"code":-32600`,
			`{"jsonrpc":"2.0","id":{},"method":"execute"}`:                           `"id":null,"error":{"code":-32600`,
			`{"jsonrpc":"2.0","id":"a","method":"run"}`:                              `"id":"a","error":{"code":-32601`,
			`{"jsonrpc":"2.0","id":2,"method":"invoke"}`:                             `UNKNOWN_EXECUTION`,
			`{"jsonrpc":"2.0","id":2,"method":"initialize","params":{"protocol":2}}`: `only version 1`,
			`{"jsonrpc":"2.0","id":1,"method":"execute","params":{"code":""}}`:       `still in progress`,
		} {
			p.send(message).want(want, `"fault":{"code":`)
		}
		for _, ignored := range []string{
			`{"jsonrpc":"2.0","id":99,"result":{}}`, `{"jsonrpc":"2.0","method":"cancel","params":{"id":99}}`, `{"jsonrpc":"2.0","method":"later"}`,
		} {
			p.send(ignored)
		}
		p.send(`{"jsonrpc":"2.0","id":1,"result":{"value":"unharmed"}}`).want(`"id":1,"result":{"result":"unharmed"`)

		for i, bad := range [][2]string{
			{`{"value":"` + strings.Repeat("x", 100<<10) + `"}`, "over the daemon's limit"}, {`{"value":nonsense}`, "not JSON"},
			{`42`, "must be an object"}, {`{"answer":42}`, "unknown field"},
		} {
			p.request(1, "execute", `{"code":"t.call().catch((e) => e.message)",`+oneTool+`}`).want("callTool")
			p.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, i+2, bad[0])).want(`"result":"The caller's reply cannot be used`, bad[1])
		}
	})
}

func TestWideMessagesAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	p, many := embed(t, daemon.Config{}).socket(), strings.Repeat("{},", 200_000)
	p.request(1, "execute", `{"code":"\"","providers":[{"name":"t","tools":[`+many+`{}]}]}`).want("more than 100000")
	p.request(2, "invoke", `{"args":[`+many+`{}]}`).want("more than 100000")
	p.request(3, "execute", `{"code":"","providers":[`+many[:3*1024]+`{}]}`).want("at most 1024 providers")
	p.request(4, "execute", `{"code":"/*`+many+`*/ (await t.call()).length","providers":[{"name":"t","tools":[{"name":"call","inputSchema":[`+many+`{}]}]}]}`).want("callTool")
	p.send(`{"jsonrpc":"2.0","id":1,"result":{"value":[` + many + `{}]}}`).want(`"result":200001`)
}

func TestMangledMessagesNeverStopTheConnection(t *testing.T) {
	const whole = `{"jsonrpc":"2.0","id":1,"method":"execute","params":{"code":"1","limits":{"calls":2},"modules":{"a":""},"trace":{"traceparent":""},` + oneTool + `}}`
	eachTransport(t, daemon.Config{Pool: pool.Config{MaxRuns: 1}}, func(_ *testing.T, p *peer) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 1000 {
			from := random.IntN(len(whole))
			p.send(whole[:from] + []string{"", "null", `"`, "{", "]", "-1", "\xc3", `\`}[random.IntN(8)] + whole[min(from+random.IntN(12), len(whole)):])
		}
		p.request(777777, "execute", `{"code":"'alive'"}`)
		for !strings.Contains(p.want(`"jsonrpc":"2.0"`), `"id":777777,"result":{"result":"alive"`) {
			continue
		}
	})
}

func TestCancellationTravelsBothWays(t *testing.T) {
	eachTransport(t, daemon.Config{}, func(_ *testing.T, p *peer) {
		p.send(`{"jsonrpc":"2.0","id":"a","method":"execute","params":{"code":"console.log('kept'); t.call()",` + oneTool + `}}`).want(`"run":"a"`)
		p.send(`{"jsonrpc":"2.0","method":"cancel","params":{"id":"a"}}`).want(`"method":"cancel","params":{"id":1}`)
		p.want(`"id":"a","error":{"code":-32800`, `"code":"CANCELLED"`, `"callsDispatched":1`, `"text":"kept"`)
	})
}

func TestBadPosts(t *testing.T) {
	s := embed(t, daemon.Config{MaxMessage: 64 << 10})
	for body, want := range map[string]string{
		``: "ends too soon", `{"code":`: "ends too soon", `code=1`: "not JSON", `{"code":"1"} {}`: "more after its end", `[]`: "must be an object",
		`{}`: `no \"code\"`, `{"code":null}`: `no \"code\"`, `{"Kode":"1"}`: "unknown field", "{\"code\":\"\xff\"}": "not UTF-8",
		`{"code":"1",` + oneTool + `}`: "cannot be called back", `{"code":"1","outbound":{"mode":"caller"}}`: "cannot be called back",
	} {
		s.wantPost(body, 400, want)
	}
	s.wantPost(`{"code":"`+strings.Repeat("x", 1<<20)+`"}`, 413, "limit of 64 KiB")
	unannounced := must(http.Post("http://"+s.listen+"/v1/execute", "", io.MultiReader(strings.NewReader(strings.Repeat(" ", 1<<20))))) //nolint:bodyclose // the next line does
	if _ = unannounced.Body.Close(); unannounced.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a chunked body got %s", unannounced.Status)
	}
	for path, want := range map[string]int{"/v1/execute": 405, "/v2/execute": 404, "/metrics": 404, "/v1/ws": 400} {
		if status, text := fetch(http.MethodGet, "http://"+s.listen+path, ""); status != want || !strings.Contains(text, "INVALID_REQUEST") {
			t.Errorf("%s: got %d %s", path, status, text)
		}
	}
	s.wantPost(`{"code":"console.log(1); throw 2"}`, 200, `{"logs":[{"level":"log","text":"1"}],"error":{"kind":"throw"`)
}

func TestHalfSentMessages(t *testing.T) {
	const timeout = 500 * time.Millisecond
	s := embed(t, daemon.Config{IOTimeout: timeout})
	idle, half := s.socket(), s.socket()
	if _, err := must(half.conn.Writer(t.Context(), websocket.MessageText)).Write(make([]byte, 64<<10)); err != nil {
		t.Fatal(err)
	}
	posts := map[string]net.Conn{}
	for _, sent := range []string{"POST /v1/exec", "POST /v1/execute HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{\"code\""} {
		posts[sent] = must(net.Dial("tcp", s.listen))
		defer posts[sent].Close()
		must(io.WriteString(posts[sent], sent))
	}
	// Neither a run that takes longer than the timeout nor a connection that idles for longer is half sent.
	s.wantPost(`{"code":"await new Promise((r) => setTimeout(r, 1200)); 1"}`, 200, `"result":1`)
	idle.request(1, "execute", `{"code":"1"}`).want(`"result":1`)

	half.want("not finished within 500ms")
	if _, err := half.read(); websocket.CloseStatus(err) != websocket.StatusPolicyViolation {
		t.Errorf("the socket ended with %v", err)
	}
	for sent, conn := range posts {
		_ = conn.SetDeadline(time.Now().Add(patience))
		if got, err := io.ReadAll(bufio.NewReader(conn)); err != nil || strings.Contains(sent, "{") && !strings.Contains(string(got), "408") {
			t.Errorf("%q: got %q, %v", sent, got, err)
		}
	}
	var out strings.Builder
	if err := s.daemon.ServeStream(t.Context(), strings.NewReader(`{"jsonrpc":"2.0","id":4,"method":"exec`), &out); err != nil || !strings.Contains(out.String(), `"id":4,"error":{"code":-32700`) {
		t.Errorf("a stream that ends in a line got %q, %v", out.String(), err)
	}
}

func TestTheResponseLimit(t *testing.T) {
	s := embed(t, daemon.Config{MaxResponse: 4096})
	for code, want := range map[string]string{
		`'x'.repeat(3900)`:                                     `"result":"xxx`,
		`'x'.repeat(4096)`:                                     `"kind":"payload","name":"RangeError","message":"The answer is over the daemon's response limit of 4 KiB"`,
		`throw new Error('\\0'.repeat(700))`:                   `What the program threw is over`,
		`for (let i = 0; i < 999; i++) console.log(i); 'kept'`: `{"result":"kept","logs":[{"level":"log","text":"0"}`,
		`console.log('x'.repeat(5000)); 1`:                     `console output truncated: the response limit is 4 KiB`,
	} {
		if status, text := s.post(`{"code":"` + code + `"}`); status != 200 || len(strings.TrimSpace(text)) > 4096 || !strings.Contains(text, want) {
			t.Errorf("%s: got %d, and %d bytes: %.300s", code, status, len(text), text)
		}
	}
	answer := s.socket().request(1, "execute", `{"code":"[() => 1, 'x'.repeat(5000)]","retainHandles":true}`).want(`"kind":"payload"`)
	if strings.Contains(answer, "execution") || s.metric("retained_executions") != 0 {
		t.Errorf("an execution whose handles were lost is retained: %s", answer)
	}
}

func TestAPauseHasTheCallsThatFit(t *testing.T) {
	caller := embed(t, daemon.Config{MaxResponse: 4096}).socket()
	const providers = `"providers":[{"name":"t","tools":[{"name":"pay","needsApproval":true}]}]`
	answer := caller.request(1, "execute", `{"code":"await Promise.all([1, 2, 3, 4].map((id) => t.pay('x'.repeat(1500))))",`+providers+`}`).want(`"kind":"paused"`)
	if shown := strings.Count(answer, `"index"`); shown != 2 {
		t.Errorf("%d calls are pending: %.300s", shown, answer)
	}
}

func TestOnlyThePayloadLimitBoundsInputs(t *testing.T) {
	s := embed(t, daemon.Config{Pool: pool.Config{Limits: codemode.Limits{Payload: 2 << 20}}})
	for rows, want := range map[int]string{50_000: `"result":50001`, 110_000: "the inputs together are over the payload limit"} {
		if _, text := s.post(`{"code":"rows.length","inputs":{"rows":[` + strings.Repeat(`{"id":1,"name":"c"},`, rows) + `1]}}`); !strings.Contains(text, want) {
			t.Errorf("%d rows: %.300s", rows, text)
		}
	}
}

func TestServeOffersItsPackages(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "node_modules", "rates")
	must(0, os.MkdirAll(folder, 0o700))
	must(0, os.WriteFile(filepath.Join(folder, "package.json"), []byte(`{"name": "rates"}`), 0o600))
	must(0, os.WriteFile(filepath.Join(folder, "index.js"), []byte(`exports.vat = 20`), 0o600))
	serve := exec.Command(testbed.Command(t), "serve", "--stdio", "--package", "rates")
	serve.Dir = filepath.Join(folder, "..", "..")
	in, out := must(serve.StdinPipe()), must(serve.StdoutPipe())
	must(0, serve.Start())
	defer func() { _ = errors.Join(in.Close(), serve.Wait()) }()
	linePeer(t, in, out).request(1, "execute", `{"code":"require('rates').vat"}`).want(`"result":20`)
}
