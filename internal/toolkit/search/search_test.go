package search_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/toolkit/search"
)

func firstNames(documents []search.Document, ranked []int, count int) (found []string) {
	for _, i := range ranked[:min(len(ranked), count)] {
		found = append(found, documents[i].Name)
	}
	return found
}

// readCatalogue reads a file that has the result of MCP's tools/list.
func readCatalogue(t *testing.T, provider, file string) (documents []search.Document) {
	var list struct {
		Tools []struct {
			search.Document
			Annotations struct {
				Title        string
				ReadOnlyHint bool
			}
		}
	}
	text, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(text, &list) != nil {
		t.Fatalf("%s cannot be read: %v", file, err)
	}
	for _, tool := range list.Tools {
		tool.Provider, tool.Title, tool.ReadOnly = provider, cmp.Or(tool.Title, tool.Annotations.Title), tool.Annotations.ReadOnlyHint
		documents = append(documents, tool.Document)
	}
	return documents
}

// measure counts the queries of a file that have a right tool among their first few, and describes the others.
func measure(t *testing.T, file string, documents []search.Document, first int) (hits int, misses []string) {
	queries, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	index := search.New(documents)
	for line := range strings.Lines(string(queries)) {
		query, right, isQuery := strings.Cut(line, " | ")
		if !isQuery {
			continue
		}
		found := firstNames(documents, index.Search(query), first)
		if slices.ContainsFunc(strings.Fields(right), func(name string) bool { return slices.Contains(found, name) }) {
			hits++
		} else {
			misses = append(misses, fmt.Sprintf("%q found %v", query, found))
		}
	}
	t.Logf("%s, over %d tools: %d of %d", file, len(documents), hits, hits+len(misses))
	return hits, misses
}

func TestQueriesOverGitHubsTools(t *testing.T) {
	folder := os.Getenv("CODEMODE_VECTORS")
	if folder == "" {
		t.Skip("CODEMODE_VECTORS is not set")
	}
	documents := readCatalogue(t, "github", filepath.Join(folder, "github-mcp-tools.json"))
	if len(documents) != 117 {
		t.Fatalf("read %d tools", len(documents))
	}
	index := search.New(documents)
	for _, d := range documents {
		for _, query := range []string{d.Name, "github." + d.Name, strings.ReplaceAll(d.Name, "_", " ")} {
			if found := firstNames(documents, index.Search(query), 3); found[0] != d.Name {
				t.Errorf("%s found %v", query, found)
			}
		}
	}

	for file, asked := range map[string]int{"testdata/queries.txt": 40, "testdata/more.txt": 90} {
		if hits, misses := measure(t, file, documents, 3); hits+len(misses) != asked || 10*hits < 9*asked {
			t.Errorf("90%% of %d are needed, and it missed:\n%s", asked, strings.Join(misses, "\n"))
		}
	}
}

func TestRanking(t *testing.T) {
	documents := []search.Document{
		{Provider: "fs", Name: "read_file", Description: "Read a file. DEPRECATED: use read_text_file."},
		{Provider: "fs", Name: "read_text_file", Description: "Read a file as text."},
		{Provider: "fs", Name: "listDirectory", Description: "Show what is there."},
		{Provider: "shop", Name: "get-order", InputSchema: json.RawMessage(`{"properties":{"invoice":{}}}`)},
		{Provider: "desk", Name: "get_worklog"},
		{Provider: "desk", Name: "create_ticket"},
		{Provider: "desk", Name: "get_ticket"},
		{Provider: "desk", Name: "delete_ticket"},
		{Provider: "sky", Name: "tenki", Description: "天気を調べる", InputSchema: json.RawMessage(`[`)},
	}
	index := search.New(documents)
	for query, want := range map[string]string{
		"read_file": "read_file", "reading files": "read_text_file", "shop.get_order": "get-order", "how do I call get_order()": "get-order",
		"folders": "listDirectory", "dirctory": "listDirectory", "invoices": "get-order", "shop": "get-order", "天気": "tenki", "the zebra": "", "": "",
		"work": "get_worklog", "file a bug": "create_ticket", "get rid of a bug": "delete_ticket", "tickets of mine": "get_ticket",
	} {
		if found := append(firstNames(documents, index.Search(query), 3), ""); found[0] != want {
			t.Errorf("%q found %v, want %s", query, found, want)
		}
	}
}
