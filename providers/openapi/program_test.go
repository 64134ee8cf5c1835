package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/openapi"
)

func TestWhatAProgramSees(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", "<"+r.RequestURI+">")
		w.Header().Set("Set-Cookie", "session=1")
		switch r.URL.Path {
		case "/items/bytes":
			answer(200, "image/png", "\x00\xff")(w, r)
		case "/items/big":
			answer(200, "application/json", `{"id":9007199254740993}`)(w, r)
		case "/items/lost":
			panic(http.ErrAbortHandler)
		default:
			answer(404, "application/json", `{"message":"none"}`)(w, r)
		}
	})
	a := load(t, `
components: {securitySchemes: {key: {type: apiKey, in: query, name: key}}}
paths:
	/items/{id}:
		get: {operationId: get, parameters: [{name: since, in: query, schema: {type: string}}, {name: n, in: query, schema: {type: integer}}]}
		put: {operationId: put, requestBody: {content: {application/octet-stream: {}}}}
`, openapi.Config{BaseURL: s.URL, Credentials: map[string]string{"key": "s3cret-key"}})
	code := fmt.Sprintf(`
		const raw = await __callTool("api", %q, { id: "x", since: new Date(0), n: undefined });
		return [
			[...await api.get({ id: "bytes" })],
			String((await api.get({ id: "big" })).id),
			await api.get({ id: "x" }).catch((error) => [error.message, error.data]),
			[raw.status, raw.body, raw.headers.link, "set-cookie" in raw.headers],
			await api.put({ id: "lost", body: Uint8Array.of(0, 255) }).catch((error) => error.outcome),
		]`, dispatch.RawPrefix+"get")

	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine})
		for _, rich := range []bool{false, true} {
			result := testbed.Execute(t, executor, codemode.Request{Code: code, Providers: []codemode.Provider{a.Provider}, RichValues: rich})
			if result.Error != nil {
				t.Fatal(testbed.Show(result))
			}
			wantJSON(t, result.Value, `[
				[0, 255],
				"9007199254740993",
				["GET /items/{id} answered 404 Not Found: {\"message\":\"none\"}", {"status": 404, "body": {"message": "none"}}],
				[404, {"message": "none"}, "</items/x?since=1970-01-01T00%3A00%3A00.000Z&key=REDACTED>", false],
				"unknown"
			]`)
			want(t, s.last(t).body, "\x00\xff")
		}
	})
}

// A countedBody counts the bodies that are being read, beyond their start, at the same time.
type countedBody struct {
	io.Reader
	read    int
	reading *atomic.Int32
	overlap *atomic.Bool
}

const bodyStart = 1 << 20

func (b *countedBody) Read(into []byte) (int, error) {
	n, err := b.Reader.Read(into[:min(len(into), 256<<10)])
	if b.read < bodyStart && b.read+n >= bodyStart && b.reading.Add(1) > 1 {
		b.overlap.Store(true)
	}
	b.read += n
	time.Sleep(time.Millisecond) // as a network would
	return n, err
}

func (b *countedBody) Close() error {
	b.reading.Add(-1)
	return nil
}

type transport func(*http.Request) *http.Response

func (answer transport) RoundTrip(r *http.Request) (*http.Response, error) { return answer(r), nil }

func TestLargeRepliesWaitForRoom(t *testing.T) {
	const calls, size = 4, 6 << 20
	var reading atomic.Int32
	var overlap atomic.Bool
	body := "0" + strings.Repeat(" ", size)
	a := load(t, readAndWrite, openapi.Config{BaseURL: "http://unused.invalid", Transport: transport(func(*http.Request) *http.Response {
		counted := &countedBody{Reader: strings.NewReader(body), reading: &reading, overlap: &overlap}
		return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: counted}
	})})
	executor := testbed.New(t, pool.Config{MemoryBudget: 512 << 20}) // one run's share has room for one such body
	code := `(await Promise.all(Array.from({ length: ` + strconv.Itoa(calls) + ` }, () => api.read()))).length`
	testbed.WantValue(t, testbed.Execute(t, executor, codemode.Request{Code: code, Providers: []codemode.Provider{a.Provider}}), strconv.Itoa(calls))
	want(t, overlap.Load(), false)
}
