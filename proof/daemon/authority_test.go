package daemon

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/testbed"
)

func withTokens(t *testing.T) daemon.Config {
	t.Helper()
	return daemon.Config{OnConnection: must(daemon.TokenFile(file(t, "ada:one\nada:two\nbob:three\n")))}
}

func TestWhoMayConnect(t *testing.T) {
	s := embed(t, withTokens(t))
	const body, auth = `{"code":"1"}`, "Authorization"
	s.wantPost(body, 200, `"result":1`, auth, "Bearer one")
	s.wantPost(body, 401, "a token is needed")
	s.wantPost(body, 401, "not known", auth, "Bearer four")
	s.wantPost(body, 403, "Origin", auth, "Bearer one", "Origin", "https://evil.example")
	s.wantPost(body, 403, "Host", auth, "Bearer one", "Host", "evil.example")
	for want, config := range map[string]client.Config{
		"401": {Token: "four"}, "403": {Token: "one", Header: http.Header{"Origin": {"https://evil.example"}}},
	} {
		config.URL = "ws://" + s.listen
		_, err := client.Dial(t.Context(), config)
		testbed.WantFault(t, err, codemode.FaultInvalidRequest, want)
	}
	s.client("one\n") // as read from a file
	if status, _ := fetch(http.MethodGet, "http://"+s.admin+"/metrics", "", "Host", "evil.example"); status != 403 {
		t.Errorf("a rebound Host got %d from the admin listener", status)
	}
	if runs, refused := s.metric(`runs_total{outcome="ok"}`), s.metric(`rejections_total{reason="unauthorized"}`); runs != 1 || refused != 3 {
		t.Errorf("%v runs, and %v refusals", runs, refused)
	}
}

func TestWrongUsageFailsAtTheStart(t *testing.T) {
	for _, c := range []struct{ flag, variable, want string }{
		{flag: "--listen=0.0.0.0:0", want: "--allow-unauthenticated"},
		{flag: "--admin=:0", want: "--allow-unauthenticated"},
		{flag: "--listen=8780", want: "HOST:PORT"},
		{flag: "--token-file=", want: "admit everyone"},
		{flag: "--tls-key=key", want: "go together"},
		{flag: "--trust-origin=*", want: "not an origin"},
		{flag: "--allow-host=https://a.example", want: "not HOST or HOST:PORT"},
		{flag: "--max-message=1", want: "from 1 KiB"},
		{variable: "CODEMODE_TOKEN_FILE=missing", want: "missing"},
		{variable: "CODEMODE_QUEUE_TIMEOUT=5", want: "CODEMODE_QUEUE_TIMEOUT"},
		{variable: "OTEL_EXPORTER_OTLP_ENDPOINT=collector", want: "must be a URL"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		command := exec.CommandContext(ctx, testbed.Command(t), strings.Fields("serve --listen=127.0.0.1:0 --admin= "+c.flag)...)
		command.Env = append(command.Environ(), strings.Fields(c.variable)...)
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), c.want) {
			t.Errorf("%+v: got %v: %s", c, command.ProcessState, output)
		}
		cancel()
	}
}

func TestFlagsHaveVariables(t *testing.T) {
	s := spawn(t, []string{"CODEMODE_MAX_WORKERS=3", "CODEMODE_TIMEOUT=7s", "CODEMODE_MAX_CALLS=5", "CODEMODE_TRUST_HOST=a.example, b.example"}, "--max-calls=9")
	s.socket().request(1, "initialize", "{}").want(`"timeoutMs":7000`, `"calls":9`)
	if s.wantPost(`{"code":"1"}`, 200, `"result":1`, "Host", "b.example"); s.metric("workers_max") != 3 {
		t.Error("CODEMODE_MAX_WORKERS was ignored")
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer lender.Close()
	encode := func(kind string, der []byte) string {
		return file(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	s := spawn(t, nil, "--tls-cert", encode("CERTIFICATE", lender.Certificate().Raw),
		"--tls-key", encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))))
	c := must(client.Dial(t.Context(), client.Config{URL: "wss://" + s.listen, HTTPClient: lender.Client(), ConnectTimeout: patience}))
	defer c.Close()
	wantAnswer(t, c, "tools.echo(1)", "1")
	if status, _ := s.post(`{"code":"1"}`); status == 200 {
		t.Error("plain HTTP was served")
	}
}

