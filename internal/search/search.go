// Package search ranks tools for a query in plain language, by BM25 over their names, descriptions and parameters.
package search

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsontree"
	"github.com/codemode/codemode/internal/names"
)

// A Document is a tool.
type Document struct {
	Provider, Name, Title, Description string
	InputSchema                        json.RawMessage
}

// The fields of a document.
const (
	fieldName = iota
	fieldSummary
	fieldDescription
	fieldParameters
	fields
)

func weight(field int) float64 { return [fields]float64{3, 1.5, 0.6, 0.4}[field] }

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
	var average [fields]float64
	for i, d := range documents {
		summary, rest, _ := strings.Cut(strings.Replace(d.Description, "\n", ". ", 1), ". ")
		schema, _ := jsontree.Parse(d.InputSchema, jsontree.SchemaDepth)
		texts[i] = [fields][]string{terms(d.Name), terms(d.Title + " " + summary), terms(d.Provider + " " + rest), parameterTerms(schema)}
		x.names = append(x.names, texts[i][fieldName])
		for field, text := range texts[i] {
			average[field] += float64(len(text)) / float64(len(documents))
		}
	}
	for i := range documents {
		for field, text := range texts[i] {
			for _, term := range text {
				if x.scores[term] == nil {
					x.scores[term] = map[int]float64{}
				}
				x.scores[term][i] += weight(field) / (1 - lengthBias + lengthBias*float64(len(text))/average[field])
			}
		}
	}
	for _, scores := range x.scores {
		// A mention in passing counts for a part of a document, or a word in many parameters would be worthless in a name.
		spread := 0.0
		for _, frequency := range scores {
			spread += min(frequency, 1)
		}
		rarity := math.Log(1 + (float64(len(documents))-spread+0.5)/(spread+0.5))
		for i, frequency := range scores {
			scores[i] = rarity * frequency / (saturation + frequency)
		}
	}
	return x
}

func parameterTerms(schema any) (found []string) {
	s := jsontree.AsObject(schema)
	if s == nil {
		return nil
	}
	found = terms(s.Text("description") + " " + strings.Join(s.Texts("enum"), " "))
	properties := s.Object("properties")
	for _, key := range properties.Keys() {
		found = append(append(found, terms(key)...), parameterTerms(properties.Get(key))...)
	}
	return append(found, parameterTerms(s.Get("items"))...)
}

// Search returns the positions of the documents that match, best first. An exact name comes before all else.
func (x *Index) Search(query string) []int {
	const longest, exact = 2000, 1e6
	query = strings.TrimSpace(names.Cut(query, longest))
	scores, meant := map[int]float64{}, map[string]bool{}
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms(query)))) {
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
