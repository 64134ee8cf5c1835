package excerpt_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

func randomJSON(random *rand.Rand, depth int) string {
	var parts []string
	switch kind := random.IntN(5); {
	case kind == 0:
		return []string{"null", "true", "-1.5e3", "1" + strings.Repeat("0", 200)}[random.IntN(4)]
	case kind == 1 || depth == 0:
		for range random.IntN(120) {
			parts = append(parts, []string{"a", "é", "😀", `\ud83d\ude00`, `\"`, `\\`, `\n`, `\u0000`, "]", ","}[random.IntN(10)])
		}
		return `"` + strings.Join(parts, "") + `"`
	case kind == 2:
		for range random.IntN(24) {
			parts = append(parts, `"k`+strings.Repeat("é", random.IntN(90))+`" : `+randomJSON(random, depth-1))
		}
		return "{ " + strings.Join(parts, ",") + "}"
	}
	for range random.IntN(12) {
		parts = append(parts, randomJSON(random, depth-1))
	}
	return "[" + strings.Join(parts, ", ") + "\n]"
}

func TestFitKeepsItsPromises(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		value, size := randomJSON(random, 3), excerpt.Smallest+random.IntN(3000)
		got := excerpt.Fit([]byte(value), size)
		var decoded any
		err := json.Unmarshal(got, &decoded)
		again, _ := json.Marshal(decoded)
		if err != nil || len(got) > size || !utf8.Valid(got) || strings.Contains(string(again), "\uFFFD") || len(value) <= size && string(got) != value {
			t.Fatalf("%s\nin %d bytes is\n%s", value, size, got)
		}
	}
}

func TestFitKeepsTheShape(t *testing.T) {
	for value, want := range map[string]string{
		`{"rows":[` + strings.Repeat(`{"id":1},`, 999) + `{"id":1}],"total":1000}`: `{"id":1},"…[cut: 993 more items]"],"total":1000}`,
		`{"text":"` + strings.Repeat("x", 1000) + `","ok":true}`:                   `x…[cut: 937 more bytes]","ok":true}`,
		strings.Repeat("[", 900) + strings.Repeat("]", 900):                        `["…[cut: 1784 bytes]"]]]]]]]]`,
	} {
		if got := excerpt.Fit([]byte(value), 120); !strings.HasSuffix(string(got), want) {
			t.Errorf("got %s, want it to end in %s", got, want)
		}
	}
}
