package inspector

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runstore"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var pageFiles embed.FS

// DefaultAddress takes any free port, so that several inspectors can run at once.
const DefaultAddress = "127.0.0.1:0"

// contentPolicy lets the page load only its own files, and makes the browser refuse to parse any string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Config says what a server shows, and where.
type Config struct {
	Store runstore.Store

	// StoreName is what the page calls the store. It must have no credential.
	StoreName string

	// CheckStore, if not nil, says why the store is no longer the one of that name.
	CheckStore func() error

	// Address is HOST:PORT, on loopback.
	Address string

	// User is recorded as the one who made each decision.
	User string
}

// A Server serves the page, to whoever has its token.
type Server struct {
	config   Config
	listener net.Listener
	token    string
	latest   runCache
}

// Listen opens a server's listener, and makes its token, which lasts as long as the server.
func Listen(config Config) (*Server, error) {
	listener, err := identity.Policy{Address: config.Address}.Listen()
	if errors.Is(err, identity.ErrExposed) {
		return nil, fmt.Errorf("the inspector listens only on loopback, not on %s. From another machine, forward its port with ssh -L", config.Address)
	}
	if err != nil {
		return nil, err
	}
	return &Server{config: config, listener: listener, token: rand.Text()}, nil
}

// SecretURL returns the address that opens the page. Whoever has it can read every run and approve calls, so it must
// never reach a model.
func (s *Server) SecretURL() string { return s.origin() + "/?token=" + s.token }

// RunURL returns the address of a run, without the token. It works in a browser that has opened [Server.SecretURL].
func (s *Server) RunURL(runID string) string { return s.origin() + "/#run=" + url.QueryEscape(runID) }

func (s *Server) origin() string { return "http://" + s.listener.Addr().String() }

// Serve serves until ctx ends, and then returns nil. It closes the listener.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:        s.handler(),
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   3 * time.Minute,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 64 << 10, // a browser sends the cookies of every other server on this host
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ErrorLog:       log.New(io.Discard, "", 0),
	}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() }) // Serve reports what matters
	defer stop()
	err := server.Serve(s.listener)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) handler() http.Handler {
	api := http.NewServeMux()
	api.Handle("GET /api/runs", answer(s.listRuns))
	api.Handle("GET /api/run", answer(s.showRun))
	api.Handle("GET /api/call", answer(s.showCall))
	api.Handle("POST /api/decide", answer(s.decide))

	routes := http.NewServeMux()
	routes.Handle("/api/", identity.Policy{Address: s.config.Address, OnConnection: s.authenticate}.Guard(api))
	routes.HandleFunc("/", s.serveFile)
	guarded := identity.Policy{Address: s.config.Address}.Guard(routes)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

// authenticate takes the token from a header alone. A cookie would go to every other port of this host.
func (s *Server) authenticate(r *http.Request) (string, error) {
	token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !isBearer || !s.isToken(token) {
		return "", errors.New("the token is missing or wrong: open the link that codemode printed when it started")
	}
	return s.config.User, nil
}

func (s *Server) isToken(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) == 1
}

// serveFile serves the page's files, which are the same for everyone and hold nothing of any run. Without the token
// the document comes with the status 401: its script then uses the token that the browser has kept, or says where to
// find one.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	name, status := r.URL.Path, http.StatusOK
	if name == "/" {
		name = "/index.html"
	}
	if name == "/index.html" && !s.isToken(r.URL.Query().Get("token")) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="codemode"`)
		status = http.StatusUnauthorized
	}
	content, err := pageFiles.ReadFile("page" + name)
	if name == "/hidden.js" {
		content, err = fmt.Appendf(nil, "export const hiddenCharacter = %s;\n", jsonx.Marshal(display.HiddenPattern())), nil
	}
	switch {
	case err != nil:
		http.NotFound(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "only GET is allowed here", http.StatusMethodNotAllowed)
	default:
		w.Header().Set("Content-Type", contentType(name))
		w.WriteHeader(status)
		_, _ = w.Write(content) // the browser may be gone
	}
}

// contentType does not ask package mime, which on Windows believes a registry that may call scripts plain text.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "text/html; charset=utf-8"
}
