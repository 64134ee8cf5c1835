package daemon

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/identity"
	"github.com/codemode/codemode/internal/size"
)

// Listen serves callers on HOST:PORT until the daemon is closed, and returns the address that it got. It refuses one
// that is not loopback unless the configuration has OnConnection or AllowUnauthenticated.
func (d *Daemon) Listen(address string) (net.Addr, error) {
	policy := d.policy(address)
	return d.listen(policy, policy.Guard(http.HandlerFunc(d.route)))
}

func (d *Daemon) policy(address string) identity.Policy {
	c := &d.config
	return identity.Policy{
		Address: address, OnConnection: c.OnConnection, AllowUnauthenticated: c.AllowUnauthenticated,
		Origins: c.TrustedOrigins, Hosts: c.TrustedHosts, TLS: c.TLS,
		OnReject: func(r *http.Request, status int) {
			reason := rejectedForbidden
			if status == http.StatusUnauthorized {
				reason = rejectedUnauthorized
			}
			d.observer.reject(reason, "remote", r.RemoteAddr)
		},
	}
}

func (d *Daemon) listen(policy identity.Policy, handler http.Handler) (net.Addr, error) {
	listener, err := policy.Listen()
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10, IdleTimeout: 10 * time.Minute,
		ReadHeaderTimeout: d.config.IOTimeout, ReadTimeout: d.config.IOTimeout,
		ErrorLog: slog.NewLogLogger(d.config.Logger.Handler(), slog.LevelDebug), // mostly the handshakes of probes
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.refusing {
		return nil, errors.Join(errDraining(), listener.Close())
	}
	d.servers = append(d.servers, server)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			d.unready.Store(true)
			d.config.Logger.Error("the listener failed", "error", err)
		}
	}()
	return listener.Addr(), nil
}

// posts are the paths that take a POST.
var posts = map[string]struct{ method, example string }{
	daemonproto.PathExecute:      {daemonproto.MethodExecute, `{"code": "…"}`},
	daemonproto.PathResume:       {daemonproto.MethodResume, `{"runId": "…"}`},
	daemonproto.PathCloseSession: {daemonproto.MethodCloseSession, `{"session": "…"}`},
}

func (d *Daemon) route(w http.ResponseWriter, r *http.Request) {
	if d.unready.Load() { // so that the caller's next request goes through the load balancer again
		w.Header().Set("Connection", "close")
	}
	post, takesPost := posts[r.URL.Path]
	switch {
	case r.URL.Path == daemonproto.PathSocket:
		d.serveSocket(w, r)
	case !takesPost:
		writeFailure(w, http.StatusNotFound, invalid("there is nothing at this path: use POST %s, or a WebSocket at %s", daemonproto.PathExecute, daemonproto.PathSocket))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		writeFailure(w, http.StatusMethodNotAllowed, invalid("%s takes a POST of %s", r.URL.Path, post.example))
	default:
		d.servePost(w, r, post.method)
	}
}

func (d *Daemon) servePost(w http.ResponseWriter, req *http.Request, method string) {
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	c := &caller{identity: codemode.Identity(ctx), account: account{drop: cancel}}
	if fault := d.join(c); fault != nil {
		writeFailure(w, statusOf(fault), daemonproto.Failure{Fault: fault})
		return
	}
	defer d.leave(c)
	body, status, failure := d.readBody(w, req)
	r := &run{daemon: d, caller: c, method: method, bytes: len(body)}
	var work job
	if failure.Fault == nil {
		status = http.StatusBadRequest
		work, failure = r.decodePost(body)
	}
	if failure.Fault != nil {
		writeFailure(w, status, failure)
		return
	}
	if r.delivery.Trace.Parent == "" {
		r.delivery.Trace = daemonproto.Trace{Parent: req.Header.Get("Traceparent"), State: req.Header.Get("Tracestate")}
	}
	var response []byte
	r.perform(ctx, work, func(o outcome) {
		if o.failure.Fault != nil {
			status, response = statusOf(o.failure.Fault), daemonproto.Marshal(o.failure)
		} else {
			status, response = http.StatusOK, daemonproto.Marshal(r.answer(o))
		}
		d.backlog.charge(&c.account, len(response))
	})
	d.writeResponse(ctx, w, c, status, response)
}

