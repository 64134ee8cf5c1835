package source

import (
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/source/syntax"
)

// lowerDecorators has esbuild rewrite a script with decorators, which neither engine has. esbuild may rename a variable
// that hides another, so no other text goes this way. Its source map is made only if a position is needed.
func (u *Unit) lowerDecorators() *syntax.Error {
	// esbuild puts its helpers at the top level, where they must not become globals.
	const (
		result  = link + "_factory"
		head    = result + "="
		opening = "(function(){var " + result + ";"
		ending  = "return " + result + "})()"
	)
	before, origin := head+u.Script, u.origin
	transform := func(withMap api.SourceMap) api.TransformResult {
		return api.Transform(before, api.TransformOptions{
			Charset:        api.CharsetUTF8,
			LegalComments:  api.LegalCommentsNone,
			KeepNames:      true,
			Sourcemap:      withMap,
			SourcesContent: api.SourcesContentExclude,
			Supported:      map[string]bool{"decorators": false},
		})
	}
	lowered := transform(api.SourceMapNone)
	if len(lowered.Errors) > 0 {
		first, offset := lowered.Errors[0], 0
		if first.Location != nil {
			offset = engine.OffsetAt(before, first.Location.Line, first.Location.Column+1, utf8.RuneLen)
		}
		return refusal(origin(offset-len(head)), first.Text)
	}
	after := string(lowered.Code)
	mappings := sync.OnceValues(func() (*sourcemap.Consumer, error) {
		return sourcemap.Parse("", transform(api.SourceMapExternal).Map)
	})
	u.Script = opening + after + ending
	u.origin = func(offset int) int {
		consumer, err := mappings()
		if err != nil {
			return 0
		}
		line, column := newLocator(after).at(max(offset-len(opening), 0))
		_, _, line, column, found := consumer.Source(line, column-1)
		if !found {
			return origin(len(before))
		}
		return origin(engine.OffsetAt(before, line, column+1, utf16.RuneLen) - len(head))
	}
	return nil
}
