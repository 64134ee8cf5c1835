package plans

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
)

func eachStore(b *testing.B, measure func(*testing.B, *shop)) {
	for _, engine := range []pool.Engine{pool.QuickJS, pool.V8} {
		b.Run(string(engine)+"/memory", func(b *testing.B) { measure(b, newShop(b, engine, nil, "")) })
		b.Run(string(engine)+"/sqlite", func(b *testing.B) {
			measure(b, newShop(b, engine, openStore(b, filepath.Join(b.TempDir(), "runs.db")), ""))
		})
	}
}

// BenchmarkRehearsal sets the pause of a run of 1,000 writes, with its plan, against the same run of a tool that needs no approval.
func BenchmarkRehearsal(b *testing.B) {
	const code = `for (let i = 0; i < 500; i++) { const { id } = await shop.TOOL({ title: "issue " + i }); await shop.TOOL({ issue: id }) }`
	eachStore(b, func(b *testing.B, s *shop) {
		var ratios []float64
		for b.Loop() {
			began := time.Now()
			s.execute(strings.ReplaceAll(code, "TOOL", "note"))
			running := time.Since(began)
			if plan := s.execute(strings.ReplaceAll(code, "TOOL", "create")).Plan; len(plan.Steps) != 1000 {
				b.Fatal(plan.Stopped)
			}
			ratios = append(ratios, float64(time.Since(began)-running)/float64(running))
		}
		slices.Sort(ratios)
		b.ReportMetric(ratios[len(ratios)/2], "rehearsal/run")
	})
}

// BenchmarkLateApprovals sets the last 60 of 600 approvals in a row against the first 60.
func BenchmarkLateApprovals(b *testing.B) {
	eachStore(b, func(b *testing.B, s *shop) {
		s.request.Plan = false
		var early, late time.Duration
		for b.Loop() {
			result := s.execute(`for (let i = 0; i < 600; i++) await shop.pay({ i })`)
			for i := range 600 {
				began := time.Now()
				result = s.resume(result, codemode.Decision{Index: i, Approve: true})
				if i < 60 {
					early += time.Since(began)
				} else if i >= 540 {
					late += time.Since(began)
				}
			}
		}
		b.ReportMetric(float64(late)/float64(early), "late/early")
	})
}
