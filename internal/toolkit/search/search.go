// Package search ranks tools for a query in plain language, by BM25 over their names, descriptions and parameters. It
// knows English and the words of software in general, and nothing of any one catalogue.
package search

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// A Document is a tool.
type Document struct {
	Provider, Name, Title, Description string
	InputSchema                        json.RawMessage
	ReadOnly                           bool
}

// The fields of a document.
const (
	fieldName = iota
	fieldSummary
	fieldDescription
	fieldChoices
	fieldParameters
	fields
)

func weight(field int) float64 { return [fields]float64{1, 0.9, 0.7, 0.5, 0.6}[field] }

// BM25's usual constants.
const saturation, lengthBias = 1.2, 0.75

// How far a score moves for the words of the query that a tool lacks, the words of its name that the query lacks, and
// for an intent that agrees or clashes.
const (
	coverage = 0.2
	nameFit  = 0.4
	agreeing = 1.25
	clashing = 0.7
)

// An Index may be searched from many goroutines at once.
type Index struct {
	documents []Document
	facts     []facts
	postings  map[string]map[int]float64 // what each term is worth to each document

	// longerForms has the terms that are made from a term, as "worklog" and "worker" are from "work".
	longerForms map[string][]string
}

// facts are what the ranking knows of a document besides its terms.
type facts struct {
	name         []string // its terms
	form, folded string
	isCompound   bool // its name has several words
	isDeprecated bool
	intent       intent
}

// New indexes documents.
func New(documents []Document) *Index {
	x := &Index{documents: documents, postings: map[string]map[int]float64{}}
	stems := stemmer{}
	texts := make([][fields][]string, len(documents))
	having := map[string]int{}
	for i, d := range documents {
		texts[i] = stems.fieldsOf(d)
		x.facts = append(x.facts, factsOf(d, texts[i][fieldName]))
		all := slices.Concat(texts[i][:]...)
		slices.Sort(all)
		for _, term := range slices.Compact(all) {
			having[term]++
		}
	}
	for field := range fields {
		x.indexField(texts, field, having)
	}
	x.findLongerForms()
	return x
}

func (x *Index) findLongerForms() {
	const shortestPart, longestTerm = 3, 24
	isWord := func(term string) bool { return x.postings[term] != nil || vocabulary().synonyms[term] != nil }
	x.longerForms = map[string][]string{}
	for term := range x.postings {
		for i := shortestPart; i < len(term)-1 && len(term) <= longestTerm; i++ {
			head, tail := english.Stem(term[:i], true), term[i:]
			switch {
			case tail == "er" || tail == "or" || tail == "ment":
				x.longerForms[head] = append(x.longerForms[head], term)
			case len(tail) >= shortestPart && isWord(head) && isWord(tail):
				x.longerForms[head] = append(x.longerForms[head], term)
				x.longerForms[tail] = append(x.longerForms[tail], term)
			}
		}
	}
}

func (s stemmer) fieldsOf(d Document) (texts [fields][]string) {
	summary, rest, _ := strings.Cut(strings.Replace(strings.TrimSpace(d.Description), "\n", ". ", 1), ". ")
	texts[fieldName] = s.nameTerms(d.Name)
	texts[fieldSummary] = s.terms(d.Title + " " + summary)
	texts[fieldDescription] = s.terms(d.Provider + " " + rest)
	schema, _ := jsonx.Parse(d.InputSchema, jsonx.SchemaDepth)
	s.addParameters(&texts, jsonx.AsObject(schema))
	return texts
}

// addParameters adds the terms of a schema's keys and descriptions, and those of its enums, which in a tool that does
// several things often name them.
func (s stemmer) addParameters(texts *[fields][]string, schema *jsonx.Object) {
	const most = 2000
	if schema == nil || len(texts[fieldParameters]) > most {
		return
	}
	texts[fieldParameters] = append(texts[fieldParameters], s.terms(schema.Text("description"))...)
	texts[fieldChoices] = append(texts[fieldChoices], s.terms(strings.Join(append(schema.Texts("enum"), schema.Text("const")), " "))...)
	for _, inner := range slices.Concat([]any{schema.Get("items")}, schema.List("anyOf"), schema.List("oneOf"), schema.List("allOf")) {
		s.addParameters(texts, jsonx.AsObject(inner))
	}
	properties := schema.Object("properties")
	for _, key := range properties.Keys() {
		texts[fieldParameters] = append(texts[fieldParameters], s.terms(key)...)
		s.addParameters(texts, properties.Object(key))
	}
}

// nameTerms also reads unpin as "remove pin".
func (s stemmer) nameTerms(name string) []string {
	found := s.terms(name)
	verb, undoes := strings.CutPrefix(append(split(name), "")[0], "un")
	if undoes && len(verb) >= 3 {
		found = append(found, s.terms("remove "+verb)...)
	}
	return found
}

