package source

import (
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// keepLastExpression makes sure that a program's last statement reaches the tree as an expression, if it was meant as
// one. The language reads { total, count } as a block and refuses function () {}, and esbuild drops a statement that
// it can fold to a constant, so that the one before would give the value.
func keepLastExpression(l *lifting) {
	last := len(l.tokens) - 1
	for l.at(last).kind == js.SemicolonToken {
		last--
	}
	first := last
	for first > 0 && !l.startsStatement(first) {
		first--
	}
	switch {
	case first < l.next: // it is an import or an export
	case l.isObjectLiteral(first, last):
		l.edits.insert(int(l.at(first).start), ";(")
		l.edits.insert(int(l.at(last).end), ")")
	case l.isAnonymousFunction(first), l.mayFold(first, last):
		l.edits.insert(int(l.at(first).start), "0,")
	}
}

// startsStatement reports whether a token starts a statement outside all brackets. Tokens do not always tell, and then
// it says no.
func (s *scanning) startsStatement(i int) bool {
	t, before := s.at(i), s.at(i-1)
	switch {
	case t.depth > 0 || before.depth > 0:
		return false
	case before.kind == js.SemicolonToken:
		return true
	case t.kind == js.OpenBraceToken:
		return s.mayEndStatement(i-1) && !s.isDeclarationBody(i)
	case t.kind == js.NotToken:
		return t.newline && s.mayEndStatement(i-1)
	}
	continues := js.IsPunctuator(t.kind) || t.kind == js.TemplateToken || t.kind == js.TemplateStartToken
	return !continues && s.mayEndStatement(i-1)
}

// typeOperators are the words of TypeScript that the lexer takes for names, and that a type follows.
var typeOperators = []string{"as", "satisfies", "keyof", "readonly", "is"}

// mayEndStatement reports whether a statement can end at a token that is no semicolon.
func (s *scanning) mayEndStatement(i int) bool {
	switch kind := s.at(i).kind; {
	case kind == js.CloseBraceToken:
		return true
	case !s.at(i + 1).newline:
		return false
	case kind == js.CloseParenToken:
		open := s.opening(i)
		return !s.startsHeader(open) && s.at(open-1).kind != js.SwitchToken && s.at(open-1).kind != js.CatchToken
	case kind == js.IncrToken, kind == js.DecrToken, kind == js.ConstToken && s.textOf(i-1) == "as":
		return true
	default:
		return endsOperand(kind) && !slices.Contains(typeOperators, s.textOf(i))
	}
}

// isDeclarationBody reports whether a brace is the first after a word such as class.
func (s *scanning) isDeclarationBody(open int) bool {
	for i := open - 1; i >= 0; i-- {
		if s.at(i).depth > 0 {
			continue
		}
		switch s.at(i).kind {
		case js.SemicolonToken, js.CloseBraceToken:
			return false
		case js.FunctionToken, js.ClassToken, js.InterfaceToken, js.EnumToken:
			return true
		}
	}
	return false
}

func (s *scanning) isObjectLiteral(first, last int) bool {
	if s.at(first).kind != js.OpenBraceToken || s.closing(first) != last {
		return false
	}
	if slices.ContainsFunc(s.tokens[first:last], func(t token) bool { return t.depth == 1 && t.kind == js.SemicolonToken }) {
		return false
	}
	key, after := s.at(first+1).kind, s.at(first+2).kind
	switch {
	case key == js.OpenBracketToken:
		return s.at(s.closing(first+1)+1).kind == js.ColonToken
	case after == js.ColonToken:
		labelled := []js.TokenType{js.ForToken, js.WhileToken, js.DoToken, js.IfToken, js.SwitchToken, js.TryToken}
		return !slices.Contains(labelled, s.at(first+3).kind)
	}
	return key == js.EllipsisToken || js.IsIdentifier(key) && (after == js.CommaToken || after == js.CloseBraceToken)
}

func (s *scanning) isAnonymousFunction(i int) bool {
	if s.at(i).kind == js.AsyncToken {
		i++
	}
	return s.at(i).kind == js.FunctionToken && s.at(i+1).kind == js.OpenParenToken
}

// mayFold reports whether a statement starts as a constant expression does.
func (s *scanning) mayFold(first, last int) bool {
	switch kind := s.at(first).kind; kind {
	case js.StringToken:
		return first < last // alone, it may be a directive, and is kept
	case js.TrueToken, js.FalseToken, js.NullToken, js.TypeofToken, js.VoidToken, js.NotToken, js.BitNotToken, js.AddToken, js.SubToken,
		js.OpenParenToken, js.TemplateToken, js.TemplateStartToken:
		return true
	default:
		return js.IsNumeric(kind) || slices.Contains([]string{"undefined", "NaN", "Infinity"}, s.textOf(first))
	}
}
