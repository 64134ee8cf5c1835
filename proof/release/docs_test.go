package release

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

var (
	publicPackages = []string{
		".", "pool", "durable", "daemon", "client", "toolkit", "toolkit/mcptool", "typegen",
		"providers/mcp", "providers/openapi", "store/sqlite", "store/postgres",
	}
	// forContributors are the pages that describe the source, and promise users nothing.
	forContributors = []string{"docs/architecture.md", "docs/upgrading.md"}

	codeInMarkdown = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	formatVerb     = regexp.MustCompile(`%[-+#.\d\[\]]*[a-zA-Z]`)
)

func releasedDocs(t *testing.T) string {
	released := os.DirFS(testbed.Need(t, "CODEMODE_RELEASED"))
	pages := readAll(t, released, "docs/*.md")
	maps.Copy(pages, readAll(t, released, "README.md"))
	maps.Copy(pages, readAll(t, released, "clients/*/README.md"))
	maps.DeleteFunc(pages, func(name, _ string) bool { return slices.Contains(forContributors, name) })
	return strings.Join(strings.Fields(strings.Join(slices.Collect(maps.Values(pages)), " ")), " ")
}

// eachFile parses the Go files of a tree that are not tests.
func eachFile(t *testing.T, root string, visit func(folder string, file *ast.File)) {
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules" || name == "examples"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.SkipObjectResolution)
		if err == nil {
			visit(path.Dir(name), file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// exportedNames has each name that a public package declares, be it of a field or a method, as "package.Name".
func exportedNames(t *testing.T, root string) map[string]bool {
	found := map[string]bool{}
	eachFile(t, root, func(folder string, file *ast.File) {
		if !slices.Contains(publicPackages, folder) {
			return
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			var declared []*ast.Ident
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv == nil || ast.IsExported(strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*")) {
					found[file.Name.Name+"."+node.Name.Name] = true
				}
				return false
			case *ast.TypeSpec:
				declared = []*ast.Ident{node.Name}
			case *ast.ValueSpec:
				declared = node.Names
			case *ast.Field:
				declared = node.Names
			}
			for _, name := range declared {
				found[file.Name.Name+"."+name.Name] = name.IsExported()
			}
			return true
		})
	})
	return found
}

// messages has the pieces of text, of three words or more, that the Go source can print.
func messages(t *testing.T, root string) (pieces []string) {
	eachFile(t, root, func(_ string, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value)
				for _, piece := range formatVerb.Split(text, -1) {
					if words := strings.Fields(piece); len(words) >= 3 {
						pieces = append(pieces, strings.Join(words, " "))
					}
				}
			}
			return true
		})
	})
	return pieces
}

func changelog(t *testing.T) string {
	return readAll(t, os.DirFS(testbed.Root(t)), "CHANGELOG.md")["CHANGELOG.md"]
}

func TestTheGoNamesThatTheDocsShowedAreKept(t *testing.T) {
	code := strings.Join(codeInMarkdown.FindAllString(releasedDocs(t), -1), " ")
	words := regexp.MustCompile(`\w+`).FindAllString(code, -1)
	today, changes, checked := exportedNames(t, testbed.Root(t)), changelog(t), 0
	for name, isExported := range exportedNames(t, testbed.Need(t, "CODEMODE_RELEASED")) {
		_, bare, _ := strings.Cut(name, ".")
		if !isExported || !slices.Contains(words, bare) {
			continue
		}
		checked++
		isKept := today[name] || today["codemode."+bare] // a type may be an alias of the root package's
		if !isKept && !strings.Contains(changes, name) {
			t.Errorf("%s is gone, and CHANGELOG.md has no upgrade step for it", name)
		}
	}
	if checked < 150 {
		t.Errorf("only %d names were found in the release's docs", checked)
	}
}

func TestTheMessagesThatTheDocsShowedAreKept(t *testing.T) {
	code := strings.Join(codeInMarkdown.FindAllString(releasedDocs(t), -1), " ")
	today, checked := strings.Join(messages(t, testbed.Root(t)), "\n")+changelog(t), 0
	for _, message := range messages(t, testbed.Need(t, "CODEMODE_RELEASED")) {
		if !strings.Contains(code, message) {
			continue
		}
		checked++
		if !strings.Contains(today, message) {
			t.Errorf("%q is gone, and CHANGELOG.md has no upgrade step for it", message)
		}
	}
	if checked < 30 {
		t.Errorf("only %d messages were found in the release's docs", checked)
	}
}
