// Package search ranks tools for a query in plain language, by BM25 over their names, descriptions and parameters.
package search

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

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

func weight(field int) float64 { return [fields]float64{1, 0.8, 0.5, 0.6, 0.5}[field] }

// BM25's usual constants.
const saturation, lengthBias = 1.2, 0.6

// An Index may be searched from many goroutines at once.
type Index struct {
	documents []Document
	names     [][]string                 // the terms of each document's name
	scores    map[string]map[int]float64 // what each term is worth to each document
	synonyms  map[string][]string
}

// New indexes documents.
func New(documents []Document) *Index {
	x := &Index{documents: documents, scores: map[string]map[int]float64{}, synonyms: synonyms()}
	texts := make([][fields][]string, len(documents))
	var total, filled [fields]int
	for i, d := range documents {
		summary, rest, _ := strings.Cut(strings.Replace(d.Description, "\n", ". ", 1), ". ")
		schema, _ := jsonx.Parse(d.InputSchema, jsonx.SchemaDepth)
		described, choices := parameterTerms(schema)
		texts[i] = [fields][]string{nameTerms(d.Name), terms(d.Title + " " + summary), terms(d.Provider + " " + rest), choices, described}
		x.names = append(x.names, texts[i][fieldName])
		for field, text := range texts[i] {
			if len(text) > 0 {
				total[field], filled[field] = total[field]+len(text), filled[field]+1
			}
		}
	}
	// Each field has its own idea of what is rare: a word that every description has may still tell names apart.
	for field := range fields {
		frequencies := map[string]map[int]float64{}
		for i := range documents {
			text := texts[i][field]
			for _, term := range text {
				if frequencies[term] == nil {
					frequencies[term] = map[int]float64{}
				}
				frequencies[term][i] += 1 / (1 - lengthBias + lengthBias*float64(len(text)*filled[field])/float64(total[field]))
			}
		}
		for term, having := range frequencies {
			if x.scores[term] == nil {
				x.scores[term] = map[int]float64{}
			}
			rarity := math.Log(1 + (float64(len(documents)-len(having))+0.5)/(float64(len(having))+0.5))
			for i, frequency := range having {
				// A word's best place counts in full, and each further one adds a little.
				score, before := weight(field)*rarity*frequency/(saturation+frequency), x.scores[term][i]
				x.scores[term][i] = max(score, before) + 0.3*min(score, before)
			}
		}
	}
	return x
}

// parameterTerms returns the terms of a schema's keys and descriptions, and those of its enums, which in a tool that
// does several things often name them.
func parameterTerms(schema any) (described, choices []string) {
	s := jsonx.AsObject(schema)
	if s == nil {
		return nil, nil
	}
	described, choices = parameterTerms(s.Get("items"))
	described, choices = append(described, terms(s.Text("description"))...), append(choices, terms(strings.Join(s.Texts("enum"), " "))...)
	properties := s.Object("properties")
	for _, key := range properties.Keys() {
		inner, innerChoices := parameterTerms(properties.Get(key))
		described, choices = append(append(described, terms(key)...), inner...), append(choices, innerChoices...)
	}
	return described, choices
}

// nameTerms also reads unstar as "remove star".
func nameTerms(name string) []string {
	found := terms(name)
	if verb, undoes := strings.CutPrefix(append(split(name), "")[0], "un"); undoes && len(verb) >= 3 {
		found = append(found, terms("remove "+verb)...)
	}
	return found
}

// Search returns the positions of the documents that match, best first. An exact name comes before all else.
func (x *Index) Search(query string) []int {
	const longest, exact = 2000, 1e6
	query = strings.TrimSpace(names.Cut(query, longest))
	scores, meant := map[int]float64{}, map[string]bool{}
	asked, isQuestion := understand(query)
	for _, term := range slices.Compact(slices.Sorted(slices.Values(asked))) {
		best := map[int]float64{}
		for reading, likelihood := range x.readings(term) {
			meant[reading] = true
			for i, score := range x.scores[reading] {
				best[i] = max(best[i], likelihood*score)
			}
		}
		for i, score := range best {
			scores[i] += score
		}
	}
	// Of two tools that match alike, the one whose name says nothing more is the one meant.
	for i := range scores {
		unasked := slices.DeleteFunc(slices.Clone(x.names[i]), func(term string) bool { return meant[term] })
		scores[i] *= 1.5 - 0.5*float64(len(unasked))/float64(max(len(x.names[i]), 1))
		d := x.documents[i]
		if isQuestion && d.ReadOnly {
			scores[i] *= 1.4
		}
		if strings.Contains(d.Description, "DEPRECATED") || strings.Contains(d.Title, "Deprecated") {
			scores[i] *= 0.5
		}
	}
	words, whole := strings.FieldsFunc(query, func(r rune) bool { return strings.ContainsRune(" \t\n,()`", r) }), fold(query)
	for i, d := range x.documents {
		form := names.Identifier(d.Name)
		named := func(word string) bool {
			word = strings.TrimPrefix(word, d.Provider+".")
			return word == d.Name || word == form
		}
		switch {
		case query == d.Name || query == d.Provider+"."+d.Name:
			scores[i] += 4 * exact
		case named(query):
			scores[i] += 3 * exact
		case whole != "" && (whole == fold(d.Name) || whole == fold(d.Provider+d.Name)):
			scores[i] += 2 * exact
		case len(split(d.Name)) > 1 && slices.ContainsFunc(words, named):
			scores[i] += exact
		}
	}
	var ranked []int
	for i := range scores {
		ranked = append(ranked, i)
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
	return ranked
}

func fold(name string) string { return strings.Join(split(name), "") }
