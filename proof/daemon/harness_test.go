// Package daemon proves what a network adds to a pool: identity, bad and slow callers, load, stopping and telemetry.
// What a caller may expect of any executor is in proof/contract.
package daemon

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/testbed"
)

// patience bounds what should happen at once.
const patience = 60 * time.Second

// A server is a daemon, in this process or as the command.
type server struct {
	t             *testing.T
	listen, admin string
	daemon        *daemon.Daemon

	command *exec.Cmd
	exited  chan error
	mu      sync.Mutex
	log     []string
}

func embed(t *testing.T, config daemon.Config) *server {
	t.Helper()
	if testbed.Race {
		config.Pool.WorkerPath = testbed.Command(t)
	}
	d := must(daemon.New(config))
	t.Cleanup(func() { _ = d.Close() })
	return &server{t: t, daemon: d, listen: must(d.Listen("127.0.0.1:0")).String(), admin: must(d.ListenAdmin("127.0.0.1:0")).String()}
}

// spawn starts `codemode serve` in an empty folder, which is also its home and its place for temporary files.
func spawn(t *testing.T, env []string, flags ...string) *server {
	t.Helper()
	s := &server{t: t, exited: make(chan error, 1)}
	s.command = exec.Command(testbed.Command(t), append([]string{"serve", "--listen=127.0.0.1:0", "--admin=127.0.0.1:0"}, flags...)...)
	s.command.Dir = t.TempDir()
	s.command.Env = append(append(os.Environ(), "HOME="+s.command.Dir, "TMPDIR="+s.command.Dir), env...)
	lines := bufio.NewScanner(must(s.command.StderrPipe()))
	if err := s.command.Start(); err != nil {
		t.Fatal(err)
	}
	for s.listen == "" {
		if !lines.Scan() {
			t.Fatalf("the daemon ended with %v: %q", s.command.Wait(), s.log)
		}
		var record struct{ Listen, Admin string }
		_ = json.Unmarshal(lines.Bytes(), &record)
		s.listen, s.admin, s.log = record.Listen, record.Admin, append(s.log, lines.Text())
	}
	go func() {
		for lines.Scan() {
			s.mu.Lock()
			s.log = append(s.log, lines.Text())
			s.mu.Unlock()
		}
		s.exited <- s.command.Wait()
		close(s.exited)
	}()
	t.Cleanup(func() {
		_ = s.command.Process.Kill()
		<-s.exited
	})
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (s *server) client(token string) *client.Client {
	s.t.Helper()
	return dial(s.t, s.listen, token)
}

func dial(t *testing.T, address, token string) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), client.Config{URL: "http://" + address, Token: token, ConnectTimeout: patience})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// fetch makes a request on a connection of its own. The headers are names and values in turn.
func fetch(method, url, body string, headers ...string) (status int, text string) {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	for request.Close = true; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (s *server) post(body string, headers ...string) (int, string) {
	return fetch(http.MethodPost, "http://"+s.listen+"/v1/execute", body, headers...)
}

func (s *server) wantPost(body string, status int, part string, headers ...string) {
	s.t.Helper()
	if got, text := s.post(body, headers...); got != status || !strings.Contains(text, part) {
		s.t.Errorf("%.200s %q: got %d %.300s, want %d with %s", body, headers, got, text, status, part)
	}
}

func (s *server) get(path string) (int, string) {
	return fetch(http.MethodGet, "http://"+s.admin+path, "")
}

func (s *server) metric(name string) float64 {
	s.t.Helper()
	_, page := s.get("/metrics")
	for line := range strings.Lines(page) {
		if value, found := strings.CutPrefix(line, "codemode_"+name+" "); found {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))
		}
	}
	s.t.Fatalf("there is no metric %s in:\n%s", name, page)
	return 0
}

func (s *server) awaitMetric(name string, want float64) {
	s.t.Helper()
	eventually(s.t, name+" to be "+strconv.Itoa(int(want)), func() bool { return s.metric(name) == want })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// A peer speaks the protocol as text, with none of the product's code.
type peer struct {
	t     *testing.T
	write func(string) error
	read  func() (string, error)
	conn  *websocket.Conn
}

func (s *server) socket() *peer {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	s.t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, "ws://"+s.listen+"/v1/ws", nil) //nolint:bodyclose // the library does
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	return &peer{
		t: s.t, conn: conn,
		write: func(text string) error { return conn.Write(ctx, websocket.MessageText, []byte(text)) },
		read: func() (string, error) {
			_, data, err := conn.Read(ctx)
			return string(data), err
		},
	}
}

func linePeer(t *testing.T, to io.Writer, from io.Reader) *peer {
	lines := bufio.NewReader(from)
	return &peer{
		t:    t,
		read: func() (string, error) { return lines.ReadString('\n') },
		write: func(text string) error {
			_, err := io.WriteString(to, text+"\n")
			return err
		},
	}
}

func (s *server) stream() *peer {
	in, to := io.Pipe()
	from, out := io.Pipe()
	go func() { out.CloseWithError(s.daemon.ServeStream(s.t.Context(), in, out)) }()
	s.t.Cleanup(func() { _ = errors.Join(to.Close(), from.Close()) })
	return linePeer(s.t, to, from)
}

func (p *peer) send(text string) *peer {
	p.t.Helper()
	if err := p.write(text); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *peer) request(id int, method, params string) *peer {
	p.t.Helper()
	return p.send(`{"jsonrpc":"2.0","id":` + strconv.Itoa(id) + `,"method":"` + method + `","params":` + params + `}`)
}

// want reads a message, which must hold each part.
func (p *peer) want(parts ...string) string {
	p.t.Helper()
	text, err := p.read()
	for _, part := range parts {
		if err != nil || !strings.Contains(text, part) || !json.Valid([]byte(text)) {
			p.t.Fatalf("got %.600s (%v), want %s", text, err, part)
		}
	}
	return text
}

// oneTool declares t.call.
const oneTool = `"providers":[{"name":"t","tools":[{"name":"call"}]}]`

func with(code string, call func(context.Context) error) codemode.Request {
	tool := codemode.NewTool("call", "", func(ctx context.Context, _ struct{}) (int, error) { return 1, call(ctx) })
	return codemode.Request{Code: code, Providers: []codemode.Provider{{Name: "t", Tools: []codemode.Tool{tool}}}}
}

func wantAnswer(t *testing.T, e codemode.Executor, code, want string) {
	t.Helper()
	if result := testbed.Run(t, e, code); string(result.Value) != want {
		t.Errorf("%s: got %s, want %s", code, testbed.Show(result), want)
	}
}
