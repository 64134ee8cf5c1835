//go:build nightly

package search_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/toolkit/search"
)

func readCatalogue(t *testing.T, name string) (documents []search.Document) {
	folder := os.Getenv("CODEMODE_CATALOGUES")
	if folder == "" {
		t.Fatal("CODEMODE_CATALOGUES is not set: run make bench-search")
	}
	var list struct {
		Tools []struct {
			search.Document
			Annotations struct {
				Title        string
				ReadOnlyHint bool
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(folder, name+".json"))
	if err != nil || json.Unmarshal(text, &list) != nil {
		t.Fatalf("%s cannot be read: %v", name, err)
	}
	for _, tool := range list.Tools {
		tool.Provider, tool.Title, tool.ReadOnly = name, cmp.Or(tool.Title, tool.Annotations.Title), tool.Annotations.ReadOnlyHint
		documents = append(documents, tool.Document)
	}
	return documents
}

// inFirstFive counts the queries of a folder that have a right tool in their first five, each over its own catalogue.
func inFirstFive(t *testing.T, folder string, logsMisses bool) (hits, asked int) {
	files, _ := filepath.Glob(filepath.Join("testdata", folder, "*.txt"))
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txt")
		documents := readCatalogue(t, name)
		index := search.New(documents)
		queries, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		hitsBefore, askedBefore := hits, asked
		for line := range strings.Lines(string(queries)) {
			query, right, isQuery := strings.Cut(line, " | ")
			if !isQuery {
				continue
			}
			var found []string
			for _, i := range index.Search(query) {
				found = append(found, documents[i].Name)
			}
			found = found[:min(len(found), 5)]
			asked++
			if slices.ContainsFunc(strings.Fields(right), func(name string) bool { return slices.Contains(found, name) }) {
				hits++
			} else if logsMisses {
				t.Logf("missed %q: %v", query, found)
			}
		}
		t.Logf("%s, %d tools: %d of %d", name, len(documents), hits-hitsBefore, asked-askedBefore)
	}
	t.Logf("%s: %d of %d", folder, hits, asked)
	return hits, asked
}

func TestCataloguesThatTheRankingIsTunedTo(t *testing.T) {
	if hits, asked := inFirstFive(t, "tuning", true); asked == 0 || 10*hits < 9*asked {
		t.Error("90% are needed")
	}
}

// The misses are not shown, so that nobody tunes to them by accident.
func TestHeldOutCatalogues(t *testing.T) {
	if hits, asked := inFirstFive(t, "held-out", false); asked != 105 || hits < 94 {
		t.Error("that is fewer than docs/toolkit.md says")
	}
}

func TestCataloguesChosenAfterTheRanking(t *testing.T) {
	if hits, asked := inFirstFive(t, "later", false); asked != 75 || hits < 58 {
		t.Error("that is fewer than docs/toolkit.md says")
	}
}
