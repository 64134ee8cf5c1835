package cases

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// TestGlobalsPage holds the first table of docs/globals.md to the real global object.
func TestGlobalsPage(t *testing.T) {
	page, err := os.ReadFile("../../docs/globals.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "\n## Every global\n")
	table, _, _ = strings.Cut(table, "\n## ")
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		var listed, actual []string
		for row := range strings.Lines(table) {
			if strings.HasSuffix(row, "| both |\n") || strings.HasSuffix(row, "| "+string(engine)+" |\n") {
				for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row, -1) {
					listed = append(listed, match[1])
				}
			}
		}
		code := `Object.getOwnPropertyNames(globalThis).filter((name) => name === "undefined" || globalThis[name] !== undefined)`
		if err := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{Code: code}).Decode(&actual); err != nil {
			t.Fatal(err)
		}
		for _, name := range slices.Concat(listed, actual) {
			if isListed, exists := slices.Contains(listed, name), slices.Contains(actual, name); isListed != exists {
				t.Errorf("%s: listed %v, exists %v", name, isListed, exists)
			}
		}
	})
}
