package enginetest

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// Interruptible checks that an interrupt cannot be caught, and that the engine says where it landed.
func Interruptible(t *testing.T, of engine.Engine) {
	for _, loop := range []string{
		`while (true) {}`,
		`for (let i = 0; ; i++) { if (i % 2) i++ }`,
		`for (let kept; ; ) kept = Array.from({ length: 1000 }, () => ({}))`,
		`for (;;) JSON.parse(JSON.stringify([{ a: 1 }]))`,
		`for (;;) try { null.x } catch {}`,
		`/^(a*)*\1$/.test("a".repeat(60) + "b")`,
		`[1].map(function spin() { for (;;); })`,
	} {
		g := Start(t, of)
		interrupted := make(chan struct{})
		g.OnSignal = func() {
			time.AfterFunc(50*time.Millisecond, func() {
				g.Interrupt()
				close(interrupted)
			})
		}
		_, err := g.Call("evaluate", engine.StringOf("(() => { hostCall('signal');\ntry {\n"+loop+"\n} finally { hostCall('result', 'it ran on') } })()"))
		<-interrupted
		if stack := g.InterruptedAt(); !errors.Is(err, engine.ErrInterrupted) || !strings.Contains(stack, "guest:program:3:") || g.result != "" {
			t.Errorf("%s: %v, %q, at\n%s", loop, err, g.result, stack)
		}
		g.Dispose()
	}
}
