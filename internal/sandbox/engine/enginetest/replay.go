package enginetest

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// Replayable checks that what a guest sees depends on its program, its seeds and its host's clock alone. It starts no
// subtests, since V8 must stay on one thread.
func Replayable(t *testing.T, of engine.Engine) {
	checkClock(t, of)
	checkMathRandom(t, of)
	checkRandomBytes(t, of)
	checkCollector(t, of)
	checkPreloading(t, of)
}

func checkClock(t *testing.T, of engine.Engine) {
	for _, c := range []struct {
		script, want string
		readings     int
	}{
		{`Date.now()`, "1700000000001", 1},
		{`+new Date()`, "1700000000001", 1},
		{`+new (class extends Date {})()`, "1700000000001", 1},
		{`+new (new Date(0).constructor)()`, "1700000000001", 1},
		{`Date(5)`, "Tue Nov 14 2023 22:13:20 GMT+0000 (Coordinated Universal Time)", 1},
		{`new Intl.DateTimeFormat().format()`, "11/14/2023", 1},
		{`new Intl.DateTimeFormat("en", { year: "numeric" }).formatToParts()[0].value`, "2023", 1},
		{`new File([], "a").lastModified`, "1700000000001", 1},
		{`performance.timeOrigin`, "1700000000000", 1},
		{`typeof Temporal`, "undefined", 0},
		{`new Date(0).toLocaleString() + new Date(2020, 1).getTime() + Date.parse("2020")`, "1/1/1970, 12:00:00 AM15805152000001577836800000", 0},
		{`const kept = []; for (let i = 0; i < 2e5; i++) kept[i % 5e4] = [i]; kept.length`, "50000", 0},
		{`function hot() { Date.now(); new Date() } for (let i = 0; i < 1e5; i++) hot(); Date.now()`, "1700000200001", 200001},
	} {
		g := Start(t, of)
		got := g.Evaluate(t, c.script)
		g.Dispose()
		if strings.ReplaceAll(got, "\u202f", " ") != c.want || g.Readings != c.readings {
			t.Errorf("%s = %s after %d readings, want %s after %d", c.script, got, g.Readings, c.want, c.readings)
		}
	}
}

func checkMathRandom(t *testing.T, of engine.Engine) {
	// Stored runs depend on these numbers. They are from an implementation of sfc32 in Python.
	const script = `var first = Math.random(); for (var i = 0; i < 99998; i++) Math.random(); [first, Math.random()]`
	const want = "0.09986293551689318,0.1319766836183347"
	unseeded := map[string]bool{}
	for range 3 {
		g := Start(t, of)
		unseeded[g.Evaluate(t, `Math.random()`)] = true
		for range 2 {
			g.Invoke(t, "seed", engine.NumberOf(1), engine.NumberOf(uint32(0xffffffff)), engine.NumberOf(uint32(0x80000000)), engine.NumberOf(4))
			if got := g.Evaluate(t, script); got != want {
				t.Errorf("a seeded Math.random gave %s, want %s", got, want)
			}
		}
		g.Dispose()
	}
	if len(unseeded) != 3 {
		t.Errorf("three fresh isolates began with %v", unseeded)
	}
}

