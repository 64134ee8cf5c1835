package mcpoauth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A redirectListener is where the browser comes back to, on loopback.
type redirectListener struct {
	address  string
	listener net.Listener
	server   http.Server
	state    string
	answers  chan url.Values
}

// listenForRedirect takes a free port if address is empty.
func listenForRedirect(address string) (*redirectListener, error) {
	host, port := "127.0.0.1", "0"
	if address != "" {
		parsed, err := url.Parse(address)
		if err != nil {
			return nil, err
		}
		port = cmp.Or(parsed.Port(), "80")
		if parsed.Hostname() != "localhost" {
			host = parsed.Hostname()
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("the browser would have nowhere to come back to: %w", err)
	}
	address = cmp.Or(address, "http://"+listener.Addr().String()+"/callback")
	return &redirectListener{address: address, listener: listener, answers: make(chan url.Values, 1)}, nil
}

// serve takes the answer that has this state. Any other request is refused, and the wait goes on.
func (r *redirectListener) serve(state string) {
	r.state = state
	r.server.ReadHeaderTimeout = requestTimeout
	r.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		if !r.offer(request.URL.Query()) {
			http.Error(w, "This is not the sign-in that codemode is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page. codemode says in the terminal whether you are signed in.")
	})
	go func() { _ = r.server.Serve(r.listener) }() // it ends when closed
}

func (r *redirectListener) offer(answer url.Values) bool {
	if subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(r.state)) != 1 {
		return false
	}
	select {
	case r.answers <- answer:
	default:
	}
	return true
}

func (r *redirectListener) await(ctx context.Context, pasted <-chan string) (url.Values, error) {
	for {
		select {
		case answer := <-r.answers:
			return answer, nil
		case line := <-pasted:
			address, err := url.Parse(strings.TrimSpace(line))
			if err == nil {
				r.offer(address.Query())
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// close lets the browser get its page first.
func (r *redirectListener) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = r.server.Shutdown(ctx)
	_ = r.server.Close()
	_ = r.listener.Close() // in case it was never served
}
