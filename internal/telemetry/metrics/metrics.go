// Package metrics counts, and writes Prometheus's text format.
//
// The usual client library would add protobuf, and its work at package init, to the start of every embedded worker.
package metrics

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
)

// Counts are counters by the value of one label, which must come from a small fixed set. The zero value is ready.
type Counts struct {
	mu     sync.Mutex
	counts map[string]uint64
}

// Declare makes counters exist at zero, so that their first rise shows as one.
func (c *Counts) Declare(labels ...string) {
	for _, label := range labels {
		c.add(label, 0)
	}
}

// Increment adds one.
func (c *Counts) Increment(label string) { c.add(label, 1) }

func (c *Counts) add(label string, n uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]uint64{}
	}
	c.counts[label] += n
}

// Read returns the counts.
func (c *Counts) Read() map[string]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counts)
}

var bounds = [...]float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

// A Histogram counts times. The zero value is ready.
type Histogram struct {
	mu      sync.Mutex
	buckets [len(bounds) + 1]uint64
	sum     float64
}

// Observe counts one time.
func (h *Histogram) Observe(seconds float64) {
	bucket, _ := slices.BinarySearch(bounds[:], seconds)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.buckets[bucket]++
	h.sum += seconds
}

// A Page is the answer to one scrape.
type Page struct{ bytes.Buffer }

// ContentType is that of a Page.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

func (p *Page) head(name, kind, help string) {
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

// Gauge writes a gauge.
func (p *Page) Gauge(name, help string, value int64) {
	p.head(name, "gauge", help)
	fmt.Fprintf(p, "%s %d\n", name, value)
}

// Info writes a gauge of 1 that carries a version and an engine.
func (p *Page) Info(name, help, version, engine string) {
	p.head(name, "gauge", help)
	fmt.Fprintf(p, "%s{engine=%q,version=%q} 1\n", name, engine, version)
}

// Counter writes a counter.
func (p *Page) Counter(name, help string, value uint64) {
	p.head(name, "counter", help)
	fmt.Fprintf(p, "%s %d\n", name, value)
}

// Counters writes a counter with one label.
func (p *Page) Counters(name, help, label string, counts map[string]uint64) {
	p.labelled(name, "counter", help, label, counts)
}

// Gauges adds a gauge for each value of a label.
func (p *Page) Gauges(name, help, label string, values map[string]uint64) {
	p.labelled(name, "gauge", help, label, values)
}

func (p *Page) labelled(name, kind, help, label string, counts map[string]uint64) {
	p.head(name, kind, help)
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(p, "%s{%s=%q} %d\n", name, label, value, counts[value])
	}
}

// Histogram writes a histogram.
func (p *Page) Histogram(name, help string, h *Histogram) {
	p.head(name, "histogram", help)
	h.mu.Lock()
	defer h.mu.Unlock()
	var total uint64
	for i, count := range h.buckets {
		bound := "+Inf"
		total += count
		if i < len(bounds) {
			bound = strconv.FormatFloat(bounds[i], 'f', -1, 64)
		}
		fmt.Fprintf(p, "%s_bucket{le=%q} %d\n", name, bound, total)
	}
	fmt.Fprintf(p, "%s_sum %g\n%s_count %d\n", name, h.sum, name, total)
}