func checkRandomBytes(t *testing.T, of engine.Engine) {
	const script = `(async () => [
		crypto.randomUUID(),
		crypto.getRandomValues(new Uint8Array(3)),
		hostCall("crypto.below", 1000),
		new Response(new FormData()).headers.get("content-type"),
		(await crypto.subtle.exportKey("jwk", await crypto.subtle.generateKey({ name: "AES-KW", length: 128 }, true, ["wrapKey"]))).k,
	].join(" "))()`
	// Stored runs depend on this text too.
	const want = "6ae6783f-4fbd-491b-aeb8-8b73a48ed247 219,229,136 302 multipart/form-data; boundary=----formdata-c525454add0cd87274d67084caaf0e0d NshJbbf-9V_g4SV1CqYI1Q"
	g := Start(t, of)
	defer g.Dispose()
	g.Helpers.Random = rand.NewChaCha8([32]byte{1})
	if got := g.Evaluate(t, script); got != want {
		t.Errorf("seeded bytes gave\n%s, want\n%s", got, want)
	}

	// A replay skips these helpers, so they must leave the source alone.
	g.Helpers.Random = noBytes{}
	got := g.Evaluate(t, `(async ({ subtle }, data, rsa) => {
		await subtle.generateKey("Ed25519", true, ["sign"]);
		const ec = await subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
		await subtle.sign({ name: "ECDSA", hash: "SHA-256" }, ec.privateKey, data);
		const pss = await subtle.generateKey({ name: "RSA-PSS", ...rsa }, true, ["sign"]);
		await subtle.sign({ name: "RSA-PSS", saltLength: 8 }, pss.privateKey, data);
		const oaep = await subtle.generateKey({ name: "RSA-OAEP", ...rsa }, true, ["encrypt", "decrypt"]);
		return new Uint8Array(await subtle.decrypt("RSA-OAEP", oaep.privateKey, await subtle.encrypt("RSA-OAEP", oaep.publicKey, data)));
	})(crypto, Uint8Array.of(1, 2), { modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1), hash: "SHA-256" })`)
	if got != "1,2" {
		t.Errorf("the helpers that are recorded gave %s", got)
	}
}

type noBytes struct{}

func (noBytes) Read([]byte) (int, error) { return 0, errors.New("the run's source was read") }

func checkCollector(t *testing.T, of engine.Engine) {
	g := Start(t, of)
	defer g.Dispose()
	g.Evaluate(t, `var called = 0, token = {}, registry = new FinalizationRegistry(() => called++);
		var reference = new WeakRef({ name: "kept" }), derived = new (class extends WeakRef {})({ name: "too" });
		registry.register({}, 1); registry.register({}, 2, token)`)
	// Together these pass the memory limit, so the collector runs, and frees a target with its WeakRef.
	for range 3 {
		if got := g.Evaluate(t, `for (let i = 0; i < 20; i++) { const big = { bytes: new ArrayBuffer(4e6) }; big.self = new WeakRef(big) }`); strings.HasPrefix(got, "threw") {
			t.Fatal(got)
		}
	}
	got := g.Evaluate(t, `[reference.deref().name, derived.deref().name, called, registry.unregister(token), registry.unregister(token),
		reference instanceof WeakRef, reference.constructor === WeakRef, Reflect.ownKeys(reference).length,
		[() => new WeakRef(1), () => WeakRef({}), () => registry.register(1), () => registry.register(token, token), () => registry.register({}, 1, 1),
			() => registry.register.call({}, {})].map((wrong) => { try { wrong() } catch (error) { return error instanceof TypeError } }).every(Boolean)]`)
	if want := "kept,too,0,true,false,true,true,0,true"; got != want {
		t.Errorf("after collections: %s, want %s", got, want)
	}
}

// checkPreloading compares stacks through the library, with none of its modules loaded ahead and with some.
func checkPreloading(t *testing.T, of engine.Engine) {
	const script = `(async () => {
		const stacks = [new Error("plain").stack];
		const target = new EventTarget();
		target.addEventListener("e", () => stacks.push(new Error("in a listener").stack));
		target.dispatchEvent(new Event("e"));
		for (const wrong of [() => new URL("no"), () => atob("*"), () => structuredClone(() => {}), () => new Response("{").json(), () => crypto.subtle.digest("no", new Uint8Array())]) {
			try { await wrong() } catch (error) { stacks.push(error.stack) }
		}
		return stacks.join("\n") + Object.getOwnPropertyNames(globalThis);
	})()`
	var want string
	for _, modules := range []int{0, 0, 8, 16} {
		g := Start(t, of)
		for index := range modules {
			g.Invoke(t, "preload", engine.NumberOf(index*2))
		}
		got := g.Evaluate(t, script)
		g.Dispose()
		if want == "" {
			want = got
		}
		if got != want || !strings.Contains(got, "guest:program:4") {
			t.Errorf("with %d modules preloaded the stacks are\n%s\nand at first were\n%s", modules, got, want)
		}
	}
}
