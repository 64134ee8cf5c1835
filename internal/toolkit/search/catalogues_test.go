//go:build nightly

package search_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wantNineInTen measures the queries of a folder, each over its own catalogue, and returns the misses.
func wantNineInTen(t *testing.T, folder string) (misses []string) {
	catalogues := os.Getenv("CODEMODE_CATALOGUES")
	if catalogues == "" {
		t.Fatal("CODEMODE_CATALOGUES is not set: run make bench-search")
	}
	files, _ := filepath.Glob(filepath.Join("testdata", folder, "*.txt"))
	hits := 0
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txt")
		found, missed := measure(t, file, readCatalogue(t, name, filepath.Join(catalogues, name+".json")), 5)
		hits, misses = hits+found, append(misses, missed...)
	}
	asked := hits + len(misses)
	t.Logf("%s: %d of %d", folder, hits, asked)
	if asked == 0 || 10*hits < 9*asked {
		t.Error("90% are needed")
	}
	return misses
}

func TestCataloguesThatTheRankingIsTunedTo(t *testing.T) {
	t.Log(strings.Join(wantNineInTen(t, "tuning"), "\n"))
}

// The misses are not shown, so that nobody tunes to them by accident.
func TestHeldOutCatalogues(t *testing.T) { wantNineInTen(t, "held-out") }