// readBody returns the body, or else the status and the failure to answer with.
func (d *Daemon) readBody(w http.ResponseWriter, r *http.Request) (body []byte, status int, failure daemonproto.Failure) {
	limit := d.config.MaxMessage
	var err error
	if r.ContentLength <= limit {
		body, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	control := http.NewResponseController(w)
	switch {
	case r.ContentLength > limit || int64(len(body)) > limit:
		d.observer.rejected.Increment(rejectedOversized)
		// Most clients read nothing until they have sent all, and would see only a broken pipe.
		if r.Header.Get("Expect") == "" && control.SetReadDeadline(time.Now().Add(time.Second)) == nil {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		status, failure = http.StatusRequestEntityTooLarge, invalid("the body is over the daemon's limit of %s", size.Format(limit))
	case errors.Is(err, os.ErrDeadlineExceeded):
		d.observer.reject(rejectedHalfSent, "identity", codemode.Identity(r.Context()))
		status, failure = http.StatusRequestTimeout, invalid("the body was not finished within %v", d.config.IOTimeout)
	case err != nil:
		d.observer.rejected.Increment(rejectedMalformed)
		status, failure = http.StatusBadRequest, invalid("the body ends too soon, or its framing is broken")
	default:
		_ = control.SetReadDeadline(time.Time{}) // every connection of this server has deadlines
		return body, 0, failure
	}
	w.Header().Set("Connection", "close")
	return nil, status, failure
}

// decodePost returns a Failure with no Fault if the body is a request that a POST can carry.
func (r *run) decodePost(body []byte) (job, daemonproto.Failure) {
	if !utf8.Valid(body) {
		return nil, invalid("the body is not UTF-8")
	}
	work, params, err := r.decodeJob("the body", bytes.TrimPrefix(body, []byte("\uFEFF")))
	if err != nil {
		return nil, daemonproto.Failure{Fault: faultOf(err, 0)}
	}
	hasTools := slices.ContainsFunc(params.Providers, func(p daemonproto.Provider) bool { return len(p.Tools) > 0 || p.Dynamic })
	if hasTools || params.RawDispatch || params.Outbound.Mode == daemonproto.OutboundCaller || params.StreamLogs || params.Parent != 0 {
		return nil, invalid("a POST cannot be called back: tools, rawDispatch, the outbound mode caller, streamLogs and parent need the WebSocket at %s", daemonproto.PathSocket)
	}
	return work, daemonproto.Failure{}
}

// writeResponse gives up on a caller that reads nothing for IOTimeout, or that the backlog drops.
func (d *Daemon) writeResponse(ctx context.Context, w http.ResponseWriter, c *caller, status int, body []byte) {
	control := http.NewResponseController(w)
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		if errors.Is(context.Cause(ctx), errSlowReader) {
			_ = control.SetWriteDeadline(time.Now())
		}
	})
	defer func() {
		if !stop() { // it has begun, and must not touch the response once the handler has returned
			<-interrupted
		}
	}()
	writeHeader(w, status, len(body)+1)
	for part := range slices.Chunk(append(body, '\n'), chunk) {
		_ = control.SetWriteDeadline(time.Now().Add(d.config.IOTimeout))
		err := context.Cause(ctx)
		if !errors.Is(err, errSlowReader) {
			_, err = w.Write(part)
		}
		if errors.Is(err, errSlowReader) || errors.Is(err, os.ErrDeadlineExceeded) {
			d.observer.reject(rejectedSlowReader, "identity", c.identity)
		}
		if err != nil {
			return
		}
		d.backlog.moved(&c.account)
	}
	_ = control.Flush() // before a drain counts the caller as gone
}

// statusOf keeps 429 and 503, which proxies retry, for faults after which a retry can repeat nothing.
func statusOf(fault *codemode.Fault) int {
	switch {
	case fault.CallsDispatched > 0:
		return http.StatusInternalServerError
	case fault.Code == codemode.FaultInvalidRequest:
		return http.StatusBadRequest
	case fault.Code == codemode.FaultQueueOverflow:
		return http.StatusTooManyRequests
	case fault.Code == codemode.FaultUnknownRun:
		return http.StatusNotFound
	case fault.Code == codemode.FaultRunInProgress:
		return http.StatusConflict
	case fault.Code == codemode.FaultSessionExpired:
		return http.StatusGone
	case fault.Code == codemode.FaultUnavailable, fault.Code == codemode.FaultStoreUnavailable, fault.Code == codemode.FaultStoreFull:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func writeHeader(w http.ResponseWriter, status, length int) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(length))
	header.Set("X-Content-Type-Options", "nosniff")
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	w.WriteHeader(status)
}

func writeFailure(w http.ResponseWriter, status int, failure daemonproto.Failure) {
	body := append(daemonproto.Marshal(failure), '\n')
	writeHeader(w, status, len(body))
	_, _ = w.Write(body) // the caller may be gone
}
