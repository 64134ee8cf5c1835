package search

import (
	"cmp"
	_ "embed"
	"strings"
	"sync"
	"unicode"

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
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) })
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
	if usual := cmp.Or(vocabulary().spellings[word], vocabulary().spellings[strings.TrimSuffix(word, "s")]); usual != "" {
		stems = s.terms(usual)
	} else if !english.IsStopWord(word) || word == "all" {
		stems = []string{english.Stem(word, true)}
	}
	s[word] = stems
	return stems
}

//go:embed thesaurus.txt
var thesaurus string

// A lexicon is the thesaurus as it is looked up.
type lexicon struct {
	spellings map[string]string   // the usual form of a word
	synonyms  map[string][]string // the terms that a term may stand for
}

var vocabulary = sync.OnceValue(func() lexicon {
	all := lexicon{spellings: map[string]string{}, synonyms: map[string][]string{}}
	stem := func(words string) (stems []string) {
		for _, word := range split(strings.ReplaceAll(words, "-", "")) {
			stems = append(stems, english.Stem(word, true))
		}
		return stems
	}
	for line := range strings.Lines(thesaurus) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		if forms, usual, isSpelling := strings.Cut(line, "="); isSpelling {
			for _, form := range split(forms) {
				all.spellings[form] = usual
			}
			continue
		}
		from, to, isOneWay := strings.Cut(line, ":")
		if !isOneWay {
			to = from
		}
		for _, term := range stem(from) {
			all.synonyms[term] = append(all.synonyms[term], stem(to)...)
		}
	}
	return all
})
