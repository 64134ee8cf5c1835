package search

import (
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/kljensen/snowball/english"
)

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
		"check", "show", "list", "get", "read", "find", "view", "see", "look", "search", "fetch", "retrieve", "describe", "browse", "query",
		"inspect", "count", "compare", "explain", "analyze", "summarize", "display", "download", "export", "lookup", "verify":
		return reads
	case "create", "add", "make", "new", "update", "edit", "change", "modify", "set", "put", "write", "delete", "remove", "rename",
		"move", "send", "post", "insert", "append", "upload", "close", "cancel", "mark", "assign", "leave", "start", "manage", "patch":
		return writes
	}
	return eitherIntent
}

// rewordVerb replaces a first word whose meaning depends on the next.
func rewordVerb(words []string) {
	switch strings.Join(words[:min(len(words), 2)], " ") {
	case "file a", "file an":
		words[0] = "create"
	case "make the", "make some", "make my", "make this", "make it":
		words[0] = "change"
	case "get rid":
		words[0], words[1] = "remove", "discard"
	}
}

// intentOfQuery goes by the first word if that tells, and else by the form of the query.
func intentOfQuery(words []string) intent {
	const articles = "a an the some my our this that these"
	second := append(slices.Clip(words), "")[1]
	switch {
	case words[0] == "how":
		return reads
	case intentOf(words[0]) != eitherIntent:
		return intentOf(words[0])
	case slices.Contains(strings.Fields(articles), second): // an order, as in "freeze the top row"
		return writes
	case strings.HasSuffix(words[0], "s") && !strings.HasSuffix(words[0], "ss"): // things, as in "comments on a page"
		return reads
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
	rewordVerb(words)
	wanted := intentOfQuery(words)

	stems := stemmer{}
	var asked []string
	for i, word := range words {
		asked = append(asked, stems.stems(word)...)
		// People write "data source" and "set up", where names have one word.
		if i > 0 {
			joined := english.Stem(words[i-1]+word, true)
			if x.postings[joined] != nil || vocabulary().synonyms[joined] != nil {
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
	for _, other := range vocabulary().synonyms[term] {
		readings[other] = synonym
	}
	for _, longer := range x.longerForms[term] {
		readings[longer] = max(readings[longer], guess)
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
