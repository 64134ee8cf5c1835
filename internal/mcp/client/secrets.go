package mcpclient

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

// replacerOf replaces the longest secrets first, since one may hold another.
func replacerOf(secrets map[string]string) *strings.Replacer {
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(secrets), longestFirst) {
		pairs = append(pairs, secret, secrets[secret])
	}
	return strings.NewReplacer(pairs...)
}

// sentTokens are the latest tokens that a server was sent. Some servers quote the Authorization header, in an error or
// in a tool's result, and from there it must not reach a guest.
type sentTokens struct {
	mu     sync.Mutex
	latest []string // replaced, never changed in place
}

func (t *sentTokens) note(authorization string) {
	const kept, shortest = 4, 8 // a shorter value would be found all over
	token := authorization[strings.LastIndexByte(authorization, ' ')+1:]
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(token) >= shortest && !slices.Contains(t.latest, token) {
		t.latest = slices.Concat([]string{token}, t.latest[:min(len(t.latest), kept-1)])
	}
}

func (t *sentTokens) hide(text []byte) []byte {
	t.mu.Lock()
	latest := t.latest
	t.mu.Unlock()
	for _, token := range latest {
		// Some encoders of JSON escape slashes.
		for _, spelling := range []string{token, strings.ReplaceAll(token, "/", `\/`)} {
			if bytes.Contains(text, []byte(spelling)) {
				text = bytes.ReplaceAll(text, []byte(spelling), []byte("<token>"))
			}
		}
	}
	return text
}
