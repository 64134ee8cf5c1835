package outbound

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func route(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	n, _ := strconv.Atoi(query.Get("n"))
	body, _ := io.ReadAll(r.Body)
	switch r.URL.Path {
	case "/status":
		if query.Has("to") {
			w.Header().Set("Location", query.Get("to"))
		}
		w.WriteHeader(n)
		body = []byte("body")
	case "/chain":
		if n > 0 {
			w.Header().Set("Location", "?n="+strconv.Itoa(n-1))
			w.WriteHeader(http.StatusFound)
		}
	case "/bytes":
		body = make([]byte, n)
	case "/mirror":
		for _, name := range []string{"Content-Type", "X-Text"} {
			w.Header()[name] = r.Header[name]
		}
	case "/cookies":
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
	case "/hang":
		<-r.Context().Done()
	case "/endless":
		for chunk := make([]byte, 4096); r.Context().Err() == nil; {
			_, _ = w.Write(chunk)
		}
	case "/short":
		w.Header().Set("Content-Length", "100")
		body = []byte("less")
	case "/coded":
		w.Header().Set("Content-Encoding", strings.ReplaceAll(query.Get("as"), "raw", "deflate"))
		body = compress(bytes.Repeat([]byte("a"), n), query.Get("as"))
	case "/corrupt":
		w.Header().Set("Content-Encoding", "gzip")
		body = compress([]byte("some text"), "gzip")[:20]
	default:
		seen := echo{Method: r.Method, Resource: r.RequestURI, Body: string(body), Headers: map[string]string{"host": r.Host}}
		for name, values := range r.Header {
			seen.Headers[strings.ToLower(name)] = strings.Join(values, "|")
		}
		body, _ = json.Marshal(seen)
	}
	_, _ = w.Write(body)
}

func compress(body []byte, codings string) []byte {
	for coding := range strings.SplitSeq(codings, ",") {
		var out bytes.Buffer
		var writer io.WriteCloser
		switch coding {
		case "gzip":
			writer = gzip.NewWriter(&out)
		case "deflate":
			writer = zlib.NewWriter(&out)
		case "raw":
			writer, _ = flate.NewWriter(&out, flate.BestSpeed)
		default:
			continue
		}
		_, _ = writer.Write(body)
		_ = writer.Close()
		body = out.Bytes()
	}
	return body
}

// A server counts its connections.
type server struct {
	*httptest.Server
	host           string
	opened, closed atomic.Int32
}

func newServer(t *testing.T, start func(*httptest.Server)) *server {
	s := &server{Server: httptest.NewUnstartedServer(http.HandlerFunc(route))}
	s.host = s.Listener.Addr().String()
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.opened.Add(1)
		case http.StateClosed:
			s.closed.Add(1)
		}
	}
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

var plain = (*httptest.Server).Start

func native(hosts ...string) codemode.Outbound {
	return codemode.Outbound{Native: true, AllowHosts: hosts}
}

func TestNative(t *testing.T) {
	a, b := newServer(t, plain), newServer(t, plain)
	runCases(t, native(a.host, b.host), a.URL, b.URL, "both", "native")
}

// outcome returns the status of a fetch, or its error's message.
func outcome(t *testing.T, executor codemode.Executor, mode codemode.Outbound, href string) string {
	t.Helper()
	code := `fetch(` + strconv.Quote(href) + `).then((r) => r.status, (e) => e.message)`
	return string(testbed.Execute(t, executor, codemode.Request{Code: code, Outbound: mode}).Value)
}

func TestWhatIsRefusedIsNeverDialled(t *testing.T) {
	open, shut := newServer(t, plain), newServer(t, plain)
	_, port, _ := net.SplitHostPort(shut.host)
	executor := testbed.New(t, pool.Config{})
	for _, c := range []struct {
		mode       codemode.Outbound
		href, want string
	}{
		{native(), shut.URL, "127.0.0.1 is a loopback address"},
		{native(), "http://localhost:" + port, "localhost resolves to a loopback address"},
		{native(), "http://2130706433:" + port, "127.0.0.1 is a loopback address"},
		{native(), "http://[::ffff:127.0.0.1]:" + port, "127.0.0.1 is a loopback address"},
		{native(open.host), shut.URL, "is not among the allowed hosts (" + open.host + ")"},
		{native("localhost"), shut.URL, "is not among the allowed hosts (localhost)"},
		{native(open.host), open.URL + "/status?n=302&to=" + shut.URL, "after a redirect to " + shut.host},
	} {
		if got := outcome(t, executor, c.mode, c.href); !strings.Contains(got, c.want) {
			t.Errorf("%s with %v: wanted %q, got %s", c.href, c.mode.AllowHosts, c.want, got)
		}
	}
	if shut.opened.Load() != 0 {
		t.Error("a refused server was dialled")
	}
	for host, href := range map[string]string{"127.0.0.1": shut.URL, "LocalHost:" + port: "http://localhost:" + port} {
		if got := outcome(t, executor, native(host), href); got != "200" {
			t.Errorf("%s with %s: %s", href, host, got)
		}
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	s := newServer(t, (*httptest.Server).StartTLS)
	if got := outcome(t, testbed.New(t, pool.Config{}), native(s.host), s.URL); !strings.Contains(got, "certificate") {
		t.Error(got)
	}
}

func TestConnectionsLastOneRun(t *testing.T) {
	s, executor := newServer(t, plain), testbed.New(t, pool.Config{})
	for range 2 {
		testbed.Execute(t, executor, codemode.Request{Code: `for (let i = 0; i < 3; i++) await fetch("` + s.URL + `")`, Outbound: native(s.host)})
	}
	for deadline := time.Now().Add(20 * time.Second); s.closed.Load() < s.opened.Load() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	if s.opened.Load() != 2 || s.closed.Load() != 2 {
		t.Errorf("two runs opened %d connections and closed %d", s.opened.Load(), s.closed.Load())
	}
}

func TestAllowHostFlag(t *testing.T) {
	s := newServer(t, plain)
	out, err := exec.Command(testbed.Command(t), "run", "--allow-host", s.host, "-e", `(await fetch("`+s.URL+`/status?n=418")).status`).CombinedOutput()
	if err != nil || strings.TrimSpace(string(out)) != "418" {
		t.Errorf("%v: %s", err, out)
	}
	out, err = exec.Command(testbed.Command(t), "run", "--allow-host", s.URL, "-e", "1").CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) || !strings.Contains(string(out), "is not HOST or HOST:PORT") {
		t.Errorf("%v: %s", err, out)
	}
}
