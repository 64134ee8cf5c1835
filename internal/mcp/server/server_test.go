package mcpserver_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	mcpserver "github.com/codemode/codemode/internal/mcp/server"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	mcpprovider "github.com/codemode/codemode/providers/mcp"
	"github.com/codemode/codemode/toolkit"
	"github.com/codemode/codemode/toolkit/mcptool"
)

func serve(t *testing.T, g *mcpserver.Gateway, options settings) net.Conn {
	server, err := g.NewServer(testbed.New(t, pool.Config{Limits: options.Limits}), options.Config, options.Options)
	if err != nil {
		t.Fatal(err)
	}
	ours, theirs := net.Pipe()
	go func() { _ = server.ServeStdio(t.Context(), theirs, theirs) }()
	t.Cleanup(func() { _ = ours.Close() })
	return ours
}

type client struct {
	*mcp.ClientSession
	t *testing.T
}

func connect(t *testing.T, entries string, options settings, handlers *mcp.ClientOptions) client {
	pipe := serve(t, open(t, mcpprovider.Options{}, entries), options)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, handlers).Connect(t.Context(), &mcp.IOTransport{Reader: pipe, Writer: pipe},
		&mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"}) // package mcptool tests the later revision
	if err != nil {
		t.Fatal(err)
	}
	return client{session, t}
}

// call checks that the answer's text has each of the parts.
func (c client) call(tool, key, value string, isError bool, parts ...string) (*mcp.CallToolResult, string) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]string{key: value}})
	if err != nil {
		c.t.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != isError {
		c.t.Errorf("%s: isError is %v: %.500s", value, result.IsError, text)
	}
	contains(c.t, text, parts...)
	return result, text
}

func (c client) description() string {
	c.t.Helper()
	listed, err := c.ListTools(c.t.Context(), nil)
	if err != nil || len(listed.Tools) != 3 || listed.Tools[0].Name != "execute" || listed.Tools[2].Name != "search" {
		c.t.Fatalf("listed %v, %v", listed, err)
	}
	return listed.Tools[0].Description
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("there is no %s in %.2500s", part, text)
		}
	}
}

func TestWhatAClientLists(t *testing.T) {
	changed, entries := make(chan struct{}, 10), `"m":`+local("serve", "")+`,"none":{"command":"no-such-command"}`
	c := connect(t, entries, settings{}, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }})
	contains(t, c.description(), "write(input: { n: number; dryRun?: boolean })", "Write before you read.", `Server "none" could not be started`)
	c.call("execute", "code", `await m.grow()`, false)
	for !strings.Contains(c.description(), "sprouted") {
		<-changed
	}
	c.call("search", "query", "meeting", false, "// Best first: m.meet, m.meet_to_write\ndeclare const m: {\n  meet(", `// Server "none"`)
	c.call("search", "query", "zebra", false, "No tool matches", "// m: reply, write,")
	c.call("search", "q", "write", true, `Nearest: "query"`)

	large := connect(t, entries, settings{Config: toolkit.Config{InlineTokens: 10, Outbound: codemode.Outbound{Native: true, AllowHosts: []string{"a.example"}}}}, nil).description()
	if contains(t, large, "fetch (to a.example)", "m: reply, write,", "Write before you read."); strings.Contains(large, "dryRun") {
		t.Error("a large catalogue was inlined")
	}
}

func TestAFailureSaysWhatHappened(t *testing.T) {
	c := connect(t, `"m":`+local("serve", ""), settings{}, nil)
	c.call("execute", "code", "await m.write({n: 1});\nconsole.warn('so far');\nawait m.reply({isError: true}).catch(() => {});\nm.meet({n: 99}); await m.meet({n: 2});\nnull.x", true,
		`"line":5`, `"source":"null.x"`, `"logs":["[warn] so far"`, `"completedCalls":["m.write({\"n\":1}) → 1","m.meet({\"n\":2}) → 2"]`,
		`"failedCalls":["m.reply(`, `"callsOfUnknownOutcome":["m.meet({\"n\":99})"]`)
	c.call("execute", "code", `for (let n = 0; n < 80; n++) await m.echo({n}); throw "x"`, true, `["m.echo × 30","m.echo({\"n\":30}) → {\"n\":30}"`)
	c.call("execute", "code", `throw new Error("theirs\n    at a.js:1:1\n    at b.js:1:1")`, true, `b.js:1:1","line":1,"column":7,"source"`)
	c.call("execute", "code", `let x = 1`, false, "returned no value")
	c.call("execute", "source", `1`, true, `unknown key "source"`)
}

func TestOutputIsBounded(t *testing.T) {
	for _, tokens := range []int{toolkit.MinOutputTokens, toolkit.DefaultOutputTokens} {
		c := connect(t, `"m":`+local("serve", ""), settings{Config: toolkit.Config{OutputTokens: tokens}}, nil)
		const noise = `for (let i = 0; i < 2000; i++) console.log(i, "\0é".repeat(40));`
		for code, fails := range map[string]bool{
			`"😀\n".repeat(1e5)`: false, `Array.from({length: 1e4}, (_, id) => ({id}))`: false, noise + `"x".repeat(1e5)`: false,
			noise + `for (let n = 0; n < 60; n++) await m.echo({n, pad: '"'.repeat(200)}); m.hang(); throw new Error("\0".repeat(1e5))`: true,
		} {
			if _, text := c.call("execute", "code", code, fails, "[cut: ", "Truncated"); len(text) > 4*tokens || len(text) < 2*tokens || !json.Valid([]byte(text)) || !utf8.ValidString(text) {
				t.Errorf("%s gave %d bytes: %.300s", code, len(text), text)
			}
		}
		c.call("execute", "code", `(await m.big({n: 1e5})).length`, false, `{"result":700000,`)
	}
}

