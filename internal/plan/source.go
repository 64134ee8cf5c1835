package plan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// A source is what a program's text says of the replies that it expects. It serves only to guess, so patterns do in place of a
// parser.
type source struct {
	// words are the names that it reads of any object.
	words map[string]bool

	// guess is the schema of a reply that has all which the program reads of anything.
	guess *jsonx.Object
}

// What arrays and strings have is no member of a reply.
const (
	arrayMembers = "length map forEach filter find some every reduce flatMap at slice join"
	failureWords = "error errors err failed failure"
)

func readSource(code string) *source {
	const longest, mostFields = 256 << 10, 200
	const name = `[\pL_$][\pL\pN_$]*`
	chain := regexp.MustCompile(`(?:\??\.` + name + `|\[(?:\d+|"\w+"|'\w+')\])+(\s*\()?`)
	pattern := regexp.MustCompile(`[{,]\s*(` + name + `)`)
	destructuring := regexp.MustCompile(`\{[^=;()]*\}\s*(?:=[^=]|\)\s*=>|of\s)`)
	link := regexp.MustCompile(name + `|\d+`)

	code = names.Cut(code, longest)
	s := &source{words: map[string]bool{}, guess: &jsonx.Object{}}
	s.guess.Set("type", "object")
	add := func(path []string) {
		for i, key := range path {
			if len(s.words) < mostFields || s.words[key] {
				addPath(s.guess, path[i:])
			}
			s.words[key] = true
		}
	}
	for _, found := range chain.FindAllStringSubmatch(code, -1) {
		path := link.FindAllString(found[0], 4)
		if last := path[len(path)-1]; found[1] != "" && !slices.Contains(strings.Fields(arrayMembers), last) {
			path = path[:len(path)-1] // a method
		}
		add(path)
	}
	for _, found := range destructuring.FindAllString(code, -1) {
		for _, key := range pattern.FindAllStringSubmatch(found, -1) {
			add(key[1:])
		}
	}
	return s
}

// addPath gives a schema the members along a path.
func addPath(schema *jsonx.Object, path []string) {
	for depth, key := range path {
		isOfArray := unicode.IsDigit(rune(key[0])) || slices.Contains(strings.Fields(arrayMembers), key)
		if isOfArray && depth == 0 || key == "then" || key == "toJSON" {
			return
		}
		holder := "properties"
		if isOfArray {
			holder = "items"
		}
		if !schema.Has(holder) {
			schema.Set(holder, &jsonx.Object{})
		}
		schema = schema.Object(holder)
		if isOfArray && !unicode.IsDigit(rune(key[0])) {
			return
		}
		if !isOfArray {
			if !schema.Has(key) {
				schema.Set(key, &jsonx.Object{})
			}
			schema = schema.Object(key)
		}
	}
}
