package codemode_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReadmeSnippetIsTheExample(t *testing.T) {
	_, snippet, _ := strings.Cut(read(t, "README.md"), "```go\n")
	snippet, _, _ = strings.Cut(snippet, "```")
	flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if snippet == "" || !strings.Contains(flat(read(t, "example_test.go")), flat(snippet)) {
		t.Errorf("example_test.go lacks:\n%s", snippet)
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	guides, _ := filepath.Glob("docs/guides/*.md")
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range slices.Concat(pages, guides, []string{"README.md"}) {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !slices.Contains(anchors(read(t, target)), link[2]) {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}
