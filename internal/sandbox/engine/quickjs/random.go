package quickjs

import (
	"math"
	"math/bits"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// A generator is sfc32, behind Math.random. Stored runs replay through it, so its numbers never change.
// guest/js/core/random.js has the same for V8. It lives in the arena, and so moves with its isolate.
type generator struct{ a, b, c, counter uint32 }

func (g *generator) seed(a, b, c, counter uint32) {
	*g = generator{a, b, c, counter}
	for range 12 { // so that similar seeds part ways
		g.next()
	}
}

func (g *generator) next() uint32 {
	result := g.a + g.b + g.counter
	g.counter++
	g.a = g.b ^ g.b>>9
	g.b = g.c + g.c<<3
	g.c = bits.RotateLeft32(g.c, 21) + result
	return result
}

func mathRandom(*libc.TLS, uintptr, lib.TJSValue, int32, uintptr) lib.TJSValue {
	g := &current.generator
	high := uint64(g.next() >> 5)
	low := uint64(g.next() >> 6)
	return tagged(lib.EJS_TAG_FLOAT64, math.Float64bits(float64(high<<26|low)/(1<<53)))
}

func (v *vm) seed(args []lib.TJSValue) lib.TJSValue {
	word := func(i int) uint32 { return uint32(int64(toNumber(args[i]))) }
	v.generator.seed(word(0), word(1), word(2), word(3))
	return undefined
}
