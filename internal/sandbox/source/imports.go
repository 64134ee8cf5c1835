package source

import (
	"fmt"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// A lifting is what the import and export statements of a text come to, and the edits that take them out of it. What
// remains can be the body of a function, where `return` and `await` are both allowed.
type lifting struct {
	*scanning
	role    Role
	edits   edits
	imports []Import
	exports [][2]string // each name exported, and the local name behind it
	esm     bool
	next    int // the token that the statement being read has reached
}

func lift(scanned *scanning, role Role) (*lifting, *mistake) {
	l := &lifting{scanning: scanned, role: role}
	for i := 0; i < len(l.tokens); i = max(i+1, l.next) {
		var wrong *mistake
		switch t, after := l.tokens[i], l.at(i+1).kind; {
		case t.kind == js.ImportToken && after == js.DotToken && l.textOf(i+2) == "meta":
			l.edits.replace(int(t.start), int(l.at(i+2).end), link+".meta")
		case t.depth > 0:
		case t.kind == js.ImportToken && after != js.OpenParenToken:
			l.esm, wrong = true, l.importStatement(i)
		case t.kind == js.ExportToken:
			l.esm, wrong = true, l.exportStatement(i)
		case l.startsNamespace(i):
			wrong = l.namespace(i)
		}
		if wrong != nil {
			return nil, wrong
		}
	}
	return l, nil
}

func (l *lifting) startsNamespace(i int) bool {
	name, after := l.at(i+1), l.at(i+2).kind
	word := l.textOf(i)
	return (word == "namespace" || word == "module") && !name.newline && (name.kind == js.IdentifierToken || name.kind == js.StringToken) &&
		(after == js.OpenBraceToken || after == js.DotToken)
}

// namespace erases one that is only declared, and refuses any other: esbuild allows none in a function's body.
func (l *lifting) namespace(keyword int) *mistake {
	if l.textOf(keyword-1) != "declare" {
		return &mistake{"A TypeScript namespace is not supported: use an object, or declare its members at the top level", int(l.at(keyword).start)}
	}
	for l.next = keyword + 2; l.take(js.DotToken); {
		l.next++
	}
	if l.peek(0) != js.OpenBraceToken || l.closing(l.next) == len(l.tokens) {
		return l.expect("a block")
	}
	l.next = l.closing(l.next) + 1
	l.rewrite(keyword-1, ";")
	return nil
}

func (l *lifting) peek(ahead int) js.TokenType { return l.at(l.next + ahead).kind }

func (l *lifting) take(kind js.TokenType) bool {
	if l.peek(0) != kind {
		return false
	}
	l.next++
	return true
}

func (l *lifting) expect(what string) *mistake {
	found := "the end of the source"
	if l.next < len(l.tokens) {
		found = quote(l.textOf(l.next))
	}
	return &mistake{fmt.Sprintf("Expected %s but found %s", what, found), int(l.at(l.next).start)}
}

// name reads an identifier or, as modules allow, a keyword or a string.
func (l *lifting) name() (string, *mistake) {
	switch {
	case l.take(js.StringToken):
		return l.stringAt(l.next - 1), nil
	case js.IsIdentifierName(l.peek(0)):
		l.next++
		return l.textOf(l.next - 1), nil
	}
	return "", l.expect("a name")
}

// takeType reads TypeScript's `type` before a name or a list, but not a binding that is itself called type.
func (l *lifting) takeType() bool {
	if l.textOf(l.next) != "type" {
		return false
	}
	switch after := l.peek(1); {
	case after == js.FromToken && l.peek(2) == js.StringToken, after == js.AsToken && js.IsIdentifierName(l.peek(2)) && l.peek(2) != js.AsToken:
		return false
	case after == js.OpenBraceToken, after == js.MulToken, js.IsIdentifierName(after):
		l.next++
		return true
	}
	return false
}

// list reads `a, b as c }`, and returns each new name with the one that it stands for.
func (l *lifting) list() (pairs [][2]string, wrong *mistake) {
	for !l.take(js.CloseBraceToken) {
		typeOnly := l.takeType()
		var pair [2]string
		if pair[1], wrong = l.name(); wrong != nil {
			return nil, wrong
		}
		if pair[0] = pair[1]; l.take(js.AsToken) {
			if pair[0], wrong = l.name(); wrong != nil {
				return nil, wrong
			}
		}
		if !typeOnly {
			pairs = append(pairs, pair)
		}
		if !l.take(js.CommaToken) && l.peek(0) != js.CloseBraceToken {
			return nil, l.expect(`"," or "}"`)
		}
	}
	return pairs, nil
}

func (l *lifting) importStatement(first int) *mistake {
	l.next = first + 1
	var found Import
	if l.peek(0) == js.StringToken {
		return l.specifier(first, found, true)
	}
	typeOnly, more := l.takeType(), true
	if js.IsIdentifier(l.peek(0)) {
		found.Bindings = append(found.Bindings, [2]string{l.textOf(l.next), "default"})
		if l.next++; l.peek(0) == js.EqToken && !typeOnly { // TypeScript's `import x = require("x")`
			l.edits.replace(int(l.at(first).start), int(l.at(first).end), "const")
			return nil
		}
		more = l.take(js.CommaToken)
	}
	switch {
	case !more:
	case l.take(js.MulToken):
		if !l.take(js.AsToken) || !js.IsIdentifier(l.peek(0)) {
			return l.expect(`"as" and a name`)
		}
		found.Bindings = append(found.Bindings, [2]string{l.textOf(l.next), "*"})
		l.next++
	case l.take(js.OpenBraceToken):
		inside := l.next
		pairs, wrong := l.list()
		if wrong != nil {
			return wrong
		}
		found.Bindings = append(found.Bindings, pairs...)
		typeOnly = typeOnly || len(found.Bindings) == 0 && l.next > inside+1
	default:
		return l.expect("what to import")
	}
	if !l.take(js.FromToken) {
		return l.expect(`"from"`)
	}
	return l.specifier(first, found, !typeOnly)
}

// specifier reads the end of a statement that names a module.
func (l *lifting) specifier(first int, found Import, wanted bool) *mistake {
	if !l.take(js.StringToken) {
		return l.expect("the name of a module")
	}
	found.Specifier = l.stringAt(l.next - 1)
	if wanted {
		found.Line, found.Column = position(l.text, int(l.at(l.next-1).start))
		l.imports = append(l.imports, found)
	}
	if word := l.textOf(l.next); (word == "with" || word == "assert") && l.peek(1) == js.OpenBraceToken {
		l.next = l.closing(l.next+1) + 1
	}
	return l.eraseStatement(first)
}

func (l *lifting) eraseStatement(first int) *mistake {
	if !l.take(js.SemicolonToken) && l.next < len(l.tokens) && !l.at(l.next).newline {
		return l.expect(`";"`)
	}
	l.rewrite(first, ";")
	return nil
}

// rewrite puts text in the place of the tokens from first up to the next.
func (l *lifting) rewrite(first int, text string) {
	start, end := int(l.at(first).start), int(l.at(l.next-1).end)
	l.edits.replace(start, end, text+strings.Repeat("\n", strings.Count(l.text[start:end], "\n")))
}
