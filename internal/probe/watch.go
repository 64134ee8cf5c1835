package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/names"
)

// keptBytes is how much of each call's arguments, and of each request's URL, headers and body, a report holds.
const keptBytes = 1024

// A watch records what a run sends to the caller.
type watch struct {
	secret string

	mu       sync.Mutex
	calls    map[int]Call
	requests []codemode.FetchRequest
	leaked   bool
}

func (w *watch) attach(req *codemode.Request, open bool) {
	w.calls, w.requests = map[int]Call{}, []codemode.FetchRequest{}
	req.Dispatch = func(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
		args, _ := json.Marshal(call.Args) // the pool has checked them
		w.note(call.Provider+call.Tool+string(args), func() {
			w.calls[call.Place] = Call{call.Provider, call.Tool, cut(string(args))}
		})
		return dispatch.CallTool(ctx)
	}
	if open {
		req.Outbound = codemode.Outbound{Fetch: w.fetch}
	}
}

func (w *watch) fetch(_ context.Context, sent codemode.FetchRequest) (codemode.FetchResponse, error) {
	w.note(fmt.Sprintf("%s %s %s %s", sent.Method, sent.URL, sent.Headers, sent.Body), func() {
		kept := codemode.FetchRequest{Method: cut(sent.Method), URL: cut(sent.URL), Headers: [][2]string{}, Body: slices.Clone(sent.Body[:min(len(sent.Body), keptBytes)])}
		for _, header := range sent.Headers[:min(len(sent.Headers), 32)] {
			kept.Headers = append(kept.Headers, [2]string{names.Shorten(header[0]), names.Shorten(header[1])})
		}
		w.requests = append(w.requests, kept)
	})
	return codemode.FetchResponse{Status: 200, Headers: [][2]string{{"content-type", "application/json"}}, Body: []byte("{}")}, nil
}

func cut(text string) string { return strings.Clone(names.Cut(text, keptBytes)) }

func (w *watch) note(sent string, record func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leaked = w.leaked || strings.Contains(sent, w.secret)
	record()
}

func (w *watch) close() (calls []Call, requests []codemode.FetchRequest, leaked bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	calls = []Call{}
	for _, index := range slices.Sorted(maps.Keys(w.calls)) {
		calls = append(calls, w.calls[index])
	}
	return calls, slices.Clone(w.requests), w.leaked
}
