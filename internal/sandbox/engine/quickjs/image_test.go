package quickjs

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/engine/enginetest"
)

func theMover(tb testing.TB) *vm {
	tb.Helper()
	v := theEngine(tb).(*vm)
	if err := v.CannotMove(); err != nil {
		tb.Skip(err)
	}
	return v
}

// saved runs a script in a fresh isolate, and returns its image.
func saved(tb testing.TB, script string) []byte {
	tb.Helper()
	v := theMover(tb)
	g := enginetest.Start(tb, v)
	defer g.Dispose()
	if got := g.Evaluate(tb, script); strings.HasPrefix(got, "threw") {
		tb.Fatal(got)
	}
	image, err := v.Save()
	if err != nil {
		tb.Fatal(err)
	}
	return bytes.Clone(image)
}

func restored(tb testing.TB, v *vm, image []byte) *enginetest.Guest {
	tb.Helper()
	g := enginetest.NewHost()
	var err error
	g.Isolate, err = v.Restore(image, enginetest.Memory, g)
	if err != nil {
		tb.Fatal(err)
	}
	return g
}

const (
	bareRun = `var wake, waiting = (async () => 1 + await new Promise((resolve) => (wake = resolve)))()`
	richRun = bareRun + `;
		var rows = Array.from({ length: 1000 }, (_, id) => ({ id, name: "row " + id })), byId = new Map(rows.map((row) => [row, row.id]));
		var url = new URL("https://a.test/b?c=1"), pattern = /r(o)w (\d+)/g, big = 2n ** 100n, bytes = Uint8Array.of(1, 2, 3);
		var numbers = (function* () { for (let i = 0; ; i++) yield i })();
		numbers.next(); pattern.test("row 1 row 2");
		Promise.reject("first"); Promise.reject("second"); 0`
	question = `wake(2), waiting.then((sum) => [sum, byId.get(rows[999]), url.searchParams.get("c"), pattern.exec("row 1 row 2")[2], big, bytes,
		numbers.next().value, Math.sin(1), new Date().getTime(), btoa("new"), JSON.stringify(JSON.parse('{"a":[1.5]}')), Math.random()])`
)

// A move is what the test's own executable is given when it plays another worker.
type move struct {
	Arena       int64
	Base, Image []byte
}

func TestOtherProcess(t *testing.T) {
	if os.Getenv("CODEMODE_TEST_MOVE") == "" {
		t.Skip("only elsewhere starts this")
	}
	var given move
	if err := gob.NewDecoder(os.Stdin).Decode(&given); err != nil {
		t.Fatal(err)
	}
	made, err := New(engine.Config{Library: enginetest.Library, MaxMemory: enginetest.Memory, Arena: given.Arena, Base: given.Base})
	if err != nil {
		t.Fatal(err)
	}
	g := enginetest.NewHost()
	g.Isolate, err = made.(engine.Mover).Restore(given.Image, enginetest.Memory, g)
	if err != nil {
		fmt.Println(err, enginetest.Start(t, made).Evaluate(t, `"; a fresh isolate works"`))
		return
	}
	fmt.Println(g.Evaluate(t, question), g.Invoke(t, "unhandled"))
}

// elsewhere returns what another process makes of a move.
func elsewhere(t *testing.T, given move) string {
	t.Helper()
	var input bytes.Buffer
	if err := gob.NewEncoder(&input).Encode(given); err != nil {
		t.Fatal(err)
	}
	other := exec.Command(os.Args[0], "-test.run=^TestOtherProcess$")
	other.Env = append(os.Environ(), "CODEMODE_TEST_MOVE=1")
	other.Stdin = &input
	output, err := other.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	line, _, _ := strings.Cut(string(output), "\n")
	return line
}

func TestARunGoesOnInAnotherProcess(t *testing.T) {
	v := theMover(t)
	g := enginetest.Start(t, v)
	g.Evaluate(t, richRun)
	image, err := v.Save()
	if err != nil {
		t.Fatal(err)
	}
	want := g.Evaluate(t, question) + " first"
	g.Dispose()
	if !strings.HasPrefix(want, `3,999,1,2,1267650600228229401496703205376,1,2,3,1,0.8414709848078965,1700000000001,bmV3,{"a":[1.5]},0.`) {
		t.Errorf("after being saved, it answers %s", want)
	}
	if got := elsewhere(t, move{testArena, v.Base(), image}); got != want {
		t.Errorf("in another process it answers\n%s, want\n%s", got, want)
	}

	for why, given := range map[string]move{
		"chose no address":    {0, v.Base(), image},
		"is not available":    {0x400000, v.Base(), image},
		"another executable":  {testArena + 1<<32, v.Base(), image},
		"sent a damaged base": {testArena, v.Base()[1:], image},
	} {
		if got := elsewhere(t, given); !strings.Contains(got, why) || !strings.HasSuffix(got, "a fresh isolate works") {
			t.Errorf("want an error with %q, got %s", why, got)
		}
	}
}

