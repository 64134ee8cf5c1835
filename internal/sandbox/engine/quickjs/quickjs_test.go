package quickjs

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/engine/enginetest"
)

var newEngine = sync.OnceValues(func() (engine.Engine, error) {
	var asked []string
	library := func(name string) (string, bool) {
		asked = append(asked, name)
		return enginetest.Library(name)
	}
	made, err := New(engine.Config{Library: library, MaxMemory: enginetest.Memory, Arena: testArena})
	baseScripts = asked
	return made, err
})

// testArena is an address that is free in practice, on any system that has 64 bits.
const testArena = 3 << 36

func theEngine(tb testing.TB) engine.Engine {
	tb.Helper()
	if checksPointers {
		tb.Skip("the engine has one goroutine, and the race detector slows it twentyfold")
	}
	made, err := newEngine()
	if err != nil {
		tb.Fatal(err)
	}
	return made
}

func TestReplayable(t *testing.T) { enginetest.Replayable(t, theEngine(t)) }

func TestInterruptible(t *testing.T) { enginetest.Interruptible(t, theEngine(t)) }

// TestLoopsAreLinear counts the bytes that are allocated, since each of these was quadratic by copying. For shift,
// which moved the items in place, it looks at where they are.
func TestLoopsAreLinear(t *testing.T) {
	v := theEngine(t).(*vm)
	for _, loop := range []string{
		`for (let s = "a line of a log\n".repeat(n); s; ) { const i = s.indexOf("\n"); if (!s.startsWith("#")) s.slice(0, i); s = s.slice(i + 1) }`,
		`for (let o = { s: "€ line of a log\n".repeat(n) }; o.s.length; o.s = o.s.substring(16)) o.s.charCodeAt(0) + o.s[1]`,
		`for (let s = "", i = 0; i < n; i++) s = s.concat("one more line ", i)`,
	} {
		granted := func(n int) uint64 {
			g := enginetest.Start(t, v)
			defer g.Dispose()
			before := v.granted
			if got := g.Evaluate(t, fmt.Sprintf("const n = %d; %s", n, loop)); strings.HasPrefix(got, "threw") {
				t.Fatal(got)
			}
			return v.granted - before
		}
		// The last few KiB are always copied, so the small size has the larger share of that.
		if small, large := granted(4000), granted(40000); large > 15*small {
			t.Errorf("%s: ten times the size allocates %d times as much", loop, large/small)
		}
	}

	g := enginetest.Start(t, v)
	defer g.Dispose()
	g.Evaluate(t, `var queue = Array.from({ length: 1000 }, (_, i) => i)`)
	last := func() *lib.TJSValue {
		items, _ := itemsOf(v.lookUp("queue"))
		return &items[len(items)-1]
	}
	before := last()
	if got := g.Evaluate(t, `for (let i = 0; i < 900; i++) queue.shift(); queue[0]`); got != "900" || last() != before {
		t.Errorf("after shifting, the first item is %s, and the last has moved from %p to %p", got, before, last())
	}
}

// TestReplacedBuiltinsFreeAll runs each twice, and wants the second time to keep nothing.
func TestReplacedBuiltinsFreeAll(t *testing.T) {
	v := theEngine(t).(*vm)
	g := enginetest.Start(t, v)
	defer g.Dispose()
	const script = `for (let i = 0; i < 300; i++) {
		const text = JSON.stringify([{ a: "é" + i, b: [1.5] }, { a: "€\n", b: [] }, { a: 1 }, { b: 2, 5: 1 }], null, i % 2);
		for (const wrong of [() => JSON.parse(text), () => JSON.parse(text.slice(0, i % text.length)), () => JSON.stringify([text, new Date(0)]), () => new RegExp(i + "-", "v"), () => text.nothing()]) {
			try { wrong() } catch {}
		}
		for (const queue = Array(40).fill(text); queue.length; ) queue.shift();
		(text.repeat(200) + text.repeat(200)).slice(i).concat(text).indexOf("b");
	}`
	live := func() uintptr {
		g.Evaluate(t, script)
		lib.XJS_RunGC(v.tls, v.runtime)
		return v.arena.live
	}
	if first, second := live(), live(); second > first+4096 {
		t.Errorf("%d bytes were live, and then %d", first, second)
	}
}
