package url

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	"github.com/codemode/codemode/internal/weburl"
)

// serve calls a helper with strings by their positions, and undefined between them.
func serve(name string, payload int64, texts map[int]string) (engine.Value, error) {
	args := make([]engine.Value, answerArg+1)
	for i, text := range texts {
		args[i] = engine.StringOf(text)
	}
	return stdlib.Find([]byte(name))(&stdlib.Call{Run: &stdlib.Run{Payload: payload, Memory: 128 << 20}, Args: args})
}

func TestRefusesOversizedInput(t *testing.T) {
	const path = 1 + int(pathname)
	long, grows := strings.Repeat("a", 1<<20+1), strings.Repeat("é", 200_000)
	for _, c := range []struct {
		name  string
		texts map[int]string
	}{
		{"url.parse", map[int]string{0: "a:" + long}},
		{"url.parse", map[int]string{0: "a:" + grows}},
		{"url.parse", map[int]string{0: "x", 1: "a:/" + grows}},
		{"url.parse", map[int]string{0: "http://" + grows[:weburl.LongestIDN+2]}},
		{"url.set", map[int]string{0: "a\n\n\n\n\n/\n\n\na:", 1: "hash", 2: grows}},
		{"url.components", map[int]string{path: grows}},
		{"url.components", map[int]string{0: "a:/" + long}},
		{"url.pattern", map[int]string{path: long[:longestPattern+1]}},
		{"url.pattern", map[int]string{wholeArg: "a\\:" + long[:longestPattern]}},
	} {
		if _, err := serve(c.name, 1<<20, c.texts); err == nil || !strings.Contains(err.Error(), " is over ") {
			t.Errorf("%s of %.20v: %v", c.name, c.texts, err)
		}
	}
}

// A parser that is quadratic in any of these takes minutes.
func TestRepetitiveInputIsQuick(t *testing.T) {
	started := time.Now()
	for _, start := range []string{"http://", "http://h/", "http://[", "file:", "a:"} {
		for _, unit := range []string{"@", ":", "/", "a/", "../", "a/../", "1.", "0", "%41", "\t", "xn--a."} {
			if _, err := serve("url.parse", 16<<20, map[int]string{0: start + strings.Repeat(unit, 1<<19/len(unit))}); err != nil {
				t.Errorf("%s%s: %v", start, unit, err)
			}
		}
	}
	if took := time.Since(started); took > time.Minute {
		t.Errorf("it took %v", took)
	}
}

func randomText(random *rand.Rand, pieces string) string {
	choices := strings.Split(pieces, ",")
	var text strings.Builder
	for range random.IntN(9) {
		text.WriteString(choices[random.IntN(len(choices))])
	}
	return text.String()
}

func TestAPatternGivesAllItsFieldsOrAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	compiled := 0
	for range 20_000 {
		text := randomText(random, "https:,/,//,:a,:b,*,?,+,{,},(,),(\\d),\\,\\:,:,#,@,[,],..,é,\n,"+separator)
		reply, err := serve("url.pattern", 1<<20, map[int]string{0: "https://h/p/", 1 + random.IntN(wholeArg): text})
		if err != nil {
			continue
		}
		compiled++
		fields := strings.Split(string(reply.Data), separator)
		if asks := len(fields) == 1 && strings.HasPrefix(fields[0], "^"); !asks && len(fields) != 3*int(componentCount)+1 {
			t.Fatalf("%q gives %q", text, fields)
		}
	}
	if compiled < 2_000 {
		t.Errorf("only %d compiled", compiled)
	}
}

func TestRespell(t *testing.T) {
	for source, want := range map[string]string{
		`a-b/c::d`:         `a\x2db\x2fc:\x3ad`,
		`[[a-z]--[b]]-\/`:  `[[a-z]--[b]]\x2d\/`,
		`(?i-s:-)(?::)\[-`: `(?i-s:\x2d)(?:\x3a)\[\x2d`,
	} {
		if got := respell(source); got != want {
			t.Errorf("%s became %s, not %s", source, got, want)
		}
	}
}
