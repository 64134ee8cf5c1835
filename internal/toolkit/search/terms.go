package search

import (
	"path"
	"slices"
	"strings"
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

// terms returns the stems of the words that carry meaning.
func terms(text string) (stems []string) {
	for _, word := range split(text) {
		if long, ok := expansion(word); ok {
			stems = append(stems, terms(long)...)
		} else if !english.IsStopWord(word) || word == "all" {
			stems = append(stems, english.Stem(word, true))
		}
	}
	return stems
}

// understand returns the terms of a query, and whether it asks for something to be told rather than done. That is in
// its first word, which is otherwise too common to count.
func understand(query string) (asked []string, isQuestion bool) {
	words := split(query)
	text := strings.NewReplacer(
		" logged in", " authenticated", " signed in", " authenticated", " current user", " authenticated user", " who am i", " authenticated user",
		" set up", " create", " look up", " get", " file a ", " create ", " file an ", " create ",
	).Replace(" " + strings.Join(words, " "))
	if slices.ContainsFunc(strings.Fields(query), isFileName) {
		text += " file"
	}
	switch append(words, "")[0] {
	case "which", "all":
		return terms("list" + text), true
	case "who", "what", "when", "where", "why", "is", "are", "does", "did", "check", "show", "list", "get", "read", "find", "view":
		return terms(text), true
	case "open", "start":
		return terms("create" + text), false
	}
	return terms(text), false
}

func isFileName(word string) bool {
	extension := strings.TrimPrefix(path.Ext(word), ".")
	return len(extension) >= 2 && len(extension) <= 4 && strings.Trim(extension, "abcdefghijklmnopqrstuvwxyz") == ""
}

// expansion spells out programmers' abbreviations.
func expansion(word string) (string, bool) {
	long := ""
	switch strings.TrimSuffix(word, "s") {
	case "pr":
		long = "pull request"
	case "mr":
		long = "merge request"
	case "repo":
		long = "repository"
	case "org", "organisation":
		long = "organization"
	case "dir":
		long = "directory"
	case "db":
		long = "database"
	case "env":
		long = "environment"
	case "msg":
		long = "message"
	case "info":
		long = "information"
	}
	return long, long != ""
}

// thesaurus has a line for each group of words that people use for one another when they ask for a tool.
const thesaurus = `create add make new
get read show fetch view retrieve see display
list show enumerate browse
search find look lookup query locate
update edit change modify set rename
delete remove erase drop forget clear
write save store
run execute trigger start launch rerun
stop cancel abort
move rename
directory folder
issue bug ticket
user person people account member
image picture photo screenshot
latest newest recent last
comment reply
message email mail
send post
ci workflow pipeline build
sum add total
name title rename
assign assignee
vulnerable vulnerability security advisory alert cve
access permission collaborator contributor
reaction react emoji thumb
duplicate similar already
subscription subscribe watch follow
state status close reopen
secret credential key token password
content source text body
child sub
ai copilot assistant`

func synonyms() map[string][]string {
	groups := map[string][]string{}
	for line := range strings.Lines(thesaurus) {
		group := terms(line)
		for _, term := range group {
			groups[term] = append(groups[term], group...)
		}
	}
	return groups
}

// readings returns the terms that a query's term may stand for, and how far each is to be believed.
func (x *Index) readings(term string) map[string]float64 {
	const synonym, guess = 0.6, 0.5
	readings := map[string]float64{}
	for _, other := range x.synonyms[term] {
		readings[other] = synonym
	}
	if len(readings) == 0 && x.scores[term] == nil && len(term) >= 4 { // cut short, or misspelt
		for known := range x.scores {
			near := len(term) >= 5 && len(known) <= len(term)+1 && len(term) <= len(known)+1
			if strings.HasPrefix(known, term) || near && levenshtein.ComputeDistance(term, known) == 1 {
				readings[known] = guess
			}
		}
	}
	readings[term] = 1
	return readings
}
