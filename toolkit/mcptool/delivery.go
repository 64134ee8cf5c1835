package mcptool

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A delivery tells the toolkit whether an exchange's output reached the client. If not, the same call again is a resend.
type delivery struct {
	mu        sync.Mutex
	latest    func(delivered bool)
	isSettled bool
}

// expect takes the function to tell. An earlier one is for a pause, which the client never sees.
func (d *delivery) expect(settle func(delivered bool)) {
	d.mu.Lock()
	if !d.isSettled {
		settle, d.latest = d.latest, settle
	}
	d.mu.Unlock()
	if settle != nil {
		settle(false)
	}
}

func (d *delivery) settle(delivered bool) {
	d.mu.Lock()
	settle := d.latest
	d.latest, d.isSettled = nil, true
	d.mu.Unlock()
	if settle != nil {
		settle(delivered)
	}
}

// follow settles once the response to a request has been written, or cannot be.
func (d *delivery) follow(ctx context.Context, call *mcp.CallToolRequest) {
	var id string
	if call.Extra != nil {
		id = call.Extra.Header.Get(trackHeader)
	}
	request, isOpen := tracked.Load(id)
	if ctx.Err() != nil || id != "" && (!isOpen || request.(context.Context).Err() != nil) {
		d.settle(false)
		return
	}
	context.AfterFunc(ctx, func() { d.settle(true) }) // the SDK ends it once the response is written
}

// trackHeader leads from a call to its HTTP request, of which the SDK passes on only the headers.
const trackHeader = "Codemode-Request"

// tracked has the contexts of the requests in progress, by that header.
var tracked sync.Map

// Track wraps the HTTP handler of a server that has a toolkit. Within a session, the SDK goes on with a call whose
// connection has dropped, and does not say so. With Track the answer is known to be lost, and the same call again gets it
// without making its writes twice.
func Track(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := rand.Text()
		tracked.Store(id, r.Context())
		defer tracked.Delete(id)
		marked := r.Clone(r.Context())
		marked.Header.Set(trackHeader, id)
		handler.ServeHTTP(w, marked)
	})
}
