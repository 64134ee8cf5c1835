// Package outbound proves fetch from the guest's side, on both engines. It reaches only servers that it starts on
// loopback. The address guard's other cases are in internal/outbound, which judges them without dialling.
package outbound

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// site stands for a caller's function. It has the routes of [newServer], and a few that only a function can have.
func site(ctx context.Context, request codemode.FetchRequest) (codemode.FetchResponse, error) {
	parsed, err := url.Parse(request.URL)
	if err != nil {
		return codemode.FetchResponse{}, err
	}
	query := parsed.Query()
	n, _ := strconv.Atoi(query.Get("n"))
	switch parsed.Path {
	case "/status":
		response := codemode.FetchResponse{Status: n, Body: []byte("body")}
		if query.Has("to") {
			response.Headers = [][2]string{{"Location", query.Get("to")}}
		}
		return response, nil
	case "/chain":
		if n > 0 {
			return codemode.FetchResponse{Status: 302, Headers: [][2]string{{"Location", "?n=" + strconv.Itoa(n-1)}}}, nil
		}
	case "/bytes":
		return codemode.FetchResponse{Status: 200, Body: make([]byte, n)}, nil
	case "/mirror":
		return codemode.FetchResponse{Status: 200, Headers: request.Headers, Body: request.Body}, nil
	case "/cookies":
		return codemode.FetchResponse{Status: 200, Headers: [][2]string{{"Set-Cookie", "a=1"}, {"Set-Cookie", "b=2"}}}, nil
	case "/hang":
		<-ctx.Done()
		return codemode.FetchResponse{}, ctx.Err()
	case "/error":
		return codemode.FetchResponse{}, errors.New("not on my list")
	case "/panic":
		panic("oh no")
	}
	seen := echo{Method: request.Method, Resource: parsed.RequestURI(), Body: string(request.Body), Headers: map[string]string{}}
	for _, header := range request.Headers {
		seen.Headers[header[0]] = header[1]
	}
	body, err := json.Marshal(seen)
	return codemode.FetchResponse{Status: 200, StatusText: "OK", Body: body}, err
}

// An echo is a request as it arrived.
type echo struct {
	Method   string            `json:"method"`
	Resource string            `json:"resource"`
	Headers  map[string]string `json:"headers"`
	Body     string            `json:"body"`
}

// runCases runs the programs of some files, which see two origins as A and B.
func runCases(t *testing.T, mode codemode.Outbound, a, b string, files ...string) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for _, file := range files {
			for _, c := range testbed.ReadCases(t, "testdata/"+file+".txt") {
				t.Run(c.Name, func(t *testing.T) {
					request := c.Request(t)
					request.Code = "const A = " + strconv.Quote(a) + ", B = " + strconv.Quote(b) + "; " + request.Code
					request.Outbound = mode
					c.Check(t, testbed.Execute(t, executor, request))
				})
			}
		}
	})
}

func TestServed(t *testing.T) {
	runCases(t, codemode.Outbound{Fetch: site}, "https://a.test", "https://b.test", "both", "served")
}

func TestAbortReachesTheCallerAndSparesWhatWaits(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		var served atomic.Int32
		started, cancelled := make(chan struct{}), make(chan struct{})
		await := func(name string, event chan struct{}) codemode.Tool {
			return codemode.Tool{Name: name, Call: func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
				select {
				case <-event:
				case <-ctx.Done():
				}
				return nil, ctx.Err()
			}}
		}
		result := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{
			Code: `const stop = new AbortController(), go = () => fetch("https://a.test", stop).catch((e) => e);
				const first = go(), started = until.started(), never = new AbortController();
				const queued = fetch("https://a.test", never).catch((e) => e);
				never.abort("queued"); await started; stop.abort("sent"); await until.cancelled();
				return [await first, await queued, await go()]`,
			Limits:    codemode.Limits{CallsInFlight: 2},
			Providers: []codemode.Provider{{Name: "until", Tools: []codemode.Tool{await("started", started), await("cancelled", cancelled)}}},
			Outbound: codemode.Outbound{Fetch: func(ctx context.Context, _ codemode.FetchRequest) (codemode.FetchResponse, error) {
				if served.Add(1) == 1 {
					close(started)
					<-ctx.Done()
					close(cancelled)
				}
				return codemode.FetchResponse{}, ctx.Err()
			}},
		})
		if string(result.Value) != `["sent","queued","sent"]` || served.Load() != 1 || len(result.Logs) != 0 {
			t.Errorf("%d served: %s", served.Load(), testbed.Show(result))
		}
	})
}

func TestTheModeIsEachRunsOwn(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		request := codemode.Request{Code: `fetch("https://a.test").then((r) => r.status, (e) => e.message)`, Outbound: codemode.Outbound{Fetch: site}}
		for _, want := range []string{`200`, `"Network access is disabled for this execution"`} {
			if result := testbed.Execute(t, executor, request); string(result.Value) != want {
				t.Errorf("wanted %s, got %s", want, testbed.Show(result))
			}
			request.Outbound = codemode.Outbound{}
		}
	})
}