func factsOf(d Document, name []string) facts {
	words := split(d.Name)
	f := facts{
		name:         name,
		form:         names.Identifier(d.Name),
		folded:       strings.Join(words, ""),
		isCompound:   len(words) > 1,
		isDeprecated: strings.Contains(d.Description, "DEPRECATED") || strings.Contains(d.Title, "Deprecated"),
	}
	if d.ReadOnly {
		f.intent = reads
	}
	// Many tools are not marked, and then the verb of their name or of their description tells.
	summary := split(names.Cut(d.Description, 20))
	for _, word := range append(words, summary[:min(len(summary), 1)]...) {
		f.intent = cmp.Or(f.intent, intentOf(word))
	}
	return f
}

// indexField adds one field of all the documents. having counts the documents that have each term in any field.
func (x *Index) indexField(texts [][fields][]string, field int, having map[string]int) {
	total, filled := 0, 0
	for i := range texts {
		total += len(texts[i][field])
		filled += min(len(texts[i][field]), 1)
	}
	frequencies := map[string]map[int]float64{}
	for i := range texts {
		text := texts[i][field]
		for _, term := range text {
			if frequencies[term] == nil {
				frequencies[term] = map[int]float64{}
			}
			frequencies[term][i] += 1 / (1 - lengthBias + lengthBias*float64(len(text)*filled)/float64(total))
		}
	}
	for term, inField := range frequencies {
		if x.postings[term] == nil {
			x.postings[term] = map[int]float64{}
		}
		// A word that every description has may still tell names apart, so its rarity in this field counts too.
		rarity := (x.rarity(having[term]) + x.rarity(len(inField))) / 2
		for i, frequency := range inField {
			// A word's best place counts in full, and each further one adds a little.
			score, before := weight(field)*rarity*frequency/(saturation+frequency), x.postings[term][i]
			x.postings[term][i] = max(score, before) + 0.2*min(score, before)
		}
	}
}

func (x *Index) rarity(having int) float64 {
	return math.Log(1 + (float64(len(x.documents)-having)+0.5)/(float64(having)+0.5))
}

// Search returns the positions of the documents that match, best first. An exact name comes before all else.
func (x *Index) Search(query string) []int {
	const longest = 2000
	query = strings.TrimSpace(names.Cut(query, longest))
	scores := x.scoreWords(query)
	x.scoreNames(query, scores)
	ranked := make([]int, 0, len(scores))
	for i := range scores {
		ranked = append(ranked, i)
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
	return ranked
}

func (x *Index) scoreWords(query string) map[int]float64 {
	concepts, wanted := x.understand(query)
	scores, matched, meant := map[int]float64{}, map[int]int{}, map[string]bool{}
	for _, readings := range concepts {
		best := map[int]float64{}
		for term, likelihood := range readings {
			meant[term] = true
			for i, score := range x.postings[term] {
				best[i] = max(best[i], likelihood*score)
			}
		}
		for i, score := range best {
			scores[i] += score
			matched[i]++
		}
	}

	for i := range scores {
		f := &x.facts[i]
		// A tool that has all the words is likelier than one that has a single word strongly. And of two that match
		// alike, the one whose name says nothing more is the one meant.
		unasked := slices.DeleteFunc(slices.Clone(f.name), func(term string) bool { return meant[term] })
		scores[i] *= 1 - coverage + coverage*float64(matched[i])/float64(len(concepts))
		scores[i] *= 1 - nameFit*float64(len(unasked))/float64(max(len(f.name), 1))
		switch {
		case wanted == eitherIntent || f.intent == eitherIntent:
		case wanted == f.intent:
			scores[i] *= agreeing
		default:
			scores[i] *= clashing
		}
		if f.isDeprecated {
			scores[i] *= 0.5
		}
	}
	return scores
}

// scoreNames lifts the tools that the query names, the more the more exactly it does.
func (x *Index) scoreNames(query string, scores map[int]float64) {
	const exact = 1e6
	words := strings.FieldsFunc(query, func(r rune) bool { return strings.ContainsRune(" \t\n,()`", r) })
	whole := strings.Join(split(query), "")
	for i, d := range x.documents {
		f := &x.facts[i]
		isNamedBy := func(word string) bool {
			word = strings.TrimPrefix(word, d.Provider+".")
			return word == d.Name || word == f.form
		}
		before, endsInName := strings.CutSuffix(whole, f.folded)
		switch {
		case query == d.Name || query == d.Provider+"."+d.Name:
			scores[i] += 4 * exact
		case isNamedBy(query):
			scores[i] += 3 * exact
		case f.folded != "" && endsInName && (before == "" || before == strings.Join(split(d.Provider), "")):
			scores[i] += 2 * exact
		case f.isCompound && slices.ContainsFunc(words, isNamedBy):
			scores[i] += exact
		}
	}
}
