package search_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/toolkit/search"
)

func names(documents []search.Document, ranked []int) (found []string) {
	for _, i := range ranked[:min(len(ranked), 3)] {
		found = append(found, documents[i].Name)
	}
	return found
}

func TestQueriesOverGitHubsTools(t *testing.T) {
	folder := os.Getenv("CODEMODE_VECTORS")
	if folder == "" {
		t.Skip("CODEMODE_VECTORS is not set")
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
	text, err := os.ReadFile(filepath.Join(folder, "github-mcp-tools.json"))
	if err != nil || json.Unmarshal(text, &list) != nil || len(list.Tools) != 117 {
		t.Fatalf("read %d tools: %v", len(list.Tools), err)
	}
	var documents []search.Document
	for _, tool := range list.Tools {
		tool.Provider, tool.Title, tool.ReadOnly = "github", tool.Annotations.Title, tool.Annotations.ReadOnlyHint
		documents = append(documents, tool.Document)
	}
	index := search.New(documents)
	for _, d := range documents {
		for _, query := range []string{d.Name, "github." + d.Name, strings.ReplaceAll(d.Name, "_", " ")} {
			if found := names(documents, index.Search(query)); found[0] != d.Name {
				t.Errorf("%s found %v", query, found)
			}
		}
	}

	if hits, asked := measure(t, "queries.txt", documents, index); asked != 40 || hits < 36 {
		t.Error("90% of 40 are needed")
	}
	if hits, asked := measure(t, "more.txt", documents, index); asked != 60 || hits < 48 {
		t.Error("80% of 60 are needed")
	}
	if hits, asked := measure(t, "held-out.txt", documents, index); asked != 30 || hits < 21 {
		t.Error("70% of 30 are needed")
	}
}

// measure counts the queries that have a right tool in their first three.
func measure(t *testing.T, file string, documents []search.Document, index *search.Index) (hits, asked int) {
	queries, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(queries)) {
		query, right, isQuery := strings.Cut(line, " | ")
		if !isQuery {
			continue
		}
		found := names(documents, index.Search(query))
		if asked++; slices.ContainsFunc(strings.Fields(right), func(name string) bool { return slices.Contains(found, name) }) {
			hits++
		} else {
			t.Logf("missed %q: %v", query, found)
		}
	}
	t.Logf("%s: %d of %d", file, hits, asked)
	return hits, asked
}

func TestRanking(t *testing.T) {
	documents := []search.Document{
		{Provider: "fs", Name: "read_file", Description: "Read a file. DEPRECATED: use read_text_file."},
		{Provider: "fs", Name: "read_text_file", Description: "Read a file as text."},
		{Provider: "fs", Name: "listDirectory", Description: "Show what is there."},
		{Provider: "shop", Name: "get-order", InputSchema: json.RawMessage(`{"properties":{"invoice":{}}}`)},
		{Provider: "sky", Name: "tenki", Description: "天気を調べる", InputSchema: json.RawMessage(`[`)},
	}
	index := search.New(documents)
	for query, want := range map[string]string{
		"read_file": "read_file", "reading files": "read_text_file", "shop.get_order": "get-order", "how do I call get_order()": "get-order",
		"folders": "listDirectory", "dirctory": "listDirectory", "invoices": "get-order", "shop": "get-order", "天気": "tenki", "the zebra": "", "": "",
	} {
		if found := append(names(documents, index.Search(query)), ""); found[0] != want {
			t.Errorf("%q found %v, want %s", query, found, want)
		}
	}
}
