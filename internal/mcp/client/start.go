package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// A started is a new connection with its first listing.
type started struct {
	connection *connection
	listing    *Listing
	expires    time.Time
}

// A dialer sets a connection's transport. If it fails, there is nothing to close.
type dialer func(context.Context, *connection) error

// start starts the server, or reaches it, finds its transport and its revision, and lists its tools.
func (s *Server) start(ctx context.Context) (started, error) {
	pinned := s.Config.ProtocolVersion
	switch {
	case s.Config.Command != "":
		// A process gets initialize first, since some that predate server/discover hang or exit on that.
		return s.startOver(ctx, startStdio, pinned)
	case s.Config.URL == "":
		return started{}, errors.New("it has neither a command nor a URL")
	case s.Config.SSE:
		return s.startOver(ctx, dialSSE, pinned)
	}

	if pinned == "" {
		up, err := s.tryStateless(ctx)
		if err == nil {
			return up, nil
		}
	}
	up, err := s.startOver(ctx, dialStreamable, pinned)
	status, ok := errors.AsType[*statusError](err)
	if !ok || !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status.code) {
		return up, err
	}
	// That is how a server on the older transport takes a POST to its stream. A stream that names no endpoint is no
	// such server, and must not hide the first error for long.
	ctx, cancel := context.WithTimeout(ctx, 2*probeTimeout)
	defer cancel()
	up, fallbackErr := s.startOver(ctx, dialSSE, pinned)
	if fallbackErr != nil && !isDenial(fallbackErr) {
		return up, err
	}
	return up, fallbackErr
}

// tryStateless is the first attempt over HTTP, as the specification advises. Older servers fail it in every way there
// is, so it gets only a part of the time, and its error says nothing. A server that has only this revision gets
// another chance when it refuses initialize.
func (s *Server) tryStateless(ctx context.Context) (started, error) {
	ctx, cancel := context.WithTimeout(ctx, min(probeTimeout, s.options.StartTimeout/3))
	defer cancel()
	return s.startOver(ctx, dialStreamable, statelessVersion)
}

func (s *Server) startOver(ctx context.Context, dial dialer, pinned string) (started, error) {
	c := newConnection(s)
	err := dial(ctx, c)
	if err != nil {
		c.end(err)
		return started{}, err
	}
	up := started{connection: c}
	err = c.handshake(ctx, pinned)
	if err == nil {
		up.listing, up.expires, err = c.listTools(ctx)
	}
	if err != nil {
		err = c.explain(err)
		c.close()
		return started{}, err
	}
	return up, nil
}
