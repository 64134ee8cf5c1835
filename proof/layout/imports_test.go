// Package layout holds the source to the shape that docs/architecture.md describes.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

const module = "github.com/codemode/codemode"

// A source is a Go file that is not a test, for whatever system or build tag.
type source struct {
	path, folder string // from the root, whose own folder is "."
	syntax       *ast.File
	imports      []string // ours by their folders, and others by their paths
}

var positions = token.NewFileSet()

func readSources(t *testing.T) (sources []source) {
	t.Helper()
	root := os.DirFS(testbed.Root(t))
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (base[0] == '.' || slices.Contains([]string{"node_modules", "testdata", "dist"}, base)):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		s := source{path: name, folder: path.Dir(name)}
		s.syntax, err = parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, spec := range s.syntax.Imports {
			s.imports = append(s.imports, shorten(strings.Trim(spec.Path.Value, `"`)))
		}
		sources = append(sources, s)
		return nil
	})
	if err != nil || len(sources) < 100 {
		t.Fatalf("found %d sources (%v)", len(sources), err)
	}
	return sources
}

func shorten(importPath string) string {
	if importPath == module {
		return "."
	}
	return strings.TrimPrefix(importPath, module+"/")
}

// within reports whether a package is one of some trees, or inside one.
func within(name string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return name == tree || strings.HasPrefix(name, tree+"/") })
}

// levels are the trees from the top down. A package may import from its own level and from those below.
var levels = [][]string{
	{"cmd", "examples", "bench", "proof", "packaging", "scripts", "tools"},
	{"internal/cli", "internal/bench", "internal/probe", "internal/testbed", "internal/inspector", "internal/runstore/storetest"},
	{"daemon", "internal/mcp/server", "toolkit/mcptool"},
	{"pool", "client"},
	{"toolkit", "durable", "store", "providers"},
	{"typegen", "internal"},
	{"."},
	{"internal/sandbox"},
	{"internal/workerproto", "internal/schema", "internal/callctx"},
	{"internal/jsonx", "internal/names", "internal/size", "internal/textfile", "internal/weburl"},
}

// levelOf goes by the most specific tree that holds a folder. It returns -1 if none does.
func levelOf(folder string) int {
	found, longest := -1, 0
	for level, trees := range levels {
		for _, tree := range trees {
			if within(folder, tree) && len(tree) > longest {
				found, longest = level, len(tree)
			}
		}
	}
	return found
}

func TestImportsPointDown(t *testing.T) {
	sources := readSources(t)
	ours := map[string]bool{}
	for _, s := range sources {
		ours[s.folder] = true
	}
	for _, s := range sources {
		if levelOf(s.folder) < 0 {
			t.Errorf("%s has no level: add it to levels, and to docs/architecture.md", s.folder)
		}
		for _, imported := range s.imports {
			if ours[imported] && levelOf(imported) < levelOf(s.folder) {
				t.Errorf("%s imports %s, which is above it", s.path, imported)
			}
		}
	}
}

var (
	mcpSDK    = []string{"github.com/modelcontextprotocol/go-sdk"}
	databases = []string{"modernc.org/sqlite", "github.com/jackc"}
	engines   = []string{"pool", "internal/sandbox", "modernc.org/libquickjs", "github.com/evanw/esbuild"}
	exporters = []string{"go.opentelemetry.io/otel/sdk", "go.opentelemetry.io/otel/exporters", "google.golang.org/grpc"}
)

func TestWhoMayImportWhat(t *testing.T) {
	sources := readSources(t)
	for _, rule := range []struct{ these, onlyBy []string }{
		{mcpSDK, []string{"internal/mcp", "providers/mcp", "toolkit/mcptool", "examples"}},
		{databases, []string{"store/sqlite", "store/postgres", "internal/runstore/storetest", "examples"}},
		{exporters, []string{"internal/telemetry/otlp"}},
		{[]string{"internal/sandbox"}, []string{"internal/sandbox", "cmd/codemode-v8"}},
	} {
		for _, s := range sources {
			for i, imported := range s.imports {
				// The one way from the caller's side into the sandbox: it lets a program be its own worker, and names nothing.
				name := s.syntax.Imports[i].Name
				embeds := s.folder == "pool" && imported == "internal/sandbox/worker/embedded" && name != nil && name.Name == "_"
				if within(imported, rule.these...) && !within(s.folder, rule.onlyBy...) && !embeds {
					t.Errorf("%s imports %s, which is only for %v", s.path, imported, rule.onlyBy)
				}
			}
		}
	}
}

func TestWhatAGoUserLinks(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	list.Dir = testbed.Root(t)
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	unwanted := map[string][]string{
		".":                 slices.Concat(engines, databases, mcpSDK, exporters, []string{"modernc.org"}),
		"client":            slices.Concat(engines, databases, mcpSDK, exporters, []string{"modernc.org"}),
		"typegen":           slices.Concat(engines, databases, mcpSDK, exporters),
		"toolkit":           slices.Concat(engines, databases, mcpSDK, exporters),
		"durable":           slices.Concat(engines, databases, mcpSDK, exporters),
		"providers/openapi": slices.Concat(engines, databases, mcpSDK, exporters),
		"providers/mcp":     slices.Concat(engines, databases, exporters),
		"pool":              slices.Concat(databases, mcpSDK, exporters),
		"daemon":            slices.Concat(databases, mcpSDK, exporters),
		"store/sqlite":      slices.Concat(engines, mcpSDK, exporters, []string{"github.com/jackc"}),
		"store/postgres":    slices.Concat(engines, mcpSDK, exporters, []string{"modernc.org/sqlite"}),
	}
	checked := 0
	for line := range strings.Lines(string(output)) {
		packages := strings.Fields(line)
		user := shorten(packages[0])
		trees, isListed := unwanted[user]
		if isListed {
			checked++
		} else if within(user, "toolkit", "durable", "store", "providers") {
			trees = engines
		}
		if i := slices.IndexFunc(packages[1:], func(linked string) bool { return within(shorten(linked), trees...) }); i >= 0 {
			t.Errorf("%s links %s", user, packages[1+i])
		}
	}
	if checked < 5 {
		t.Errorf("only %d of the public packages were found", checked)
	}
}

func TestWhereUnsafeIsUsed(t *testing.T) {
	reasons := map[string]string{
		"internal/mcp/client":             "a Windows job object",
		"internal/sandbox/confine":        "system calls that take pointers",
		"internal/sandbox/engine":         "values that borrow an engine's bytes",
		"internal/sandbox/engine/quickjs": "the arena, and the translated C",
		"internal/sandbox/engine/v8":      "cgo",
		"internal/workerproto":            "raw system calls on the pipes",
	}
	unused := maps.Clone(reasons)
	for _, s := range readSources(t) {
		if slices.Contains(s.imports, "unsafe") || slices.Contains(s.imports, "C") {
			delete(unused, s.folder)
			if reasons[s.folder] == "" {
				t.Errorf("%s uses unsafe or cgo, which is only for %v", s.path, slices.Sorted(maps.Keys(reasons)))
			}
		}
	}
	if len(unused) > 0 {
		t.Errorf("these no longer use unsafe, so take them off the list: %v", unused)
	}
}
