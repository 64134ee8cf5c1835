package metrics

import (
	"strings"
	"testing"
)

func TestCountersAreSortedAndStartAtZero(t *testing.T) {
	var counts Counts
	counts.Increment("ok")
	counts.Declare("ok", "error")
	var page Page
	page.Counters("calls_total", "Calls.", "outcome", counts.Read())
	const want = "# HELP calls_total Calls.\n# TYPE calls_total counter\ncalls_total{outcome=\"error\"} 0\ncalls_total{outcome=\"ok\"} 1\n"
	if page.String() != want {
		t.Errorf("got:\n%s", &page)
	}
}

func TestAHistogramsBucketsAreCumulativeAndIncludeTheirBound(t *testing.T) {
	var h Histogram
	for _, seconds := range []float64{0.5, 0.75, 100} {
		h.Observe(seconds)
	}
	var page Page
	page.Histogram("t", "Times.", &h)
	for _, line := range []string{
		`t_bucket{le="0.25"} 0`, `t_bucket{le="0.5"} 1`, `t_bucket{le="60"} 2`, `t_bucket{le="+Inf"} 3`, "t_sum 101.25", "t_count 3",
	} {
		if !strings.Contains(page.String(), "\n"+line+"\n") {
			t.Errorf("there is no line %s in:\n%s", line, &page)
		}
	}
}