func TestAnExecutionBelongsToItsIdentity(t *testing.T) {
	s := embed(t, withTokens(t))
	first, second, stranger := s.client("one"), s.client("two"), s.client("three")
	request := with("({ f: () => t.call().catch((e) => e.message) })", func(context.Context) error { return errors.New("the first") })
	request.RetainHandles = true
	invocation := codemode.Invocation{Execution: testbed.Execute(t, first, request).Execution, Handle: codemode.Handle{ID: 1}}
	_ = first.Close()

	_, theirs := stranger.Invoke(t.Context(), invocation)
	_, nobodys := stranger.Invoke(t.Context(), codemode.Invocation{Execution: "none", Handle: invocation.Handle})
	if testbed.WantFault(t, theirs, codemode.FaultUnknownExecution, ""); theirs.Error() != nobodys.Error() {
		t.Errorf("a stranger can tell %v from %v", theirs, nobodys)
	}
	testbed.WantFault(t, stranger.Release(t.Context(), invocation.Execution), codemode.FaultUnknownExecution, "")

	if got := must(second.Invoke(t.Context(), invocation)); !strings.Contains(string(got.Value), "not found") {
		t.Errorf("before Adopt, got %s", testbed.Show(got))
	}
	if err := second.Adopt(invocation.Execution, with("", func(context.Context) error { return errors.New("the second") })); err != nil {
		t.Fatal(err)
	}
	if got := must(second.Invoke(t.Context(), invocation)); string(got.Value) != `"the second"` {
		t.Errorf("got %s", testbed.Show(got))
	}
	if err := second.Release(t.Context(), invocation.Execution); err != nil || s.metric("retained_executions") != 0 {
		t.Errorf("it was not released: %v", err)
	}
}

func TestEveryLimitIsACeiling(t *testing.T) {
	c := embed(t, daemon.Config{}).client("")
	ceilings := codemode.DefaultLimits()
	ceilings.ComputeTimeout = ceilings.Timeout
	testbed.Execute(t, c, codemode.Request{Limits: ceilings})
	for i := range reflect.TypeOf(ceilings).NumField() {
		more := ceilings
		limit := reflect.ValueOf(&more).Elem().Field(i)
		limit.SetInt(limit.Int() + 1)
		_, err := c.Execute(t.Context(), codemode.Request{Limits: more})
		testbed.WantFault(t, err, codemode.FaultInvalidRequest, "may be at most")
	}
}

func TestNativeOutboundIsTheOperatorsToAllow(t *testing.T) {
	serve := func() (host string) {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
		t.Cleanup(site.Close)
		return site.Listener.Addr().String()
	}
	listed, unlisted := serve(), serve()
	get := func(host, outbound string) string {
		return fmt.Sprintf(`{"code":"(await fetch('http://%s')).text()","outbound":%s}`, host, outbound)
	}
	const native = `{"mode":"native"}`
	listing := func(host string) string { return `{"mode":"native","allowHosts":["` + host + `"]}` }

	embed(t, daemon.Config{}).wantPost(get(listed, listing(listed)), 400, "native outbound is off")

	s := embed(t, daemon.Config{AllowHosts: []string{listed}})
	s.wantPost(get(listed, native), 200, `"result":"reached"`)
	s.wantPost(get(listed, listing(listed)), 200, `"result":"reached"`)
	s.wantPost(get(listed, "null"), 200, "Network access is disabled")
	s.wantPost(get(unlisted, native), 200, "not among the allowed hosts")
	s.wantPost(get(unlisted, listing(unlisted)), 400, "not among those that this daemon allows")

	// These programs fetch nothing: it is the list that is judged.
	s = embed(t, daemon.Config{AllowPublicHosts: true})
	s.wantPost(get(unlisted, native), 200, "loopback")
	for _, host := range []string{
		unlisted, "127.0.0.1", "127.0.0.1:80", "localhost", "LOCALHOST.", "a.localhost:443", "[::1]", "::1", "fd00::a", "0x7f.0x1", "2130706433",
		"ｌocalhost", "10.0.0.1", "shop.example:25",
	} {
		s.wantPost(`{"code":"1","outbound":`+listing(host)+`}`, 400, "not among those")
	}
	s.wantPost(`{"code":"1","outbound":`+listing("Shop.example:443")+`}`, 200, `"result":1`)
}

