package source

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"
	"github.com/tdewolff/parse/v2/js"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

func transform(script string, withMap api.SourceMap) api.TransformResult {
	return api.Transform(script, api.TransformOptions{
		Loader:         api.LoaderTS,
		Charset:        api.CharsetUTF8,
		LegalComments:  api.LegalCommentsNone,
		Sourcemap:      withMap,
		SourcesContent: api.SourcesContentExclude,
		// QuickJS has neither, and the parser that reads esbuild's output does not know them.
		Supported: map[string]bool{"using": false, "decorators": false},
	})
}

// stripTypes is the stage for whatever is not plain JavaScript. Its source map is made only if a position is needed.
func (u *Unit) stripTypes() *mistake {
	before := u.Script
	result := transform(before, api.SourceMapNone)
	if len(result.Errors) > 0 {
		return esbuildMistake(before, result.Errors[0])
	}
	after := string(result.Code)
	mappings := sync.OnceValues(func() (*sourcemap.Consumer, error) {
		return sourcemap.Parse("", transform(before, api.SourceMapExternal).Map)
	})
	u.Script, u.stages = after, append(u.stages, func(offset int) int {
		consumer, err := mappings()
		if err != nil {
			return 0
		}
		// The consumer finds nothing after the last mapping, which is the body's closing brace.
		line, column := position(after, offset)
		if _, _, line, column, ok := consumer.Source(line, column-1); ok {
			return engine.OffsetAt(before, line, column+1, utf16.RuneLen)
		}
		return len(before)
	})
	return nil
}

func esbuildMistake(script string, message api.Message) *mistake {
	wrong := &mistake{message.Text, 0}
	if message.Location != nil {
		wrong.offset = engine.OffsetAt(script, message.Location.Line, message.Location.Column+1, utf8.RuneLen)
	}
	if wrong.offset >= len(script)-len("}") && !strings.Contains(wrong.message, "Unterminated") && !strings.Contains(wrong.message, "comment") {
		wrong.message = "Unexpected end of input" // and not of the brace that was put after it
	}
	return wrong
}

// hasTypeArguments looks for the one piece of TypeScript that is also JavaScript: f<T>(x), read as f < T > (x).
//
// With a comma between the angles it may be two comparisons, as in f(a<b, c>(d)). It is taken for a call only if the
// first name there is not one of the script's variables.
func hasTypeArguments(s *scanning, parsed *tree) bool {
	for i, t := range s.tokens {
		closes := t.kind == js.GtToken || t.kind == js.GtGtToken || t.kind == js.GtGtGtToken
		if !closes || s.at(i+1).kind != js.OpenParenToken || s.at(i+1).start != t.end {
			continue
		}
		comma := false
		for j := i - 1; j > 0 && s.at(j).depth >= t.depth; j-- {
			if s.at(j).depth > t.depth {
				continue
			}
			kind := s.at(j).kind
			callee := s.at(j - 1)
			computed := callee.kind == js.CloseBracketToken || callee.kind == js.CloseParenToken
			if kind == js.LtToken && callee.end == s.at(j).start && (computed || js.IsIdentifier(callee.kind)) {
				if first := s.at(j + 1).kind; !comma || parsed.free(s.textOf(j+1)) || !js.IsIdentifier(first) && !js.IsNumeric(first) {
					return true
				}
			} else if js.IsOperator(kind) && kind != js.BitOrToken && kind != js.BitAndToken && kind != js.GtToken || kind == js.SemicolonToken {
				break
			}
			comma = comma || kind == js.CommaToken
		}
	}
	return false
}

// usedImports drops the bindings that were only used as types, and the imports left with none, as TypeScript does.
func usedImports(imports []Import, parsed *tree, lifted *lifting) []Import {
	var used []Import
	for _, found := range imports {
		had := len(found.Bindings)
		found.Bindings = slices.DeleteFunc(slices.Clone(found.Bindings), func(pair [2]string) bool {
			exported := slices.ContainsFunc(lifted.exports, func(export [2]string) bool { return export[1] == pair[0] })
			return !exported && !parsed.free(pair[0])
		})
		if had == 0 || len(found.Bindings) > 0 {
			used = append(used, found)
		}
	}
	return used
}
