package guest

import (
	"io/fs"
	"strings"
	"testing"
)

// V8 reads the library's scripts in place, as Latin-1.
func TestLibraryIsASCII(t *testing.T) {
	paths, _ := fs.Glob(files, "js/*/*.js")
	for _, path := range paths {
		source, ok := Library(strings.TrimPrefix(path, "js/"))
		if i := strings.IndexFunc(source, func(r rune) bool { return r > '~' }); !ok || i >= 0 {
			t.Errorf("%s is missing, or is not ASCII at line %d", path, 1+strings.Count(source[:max(i, 0)], "\n"))
		}
	}
	if len(paths) == 0 {
		t.Error("the library is empty")
	}
}
