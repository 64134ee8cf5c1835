package inspector

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/codemode/codemode/internal/inspector"
	"github.com/codemode/codemode/internal/runstore"
)

// serve serves a store's page, and returns a function that times one of its requests, and counts the bytes.
func serve(b *testing.B, store runstore.Store) func(route string) (time.Duration, int64) {
	server, err := inspector.Listen(inspector.Config{Store: store, Address: inspector.DefaultAddress})
	if err != nil {
		b.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	b.Cleanup(stop)
	go func() { _ = server.Serve(ctx) }()
	origin, token, _ := strings.Cut(server.SecretURL(), "/?token=")
	return func(route string) (time.Duration, int64) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, origin+"/api/"+route, nil)
		request.Header.Set("Authorization", "Bearer "+token)
		started := time.Now()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		size, err := io.Copy(io.Discard, response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s: %s, %v", route, response.Status, err)
		}
		return time.Since(started), size
	}
}

// fastestMillis returns the time that other processes have disturbed least.
func fastestMillis(times []time.Duration) float64 { return slices.Min(times).Seconds() * 1000 }

// analyze gives Postgres the statistics that its autovacuum gathers within a minute of so many inserts.
func analyze(b *testing.B, url string) {
	connection, err := pgx.Connect(b.Context(), url)
	if err != nil {
		b.Fatal(err)
	}
	defer connection.Close(b.Context())
	if _, err := connection.Exec(b.Context(), "ANALYZE codemode_records, codemode_tags"); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkList asks in turn for the page's list of 1,000 runs and of 100,000, and fails if that takes twice as long.
func BenchmarkList(b *testing.B) {
	many := 100_000
	if testing.Short() {
		many = 20_000
	}
	for _, kind := range stores {
		b.Run(kind.name, func(b *testing.B) {
			newStore := kind.start(b)
			smallName, largeName := newStore(), newStore()
			small, large := open(b, smallName), open(b, largeName)
			seedMany(b, small, 1000)
			seedMany(b, large, many)
			getSmall, getLarge := serve(b, small), serve(b, large)
			compareLists(b, getSmall, getLarge)
			if kind.name == "postgres" {
				analyze(b, smallName)
				analyze(b, largeName)
				b.Run("analyzed", func(b *testing.B) { compareLists(b, getSmall, getLarge) })
			}
		})
	}
}

func compareLists(b *testing.B, getSmall, getLarge func(route string) (time.Duration, int64)) {
	filters := []string{"", "before=500", "outcome=paused", "outcome=failed", "outcome=timeout", "session=old", "tool=shop.list", "tool=shop.rare", "tool=shop.list&outcome=failed"}
	for _, filter := range filters {
		b.Run(fmt.Sprintf("[%s]", filter), func(b *testing.B) {
			var smallTimes, largeTimes []time.Duration
			for b.Loop() {
				took, _ := getSmall("runs?" + filter)
				smallTimes = append(smallTimes, took)
				took, _ = getLarge("runs?" + filter)
				largeTimes = append(largeTimes, took)
			}
			ratio := fastestMillis(largeTimes) / fastestMillis(smallTimes)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(fastestMillis(smallTimes), "ms/few")
			b.ReportMetric(fastestMillis(largeTimes), "ms/many")
			b.ReportMetric(ratio, "ratio")
			if ratio > 2 {
				b.Errorf("the long list takes %.1f times as long as that of 1,000 runs", ratio)
			}
		})
	}
}

// BenchmarkLargeRun times the server's part in opening a run of 10,000 calls, and in choosing one. The browser's part
// is in the output of TestThePageInChromium.
func BenchmarkLargeRun(b *testing.B) {
	for _, kind := range stores {
		b.Run(kind.name, func(b *testing.B) {
			store := open(b, kind.start(b)())
			seedMany(b, store, 1)
			seedLarge(b, store, 10_000)
			get := serve(b, store)
			var opening, choosing []time.Duration
			for b.Loop() {
				get("run?run=many-0") // so that the large run is not in the cache
				took, size := get("run?run=large")
				opening = append(opening, took)
				took, _ = get("call?run=large&position=9000")
				choosing = append(choosing, took)
				b.ReportMetric(float64(size)/(1<<20), "MiB/run")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(fastestMillis(opening), "ms/open")
			b.ReportMetric(fastestMillis(choosing), "ms/call")
		})
	}
}