func TestTheDaemonsOwnProvidersKnowTheIdentity(t *testing.T) {
	config := withTokens(t)
	config.Grant = func(_ context.Context, request *codemode.Request) {
		who := codemode.NewTool("who", "", func(ctx context.Context, _ struct{}) (string, error) { return codemode.Identity(ctx), nil })
		request.Providers = append(request.Providers, codemode.Provider{Name: "house", Tools: []codemode.Tool{who}})
	}
	s := embed(t, config)
	s.wantPost(`{"code":"house.who()"}`, 200, `"result":"bob"`, "Authorization", "Bearer three")
	wantAnswer(t, s.client("one"), "Promise.all([house.who(), tools.echo(1), house.who()])", `["ada",1,"ada"]`)
	p := s.stream()
	p.request(1, "execute", `{"code":"house.who()","rawDispatch":true}`).want(`"result":"stdio"`)
	p.request(2, "execute", `{"code":"","providers":[{"name":"house"}]}`).want("Duplicate provider name")
}

func TestAGrantThatDropsTheCallersProvidersFailsOnlyThatRun(t *testing.T) {
	s := embed(t, daemon.Config{Grant: func(_ context.Context, request *codemode.Request) {
		request.Providers = []codemode.Provider{{Name: "house"}}
	}})
	s.wantPost(`{"code":"1","providers":[{"name":"a"}]}`, 400, "Grant may only append")
	s.wantPost(`{"code":"1","providers":[{"name":"a"},{"name":"b"}]}`, 400, "Grant may only append")
	s.wantPost(`{"code":"1"}`, 200, `"result":1`)
}

func TestConfigServesMCPServers(t *testing.T) {
	upstream := mcp.NewServer(&mcp.Implementation{Name: "sums"}, nil)
	mcp.AddTool(upstream, &mcp.Tool{Name: "double"}, func(_ context.Context, _ *mcp.CallToolRequest, in map[string]int) (*mcp.CallToolResult, map[string]int, error) {
		return nil, map[string]int{"n": 2 * in["n"]}, nil
	})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, nil))
	t.Cleanup(site.Close)
	s := spawn(t, nil, "--config", file(t, `{"mcpServers":{"sums":{"type":"http","url":"`+site.URL+`"}}}`))
	s.wantPost(`{"code":"sums.double({ n: 4 })"}`, 200, `"result":{"n":8}`)
	wantAnswer(t, s.client(""), "Promise.all([tools.echo(1), sums.double({ n: 1 }), tools.echo(3), sums.double({ n: 2 })])", `[1,{"n":2},3,{"n":4}]`)
}

func TestTheClientLinksNoEngine(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "./client")
	list.Dir = testbed.Root(t)
	linked := string(must(list.Output()))
	for _, heavy := range []string{"modernc.org", "esbuild", "/internal/sandbox/engine", "/internal/sandbox/worker", "/codemode/pool", "otel/sdk"} {
		if strings.Contains(linked, heavy) || !strings.Contains(linked, "codemode/client") {
			t.Errorf("the client links %s", heavy)
		}
	}
}

// Ignoring it would drop whatever authority it checks.
func TestAGrantMayNotSetDispatch(t *testing.T) {
	s := embed(t, daemon.Config{Grant: func(_ context.Context, request *codemode.Request) {
		request.Dispatch = func(context.Context, codemode.Call) (json.RawMessage, error) { return nil, nil }
	}})
	s.wantPost(`{"code":"1"}`, 400, "Grant sets Dispatch")
}
