package outcomes

import (
	"crypto/tls"
	"encoding/binary"
	"net"
	"net/http"

	"golang.org/x/net/http2"
)

// resetWithProtocolError has a server reset the streams of aborted handlers with PROTOCOL_ERROR, in place of
// INTERNAL_ERROR. After that one, net/http sends a request again whatever its method.
func resetWithProtocolError(server *http.Server) {
	server.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(base *http.Server, conn *tls.Conn, handler http.Handler) {
			new(http2.Server).ServeConn(resetting{conn}, &http2.ServeConnOpts{BaseConfig: base, Handler: handler}) //nolint:staticcheck // only this takes a connection whose frames we can change
		},
	}
}

type resetting struct{ net.Conn }

// Write relies on the server writing whole frames, as it does while they are small.
func (c resetting) Write(frames []byte) (int, error) {
	const header = 9
	for rest := frames; len(rest) >= header; {
		end := min(header+int(binary.BigEndian.Uint32(rest)>>8), len(rest))
		if http2.FrameType(rest[3]) == http2.FrameRSTStream && http2.ErrCode(binary.BigEndian.Uint32(rest[header:])) == http2.ErrCodeInternal {
			binary.BigEndian.PutUint32(rest[header:], uint32(http2.ErrCodeProtocol))
		}
		rest = rest[end:]
	}
	return c.Conn.Write(frames)
}
