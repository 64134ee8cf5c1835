package daemon

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
)

// pingEvery is below the idle timeouts that proxies usually have.
const pingEvery = 15 * time.Second

func (d *Daemon) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(strings.ToLower(r.Header.Get("Upgrade")), "websocket") {
		writeFailure(w, http.StatusBadRequest, invalid("%s is a WebSocket. Without one, POST to %s", daemonproto.PathSocket, daemonproto.PathExecute))
		return
	}
	c := d.newConnection(context.WithoutCancel(r.Context()), codemode.Identity(r.Context()))
	defer c.account.drop(nil)
	if fault := d.join(&c.caller); fault != nil {
		writeFailure(w, statusOf(fault), daemonproto.Failure{Fault: fault})
		return
	}
	defer d.leave(&c.caller)
	w.Header().Del("Connection")
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the guard has checked the Origin
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // there is nobody left to tell
	conn.SetReadLimit(-1) // the connection has its own, which the other runs survive
	s := socket{c.ctx, conn}
	go s.keepAlive(&c.account)
	d.config.Logger.Debug("connected", "identity", c.identity, "remote", r.RemoteAddr)
	read := func() {
		err := c.read(s, d.config.IOTimeout)
		c.account.drop(err)
	}
	_ = c.serve(s, read) // the error may quote the caller's close frame, which is not for the log
	d.config.Logger.Debug("disconnected", "identity", c.identity, "remote", r.RemoteAddr)
}

// A socket is a transport over a WebSocket, which the end of ctx closes.
type socket struct {
	ctx  context.Context
	conn *websocket.Conn
}

func (s socket) next() (io.Reader, error) {
	_, message, err := s.conn.Reader(s.ctx)
	return message, err
}

// write sends a long message in fragments, so that a caller who reads it slowly is seen to be reading.
func (s socket) write(data []byte, moved func()) error {
	if len(data) <= chunk {
		defer moved()
		return s.conn.Write(s.ctx, websocket.MessageText, data)
	}
	fragments, err := s.conn.Writer(s.ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	for part := range slices.Chunk(data, chunk) {
		if _, err := fragments.Write(part); err != nil {
			return err
		}
		moved()
	}
	return fragments.Close()
}

func (s socket) close(f closeFrame) { _ = s.conn.Close(f.status, f.reason) } // it is closed either way

// keepAlive keeps proxies from closing an idle connection. A caller that is busy in a tool may not answer, so finding
// a dead one is left to TCP.
func (s socket) keepAlive(output *account) {
	ticks := time.Tick(pingEvery)
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticks:
		}
		if output.bytes.Load() == 0 {
			ctx, cancel := context.WithTimeout(s.ctx, pingEvery)
			_ = s.conn.Ping(ctx)
			cancel()
		}
	}
}
