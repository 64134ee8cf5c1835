package source

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

// A shape makes a source of about n times some length.
type shape func(n int) string

func repeated(head, item, tail string) shape {
	return func(n int) string { return head + strings.Repeat(item, n) + tail }
}

func numbered(format string) shape {
	return func(n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, 100000+i)
		}
		return text.String()
	}
}

var shapes = map[string]shape{
	"numbers":     repeated("[", "1,2,3,4,5,", "]"),
	"rows":        repeated("const rows: Row[] = [", `{ id: 1, tags: ["a"] },`, "]"),
	"statements":  repeated("let a\n", "a = (a) + `${a}`\n", "a"),
	"comparisons": repeated("let n: number; f(", "a<b, a<b, ", ")"),
	"ambiguous":   repeated("let a, b;", "a<b>(a);", ""),
	"uses":        repeated("import { a } from 'm';", "a = a(() => ({ a }));", ""),
	"parentheses": repeated("", strings.Repeat("(a = ", 4)+"1"+strings.Repeat(")", 4)+";", ""),
	"functions":   numbered("function f%[1]d(x: number) { return f%[1]d(x) }\n"),
	"imports":     numbered("import { a as a%[1]d } from 'm%[1]d'; a%[1]d\n"),
	"exports":     numbered("export let a%[1]d = 1; export { a%[1]d as b%[1]d }\n"),
	"enums":       numbered("enum E%d { A, B }\n"),
}

func prepareInEveryRole(tb testing.TB, text string) {
	for _, role := range []Role{Program, Module, Session} {
		unit, mistake := Prepare(text, role, Options{Nesting: 1000, QuickJS: true, LiveImports: true})
		if mistake != nil || unit.Doubt != nil {
			tb.Fatalf("%.60q: %v", text, mistake)
		}
	}
}

// cost returns the bytes allocated, and the least time of a few tries.
func cost(t *testing.T, text string, tries int) (bytes float64, least time.Duration) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	least = time.Hour
	for range tries {
		start := time.Now()
		prepareInEveryRole(t, text)
		least = min(least, time.Since(start))
	}
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc-before.TotalAlloc) / float64(tries), least
}

// What is quadratic costs a hundred times as much. The bounds leave room for a busy machine, and for the steps in which
// slices and maps grow. BenchmarkPrepare has the ratios themselves.
func TestTenTimesTheSourceCostsAboutTenTimesAsMuch(t *testing.T) {
	for name, source := range shapes {
		smallBytes, smallTime := cost(t, source(500), 3)
		bytes, elapsed := cost(t, source(5000), 1)
		for try := 0; try < 10 && elapsed > 40*smallTime; try++ {
			_, elapsed = cost(t, source(5000), 1)
		}
		if bytes > 20*smallBytes || elapsed > 40*smallTime {
			t.Errorf("%s: %.0f times the bytes, and %v against %v", name, bytes/smallBytes, elapsed, smallTime)
		}
	}
}

// Each of these may start two ways, and a parser that tried both at every level would never finish.
func TestAmbiguousNestingIsNotExponential(t *testing.T) {
	for _, pair := range [][2]string{{"(a = ", ")"}, {"([a = ", "])"}, {"async (a = ", ")"}, {"a ? (b) : c => ", ""}, {"f<(", ")>(1)"}, {"(a = () => ", ") => 1"}} {
		text := "let typed: number;" + strings.Repeat(pair[0], 200) + "a" + strings.Repeat(pair[1], 200)
		prepareInEveryRole(t, text)
	}
}

func BenchmarkPrepare(b *testing.B) {
	for name, source := range shapes {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				text := source(n)
				b.ReportAllocs()
				for b.Loop() {
					prepareInEveryRole(b, text)
				}
			})
		}
	}
}
