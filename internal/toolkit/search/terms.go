package search

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/kljensen/snowball/english"
)

// split returns the words of prose or of a name in any casing, in lower case. In scripts that have no spaces, each
// character is a word.
func split(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) || r >= 0x2E80 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// A stemmer remembers its words, since a catalogue repeats the same few thousand.
type stemmer map[string][]string

// terms returns the stems of the words that carry meaning.
func (s stemmer) terms(text string) (stems []string) {
	for _, word := range split(text) {
		stems = append(stems, s.stems(word)...)
	}
	return stems
}

func (s stemmer) stems(word string) []string {
	stems, known := s[word]
	if known {
		return stems
	}
	if long := expansion(word); long != "" {
		stems = s.terms(long)
	} else if !english.IsStopWord(word) || word == "all" {
		stems = []string{english.Stem(word, true)}
	}
	s[word] = stems
	return stems
}

// expansion spells out programmers' abbreviations, or returns "".
func expansion(word string) string {
	switch strings.TrimSuffix(word, "s") {
	case "pr":
		return "pull request"
	case "mr":
		return "merge request"
	case "repo":
		return "repository"
	case "org", "organisation":
		return "organization"
	case "dir":
		return "directory"
	case "db":
		return "database"
	case "env":
		return "environment"
	case "msg":
		return "message"
	case "info":
		return "information"
	case "doc":
		return "document"
	case "config":
		return "configuration"
	case "stat":
		return "statistics"
	case "auth":
		return "authenticate"
	}
	return ""
}

//go:embed thesaurus.txt
var thesaurus string

// synonyms has the terms that each may stand for.
var synonyms = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	stem := func(words string) (stems []string) {
		for _, word := range split(words) {
			stems = append(stems, english.Stem(word, true))
		}
		return stems
	}
	for line := range strings.Lines(thesaurus) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		from, to, isOneWay := strings.Cut(line, ":")
		if !isOneWay {
			to = from
		}
		for _, term := range stem(from) {
			all[term] = append(all[term], stem(to)...)
		}
	}
	return all
})

// An intent is whether a query or a tool is about learning something, or about changing it.
type intent int

const (
	eitherIntent intent = iota
	reads
	writes
)

// intentOf goes by a verb, or by the word that opens a question.
func intentOf(word string) intent {
	switch word {
	case "who", "what", "when", "where", "why", "which", "whose", "is", "are", "does", "did", "has", "all",
		"check", "show", "list", "get", "read", "find", "view", "see", "look", "search", "fetch", "retrieve", "describe", "browse", "query":
		return reads
	case "create", "add", "make", "new", "update", "edit", "change", "modify", "set", "put", "write", "delete", "remove", "rename",
		"move", "send", "post", "insert", "append", "upload", "close", "cancel", "mark", "assign", "leave", "start", "manage", "patch":
		return writes
	}
	return eitherIntent
}

// A concept is one word of a query, as the terms that it may stand for, each with how far it is to be believed.
type concept map[string]float64

// understand returns the concepts of a query, and its intent.
func (x *Index) understand(query string) ([]concept, intent) {
	words := split(query)
	if len(words) > 3 && words[0] == "how" && slices.Contains([]string{"do", "can"}, words[1]) {
		words = words[3:] // how do I
	} else if len(words) > 2 && words[0] == "how" && words[1] == "to" {
		words = words[2:]
	}
	if len(words) == 0 {
		return nil, eitherIntent
	}
	wanted := intentOf(words[0])
	if words[0] == "how" {
		wanted = reads
	}

	stems := stemmer{}
	var asked []string
	for i, word := range words {
		asked = append(asked, stems.stems(word)...)
		// People write "data source" and "set up", where names have one word.
		if i > 0 {
			joined := english.Stem(words[i-1]+word, true)
			if x.postings[joined] != nil || synonyms()[joined] != nil {
				asked = append(asked, joined)
			}
		}
	}
	if slices.ContainsFunc(strings.Fields(query), isFileName) {
		asked = append(asked, "file")
	}
	slices.Sort(asked)
	var concepts []concept
	for _, term := range slices.Compact(asked) {
		concepts = append(concepts, x.readings(term))
	}

	// These words are too common to be looked for, and yet say what is wanted.
	const implied = 0.5
	switch {
	case slices.Contains(words, "am"): // who am I
		concepts = append(concepts, concept{"authent": 1, "current": implied, "self": implied, "whoami": 1, "user": implied})
	case words[0] == "who":
		concepts = append(concepts, concept{"user": implied, "member": implied})
	case words[0] == "which" || words[0] == "what" || words[0] == "all":
		concepts = append(concepts, concept{"list": implied})
	case words[0] == "how" && slices.Contains(words, "many"):
		concepts = append(concepts, concept{"count": implied, "number": implied, "total": implied})
	}
	return concepts, wanted
}

func isFileName(word string) bool {
	extension := strings.TrimPrefix(path.Ext(word), ".")
	return len(extension) >= 2 && len(extension) <= 4 && strings.Trim(extension, "abcdefghijklmnopqrstuvwxyz") == ""
}

// readings returns the terms that a query's term may stand for.
func (x *Index) readings(term string) concept {
	const synonym, guess = 0.7, 0.5
	readings := concept{}
	for _, other := range synonyms()[term] {
		readings[other] = synonym
	}
	if x.postings[term] == nil && len(term) >= 4 { // cut short, a part of a compound, or misspelt
		mayBeMisspelt := len(readings) == 0 && len(term) >= 5
		for known := range x.postings {
			isPart := strings.HasPrefix(known, term) || len(known) >= 4 && len(term) >= len(known)+3 && strings.HasSuffix(term, known)
			isNear := mayBeMisspelt && len(known) <= len(term)+1 && len(term) <= len(known)+1 && levenshtein.ComputeDistance(term, known) == 1
			if isPart || isNear {
				readings[known] = max(readings[known], guess)
			}
		}
	}
	readings[term] = 1
	return readings
}
