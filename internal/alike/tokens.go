package alike

import (
	"regexp"
	"sync"
	"unicode"

	"github.com/codemode/codemode/internal/journal"
)

// Tokens are pieces of text that look like a time or a random id.
type Tokens map[string]bool

// Given returns those that a run was told: by its program, its inputs or a reply.
func Given(run *journal.Run) Tokens {
	const mostScanned = 16 << 20 // past that, an id that was told passes for drawn, which only stops more
	given, room := Tokens{}, mostScanned
	scan := func(text []byte) {
		text = text[:min(len(text), room)]
		room -= len(text)
		for _, token := range tokensIn(text) {
			given[token] = true
		}
	}
	if run.Program != nil {
		scan([]byte(run.Program.Code))
		for _, input := range run.Program.Inputs {
			scan(input)
		}
	}
	for _, call := range run.Calls {
		if call.Reply != nil && !call.Wrote { // the reply to a write may only echo it
			scan(call.Reply.Body)
		}
	}
	return given
}

func tokensIn(text []byte) (tokens []string) {
	const leastChanges = 3
	p := patterns()
	for _, word := range p.word.FindAll(text, -1) {
		changes := len(p.digits.FindAll(word, leastChanges)) + len(p.letters.FindAll(word, leastChanges)) - 1
		if p.timeOrID.Match(word) || changes >= leastChanges {
			tokens = append(tokens, string(word))
		}
	}
	for _, word := range p.base64.FindAll(text, -1) {
		if isScrambled(word) {
			tokens = append(tokens, string(word))
		}
	}
	return tokens
}

// isScrambled reports whether a word mixes cases and digits as random Base64 does, and a path or a name does not.
func isScrambled(word []byte) bool {
	const upper, lower, other = 0, 1, 2
	var counts [3]int
	changes, previous := 0, other
	for _, c := range word {
		class := other
		switch {
		case unicode.IsUpper(rune(c)):
			class = upper
		case unicode.IsLower(rune(c)):
			class = lower
		}
		if class != previous {
			changes++
		}
		counts[class]++
		previous = class
	}
	return 6*min(counts[upper], counts[lower]) >= len(word) && 4*changes >= len(word)
}

type expressions struct {
	word, base64, timeOrID, digits, letters, identifier, email, quantity, version *regexp.Regexp
}

// patterns are compiled when first needed, since a worker runs the initializers of all that is linked.
var patterns = sync.OnceValue(func() expressions {
	const (
		uuid     = `[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`
		clock    = `\d\d:\d\d:\d\d(?:\.\d+)?`
		fraction = `\d\.\d{10,}`
	)
	return expressions{
		word:     regexp.MustCompile(uuid + `|(?:\d{4}-\d\d-\d\dT)?` + clock + `|` + fraction + `|[0-9A-Za-z]{8,64}`),
		timeOrID: regexp.MustCompile(`^(?:` + uuid + `|.*` + clock + `|` + fraction + `|[12]\d{9}(?:\d{3})?|\w{24,})$`),
		base64:   regexp.MustCompile(`[\w+/-]{22,}`),
		digits:   regexp.MustCompile(`\d+`),
		letters:  regexp.MustCompile(`\pL+`),
		identifier: regexp.MustCompile(`(?:^|[_-])(?i:id|uuid|key|name|title|email|sku|slug|path|file|url|number|ref|reference|code)$|` +
			`[a-z](?:Id|ID|Key|Name|Title|Email|Path|Url|Number|Ref|Code)$`),
		email:    regexp.MustCompile(`^[^\s@]+@[^\s@]+$`),
		quantity: regexp.MustCompile(`^(?:-?[\d.]+|true|false|null|\d{4}-\d\d-\d\d)$`),
		version:  regexp.MustCompile(`^v\d+$`),
	}
})
