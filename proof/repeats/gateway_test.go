package repeats

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
)

// A gateway is a process of `codemode mcp`.
type gateway struct {
	testing.TB
	process *exec.Cmd
	url     string // empty on standard input
	stdio   mcp.Transport
	once    sync.Once
}

func startGateway(t testing.TB, b *books, flags ...string) *gateway {
	g := &gateway{TB: t, process: exec.Command(testbed.Command(t), append([]string{"mcp", "--config", b.config}, flags...)...)}
	in, _ := g.process.StdinPipe()
	out, _ := g.process.StdoutPipe()
	said, _ := g.process.StderrPipe()
	if err := g.process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.kill)
	g.stdio = &mcp.IOTransport{Reader: out, Writer: in}
	lines := bufio.NewReader(said)
	for g.url == "" && strings.Contains(strings.Join(flags, " "), "--listen") {
		line, err := lines.ReadString('\n')
		if err != nil {
			t.Fatalf("the gateway did not listen: %s", line)
		}
		_, g.url, _ = strings.Cut(strings.TrimSpace(line), "listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, lines) }()
	return g
}

// kill is kill -9.
func (g *gateway) kill() {
	g.once.Do(func() {
		_ = g.process.Process.Kill()
		_ = g.process.Wait()
	})
}

// A person answers a question about calls.
type person func(question *mcp.ElicitParams) *mcp.ElicitResult

func agrees(*mcp.ElicitParams) *mcp.ElicitResult   { return &mcp.ElicitResult{Action: "accept"} }
func declines(*mcp.ElicitParams) *mcp.ElicitResult { return &mcp.ElicitResult{Action: "decline"} }

// A chat is one conversation.
type chat struct {
	*mcp.ClientSession
	t testing.TB
	*line
}

// A line is a client's HTTP transport, whose requests can be cut without a word to the server.
type line struct {
	mu  sync.Mutex
	cut context.CancelFunc // for the latest POST
}

func (l *line) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cut := context.WithCancel(request.Context())
	if request.Header.Get("Mcp-Session-Id") != "" && request.Method == http.MethodPost {
		l.mu.Lock()
		l.cut = cut
		l.mu.Unlock()
	} else {
		context.AfterFunc(request.Context(), cut)
	}
	return http.DefaultTransport.RoundTrip(request.WithContext(ctx))
}

func (l *line) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut()
}

// connect begins a conversation. Without a person, the client cannot ask.
func (g *gateway) connect(asked person) (*chat, error) {
	options := &mcp.ClientOptions{}
	if asked != nil {
		options.ElicitationHandler = func(_ context.Context, question *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return asked(question.Params), nil
		}
	}
	c, transport := &chat{t: g.TB, line: &line{}}, g.stdio
	if g.url != "" {
		transport = &mcp.StreamableClientTransport{Endpoint: g.url, HTTPClient: &http.Client{Transport: c.line}, MaxRetries: -1, DisableStandaloneSSE: true}
	}
	var err error
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(g.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	return c, err
}

func (g *gateway) chat(asked person) *chat {
	c, err := g.connect(asked)
	if err != nil {
		g.Fatal(err)
	}
	return c
}

type arguments struct {
	Code         string `json:"code,omitempty"`
	Session      string `json:"session,omitempty"`
	RetryOf      string `json:"retryOf,omitempty"`
	RepeatWrites string `json:"repeatWrites,omitempty"`
	RunID        string `json:"runId,omitempty"`
}

// An output is what the model reads.
type output struct {
	text string

	Result  json.RawMessage
	Error   struct{ Kind, Message string }
	Fault   struct{ Code string }
	RunID   string
	Session string
}

func (c *chat) try(ctx context.Context, tool string, given arguments) (o output, err error) {
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: given})
	if err != nil {
		return o, err
	}
	o.text = result.Content[0].(*mcp.TextContent).Text
	return o, json.Unmarshal([]byte(o.text), &o)
}

func (c *chat) call(tool string, given arguments) output {
	c.t.Helper()
	o, err := c.try(c.t.Context(), tool, given)
	if err != nil {
		c.t.Fatal(err, o.text)
	}
	return o
}

// want executes a program, and checks that the output has some texts.
func (c *chat) want(given arguments, parts ...string) output {
	c.t.Helper()
	o := c.call("execute", given)
	for _, part := range parts {
		if !strings.Contains(o.text, part) {
			c.t.Errorf("%+v\ngave %s\nwithout %s", given, o.text, part)
		}
	}
	return o
}
