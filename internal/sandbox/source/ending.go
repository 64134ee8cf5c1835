package source

import (
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// endProgram makes the body return the program's value, where it does not say `return` itself: its default export,
// else the last of its closing function declarations that nothing mentions, else its last expression.
//
// Such a value passes through link.last, since a function is then to be called and not returned.
func endProgram(changes *edits, s *scanning, body *block, defaultExport string) {
	const opening = ";return " + link + ".last(("
	body = insideUsing(s, body)
	end := int(s.at(body.last).start)
	if defaultExport != "" {
		changes.insert(end, opening+defaultExport+"))")
		return
	}
	last := body.last
	for i, statement := range slices.Backward(body.statements) {
		switch statement := statement.(type) {
		case *js.FuncDecl:
			if !isUsed(statement) {
				changes.insert(end, opening+nameOf(statement.Name)+"))")
				return
			}
			last = declarationStart(s, body, last)
		case *js.ExprStmt:
			for s.at(last-1).kind == js.SemicolonToken {
				last--
			}
			first := body.first
			if i > 0 {
				first = expressionStart(s, body, statement, last)
			}
			for s.at(first).kind == js.SemicolonToken {
				first++
			}
			changes.insert(int(s.at(first).start), opening)
			changes.insert(int(s.at(last-1).end), "));")
			return
		default:
			return
		}
	}
}

// insideUsing returns the block into which esbuild moves a body that has a `using` declaration, or else the body.
func insideUsing(s *scanning, body *block) *block {
	if len(body.statements) == 0 {
		return body
	}
	try, ok := body.statements[len(body.statements)-1].(*js.TryStmt)
	if !ok || try.Finally == nil || !hasVariable(try.Finally.Undeclared, "__callDispose") {
		return body
	}
	for i := body.last - 1; i >= body.first; i-- {
		if s.at(i).kind == js.TryToken && s.at(i).depth == s.at(body.first).depth {
			return newBlock(try.Body, s, i+1)
		}
	}
	return body
}

// declarationStart returns the first token of the function declaration that ends before the token at end.
func declarationStart(s *scanning, body *block, end int) int {
	i := end - 1
	for i > body.first && (s.at(i).kind != js.FunctionToken || s.at(i).depth != s.at(body.first).depth) {
		i--
	}
	if s.at(i-1).kind == js.AsyncToken && !s.at(i).newline {
		i--
	}
	return i
}

// expressionStart returns the first token of the expression statement that ends before the token at end.
//
// The tree has no positions. A statement can start only after a semicolon, a closing bracket or a line end, so those
// places are tried from the end backwards, until the text from there parses as the same statement.
func expressionStart(s *scanning, body *block, statement *js.ExprStmt, end int) int {
	var candidates []int
	certain := body.first
	for i := end - 1; i > body.first; i-- {
		if depth := s.at(body.first).depth; s.at(i).depth != depth || s.at(i-1).depth != depth {
			continue // a closing bracket is outside its pair, and what it follows is inside
		}
		before := s.at(i - 1).kind
		if before == js.SemicolonToken {
			certain = i
			break
		}
		if canStart(s.at(i).kind) && (before == js.CloseBraceToken || before == js.CloseParenToken || s.at(i).newline && canEnd(before)) {
			candidates = append(candidates, i)
		}
	}
	if len(candidates) == 0 {
		return certain
	}
	wanted := statement.Value.String()
	for _, i := range candidates {
		tail, err := parseStatements(s.text[s.at(i).start:s.at(end-1).end])
		if err != nil || len(tail.List) != 1 {
			continue
		}
		if found, ok := tail.List[0].(*js.ExprStmt); ok && found.Value.String() == wanted {
			return i
		}
	}
	return certain
}

func canStart(kind js.TokenType) bool {
	switch kind {
	case js.OpenParenToken, js.OpenBracketToken, js.NotToken, js.BitNotToken, js.AddToken, js.SubToken, js.IncrToken, js.DecrToken:
		return true
	}
	return !js.IsPunctuator(kind) && kind != js.TemplateMiddleToken && kind != js.TemplateEndToken
}

func canEnd(kind js.TokenType) bool {
	return !js.IsPunctuator(kind) || kind == js.CloseBracketToken || kind == js.IncrToken || kind == js.DecrToken
}