func TestImagesReachTheModelAsImages(t *testing.T) {
	c := connect(t, `"m":`+local("serve", ""), settings{}, nil)
	const image = `const png = "iVBORw0KGgoAAAANSUhEUg==", image = (data) => ({type: "image", mimeType: "image/jpeg", data});`
	result, _ := c.call("execute", "code", image+`({a: await m.reply({content: [image(png)]}), b: Uint8Array.fromBase64(png), c: image("bm8=")})`, false,
		`"data":"[attached as image 1]"`, `"data":"[attached as image 2]"`, `"data":"bm8="`)
	if len(result.Content) != 3 || result.Content[1].(*mcp.ImageContent).MIMEType != "image/png" {
		t.Errorf("got %v", result.Content)
	}
	if result, _ = c.call("execute", "code", image+`image(png.slice(0, 20) + "A".repeat(6e6))`, false, "[cut: an image of"); len(result.Content) != 1 {
		t.Error("a huge image was attached")
	}
}

func TestProgressAndCancellation(t *testing.T) {
	notes := make(chan string, 10)
	c := connect(t, `"m":`+local("serve", ""), settings{}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
			notes <- fmt.Sprintf("%v/%v", note.Params.Progress, note.Params.Total)
		},
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		code := map[string]string{"code": `await m.steps(); await Promise.all([m.meet({n: 99}), m.steps()])`}
		_, _ = c.CallTool(ctx, &mcp.CallToolParams{Name: "execute", Arguments: code, Meta: mcp.Meta{"progressToken": 7}})
	}()
	for _, want := range []string{"1/3", "2/3", "3/3", "4/6", "5/6", "6/6"} {
		if got := <-notes; got != want {
			t.Errorf("got progress %s, want %s", got, want)
		}
	}
	c.call("execute", "code", `await m.meet({n: 2})`, false) // the first run's call has arrived
	cancel()
	c.call("execute", "code", `while (!(await m.state()).cancelled);`, false)
}

func TestConfirmation(t *testing.T) {
	const timeout = 2 * time.Second
	var asked atomic.Int32
	entries := `"m":` + local("serve", `"confirm":["write"]`)
	person := &mcp.ClientOptions{ElicitationHandler: func(ctx context.Context, question *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		asked.Add(1)
		switch strings.TrimPrefix(question.Params.Message, "Allow m.write with this input?\n") {
		case "Allow these 2 calls?\n1. m.write {\"n\":1}\n2. m.write {\"n\":5}\nIf you are shown a box for each, tick those that you allow. To allow none, decline.":
			time.Sleep(timeout + timeout/4)
		case `{"n":2}`:
			return &mcp.ElicitResult{Action: "decline"}, nil
		case `{"n":3}`:
			return &mcp.ElicitResult{Action: "cancel"}, nil
		case `{"n":4}`:
			<-ctx.Done()
		}
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}
	t.Run("answers", func(t *testing.T) {
		c := connect(t, entries, settings{Config: toolkit.Config{Limits: codemode.Limits{Timeout: timeout}}}, person)
		c.call("execute", "code", `await Promise.all([m.write({n: 1}), m.write({n: 5})])`, false, `[1,5]`)
		c.call("execute", "code", `await m.write({n: 2})`, true, "was not called: they declined")
		c.call("execute", "code", `await codemode.raw("m.write", {n: 3})`, true, "dismissed")
		c.call("execute", "code", `await m.write({})`, true, "lacks the key")
		c.call("execute", "code", `(await m.state()).written`, false, `[1,5]`)
		if asked.Load() != 3 {
			t.Errorf("the person was asked %d times", asked.Load())
		}
	})
	t.Run("the time is only for the person", func(t *testing.T) {
		c := connect(t, entries, settings{Config: toolkit.Config{Limits: codemode.Limits{Timeout: 300 * time.Millisecond}}}, person)
		for _, code := range []string{`await m.hang()`, `m.write({n: 4}); for (;;);`} {
			c.call("execute", "code", code, true, `"kind":"timeout"`, "Execution timed out after 300ms")
		}
	})
	t.Run("no answer", func(t *testing.T) {
		connect(t, entries, settings{Options: mcptool.Options{ConfirmTimeout: 50 * time.Millisecond}}, person).call("execute", "code", `await m.write({n: 4})`, true, "no answer within 50ms")
	})
	t.Run("a client that cannot ask", func(t *testing.T) {
		connect(t, entries, settings{}, nil).call("execute", "code", `await m.write({n: 5})`, true, "supports elicitation")
	})
}

func TestABadLineDoesNotEndTheConnection(t *testing.T) {
	pipe := serve(t, open(t, mcpprovider.Options{Payload: 1024}, ""), settings{})
	replies := bufio.NewReader(pipe)
	for _, exchange := range [][2]string{
		{`hello`, `"code":-32700`},
		{`{"jsonrpc":"2.0","method":"ping","params":{"pad":"` + strings.Repeat("x", 1<<17) + `"},"id":"big"}`, `"id":"big","error":{"code":-32600`},
		{`{"jsonrpc":"2.0","id":2,"method":"ping"}`, `"id":2,"result"`},
	} {
		_, _ = io.WriteString(pipe, exchange[0]+"\r\n")
		reply, _ := replies.ReadString('\n')
		contains(t, reply, exchange[1])
	}
}

type settings struct {
	toolkit.Config
	mcptool.Options
}