func TestImagesAreSmall(t *testing.T) {
	bare := saved(t, bareRun)
	afterGarbage := saved(t, `{ let junk = Array.from({ length: 1e4 }, (_, i) => ({ text: "junk " + i })); var kept = "x".repeat(600); junk = null }`+bareRun)
	t.Logf("base %d, bare %d, after garbage %d, rich %d", len(theMover(t).Base()), len(bare), len(afterGarbage), len(saved(t, richRun)))
	if len(bare) > 16<<10 || len(afterGarbage) > 32<<10 {
		t.Errorf("a bare run takes %d bytes, and %d after making garbage", len(bare), len(afterGarbage))
	}
}

func TestADamagedImageIsAnError(t *testing.T) {
	v := theMover(t)
	image := saved(t, bareRun+`; Promise.reject(1); 0`)
	body := image[:len(image)-4]
	withField := func(field int, value uint64) []byte {
		changed := bytes.Clone(body)
		binary.LittleEndian.PutUint64(changed[8*field:], value)
		return seal(changed)
	}
	size := binary.LittleEndian.Uint64(image[8:])
	damaged := [][]byte{
		nil, image[:10], body, append(bytes.Clone(image), 0), v.Base(),
		withField(0, 1), withField(1, 0), withField(1, size/2), withField(1, size+8), withField(4, 1<<62), withField(5, 8),
		seal(bytes.Clone(body[:len(body)-1])), seal(append(bytes.Clone(body), 0x7f, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1)),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		flipped := bytes.Clone(image)
		flipped[random.IntN(len(flipped))] ^= 1 << random.IntN(8)
		damaged = append(damaged, flipped)
	}
	for i, image := range damaged {
		if _, err := v.Restore(image, enginetest.Memory, enginetest.NewHost()); !errors.Is(err, engine.ErrImage) {
			t.Fatalf("damage %d: %v", i, err)
		}
	}
	for _, large := range [][]byte{withField(1, 1<<63), saved(t, `var held = new ArrayBuffer(9e6)`)} {
		if _, err := v.Restore(large, 8<<20, enginetest.NewHost()); !errors.Is(err, engine.ErrMemory) {
			t.Errorf("an image over the limit: %v", err)
		}
	}
	g := restored(t, v, image)
	defer g.Dispose()
	if got := g.Evaluate(t, `wake(1), waiting`); got != "2" {
		t.Errorf("after the errors, a good image answers %s", got)
	}
}

func TestAMalformedDeltaStaysInItsHeap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	heap := make([]byte, 4*pageBytes)
	for range 100 {
		heap[random.IntN(len(heap))] = byte(random.Uint32())
	}
	delta := appendDelta(nil, heap, nil, 1<<20)
	again := make([]byte, len(heap))
	if !applyDelta(again, delta, 1<<20) || !bytes.Equal(again, heap) {
		t.Fatal("a delta does not give its heap back")
	}
	refused := 0
	for range 5000 {
		changed := bytes.Clone(delta[:1+random.IntN(len(delta))])
		changed[random.IntN(len(changed))] = byte(random.Uint32())
		if !applyDelta(again, changed, 1<<20) { // or it panics, if it goes out of bounds
			refused++
		}
	}
	if refused < 2500 {
		t.Errorf("only %d were refused", refused)
	}
}

func TestARunLeavesNothingBehind(t *testing.T) {
	const secret = "hunter22"
	v := theMover(t)
	first := saved(t, `var secret = "hunter" + 22, kept = Array.from({ length: 1e5 }, (_, i) => secret + i), large = secret.repeat(1e6);
		try { null[secret] } catch {} try { new RegExp("(?<" + secret + ">") } catch {} parseFloat(secret); JSON.parse(JSON.stringify({ [secret]: 1 }))`)
	restored(t, v, first).Dispose()
	if !bytes.Contains(v.heap(), []byte(secret)) {
		t.Fatal("the secret was never in the heap")
	}

	g := enginetest.Start(t, v)
	if bytes.Contains(v.arena.memory[:v.arena.committed], []byte(secret)) {
		t.Error("the secret is still in the arena")
	}
	for range 40 {
		if frame := bytesAt(v.tls.Alloc(16), 16); bytes.Count(frame, []byte{0}) != len(frame) {
			t.Errorf("a frame still holds %q", frame)
		}
	}
	for range 40 {
		v.tls.Free(16)
	}
	g.Dispose()

	restored(t, v, saved(t, richRun)).Dispose()
	if bytes.Contains(v.heap(), []byte(secret)) {
		t.Error("the secret is in a later run's image")
	}
}

func TestMovingDoesNotPutOffTheCollector(t *testing.T) {
	v := theMover(t)
	image := saved(t, `0`)
	for range 100 {
		g := restored(t, v, image)
		g.Evaluate(t, `{ const cycle = { bytes: new ArrayBuffer(1 << 20) }; cycle.self = cycle }`)
		if v.arena.live > 16<<20 {
			t.Fatalf("%d bytes are live", v.arena.live)
		}
		image, _ = v.Save()
		g.Dispose()
	}
}

func BenchmarkMove(b *testing.B) {
	for name, script := range map[string]string{"bare": bareRun, "rich": richRun} {
		b.Run(name, func(b *testing.B) {
			v := theMover(b)
			image := saved(b, script)
			for b.Loop() {
				g := restored(b, v, image)
				image, _ = v.Save()
				g.Dispose()
			}
			b.ReportMetric(float64(len(image)), "bytes")
		})
	}
}
