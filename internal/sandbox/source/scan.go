package source

import (
	"fmt"
	"math"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

const unbounded = math.MaxInt32

type token struct {
	start, end int32
	depth      uint16 // the brackets around it; a bracket is outside its own pair
	kind       js.TokenType
	newline    bool // a line ends between it and the token before
}

// A scanning is a text as tokens, without its space and comments. A keyword after a dot is an identifier.
type scanning struct {
	text   string
	tokens []token
	end    int // where the code ends

	// broken says that the lexer met what is no token. The text is then cut at the end of that line, since nothing
	// is known of how deep the rest nests.
	broken bool
}

// A level is one pair of brackets that is open.
type level struct {
	closer js.TokenType
	header bool // the parentheses of if, for, while or with: a statement follows
	heads  int  // statements that hold the present one without braces, as in if (a) if (b) x, or else if
	chain  int  // operators in the present expression that nest without brackets, as in !!x or a => b => c
}

type scanner struct {
	scanning
	levels  []level
	chains  int  // the sum over levels
	operand bool // the last token ends an operand, so that a slash divides
}

func scan(text string, start, end, nesting int) (*scanning, *mistake) {
	s := scanner{scanning: scanning{text: text, end: end}, levels: make([]level, 1, 16)}
	s.tokens = make([]token, 0, min((end-start)/3+1, 1<<16))
	input := parse.NewInputString(text[start:end])
	lexer := js.NewLexer(input)
	for newline := false; ; {
		from := start + input.Offset()
		if from >= end {
			return &s.scanning, nil
		}
		if text[from] == '@' { // a decorator, which is for esbuild to read
			input.Move(1)
			input.Skip()
			continue
		}
		kind, _ := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && !s.operand {
			kind, _ = lexer.RegExp()
		}
		switch kind {
		case js.ErrorToken:
			if text[from] == '0' && from+1 < end && '0' <= text[from+1] && text[from+1] <= '9' {
				return nil, &mistake{"A number cannot have a leading zero: write 7 for 07, or 0o755 for octal", from}
			}
			s.broken, s.end = true, from+len(firstLine(text[from:end]))
			return &s.scanning, s.checkRest(from, nesting)
		case js.LineTerminatorToken, js.CommentLineTerminatorToken:
			newline = true
		case js.WhitespaceToken, js.CommentToken:
		default:
			if wrong := s.add(token{start: int32(from), end: int32(start + input.Offset()), kind: kind, newline: newline}); wrong != nil {
				return nil, wrong
			}
			if len(s.levels)-1 > nesting || s.chains > nesting {
				return nil, tooDeep(nesting, from)
			}
			newline = false
		}
	}
}

func tooDeep(nesting, offset int) *mistake {
	return &mistake{fmt.Sprintf("The source nests too deep: the limit is %d levels", nesting), offset}
}

// checkRest keeps a parser from the rest of a broken line, if that is long enough to nest too deep.
func (s *scanner) checkRest(from, nesting int) *mistake {
	if s.end-from > nesting {
		return &mistake{"Invalid or unexpected token", from}
	}
	return nil
}

func (s *scanner) add(t token) *mistake {
	previous := s.at(len(s.tokens) - 1)
	if js.IsIdentifierName(t.kind) && (previous.kind == js.DotToken || previous.kind == js.OptChainToken) {
		t.kind = js.IdentifierToken
	}
	wasOperand := s.operand
	s.operand = endsOperand(t.kind)
	switch t.kind {
	case js.CloseParenToken, js.CloseBracketToken, js.CloseBraceToken, js.TemplateMiddleToken, js.TemplateEndToken:
		closed := s.levels[len(s.levels)-1]
		if closed.closer != t.kind && (closed.closer != js.TemplateEndToken || t.kind != js.TemplateMiddleToken) {
			return &mistake{fmt.Sprintf("Unexpected %q%s", s.text[t.start:t.start+1], expected(closed.closer)), int(t.start)}
		}
		s.levels, s.chains = s.levels[:len(s.levels)-1], s.chains-closed.chain-closed.heads
		s.operand = s.operand && !closed.header
	case js.IncrToken, js.DecrToken, js.NotToken: // after an operand: x++, and TypeScript's x!
		s.operand = wasOperand && !t.newline
	case js.OfToken:
		s.operand = !wasOperand
	}
	s.countChain(t, wasOperand)
	s.countHeads(t, previous, wasOperand)
	t.depth = uint16(len(s.levels) - 1)
	s.tokens = append(s.tokens, t)
	if closer := closerOf(t.kind); closer != js.ErrorToken {
		s.levels = append(s.levels, level{closer: closer, header: t.kind == js.OpenParenToken && s.startsHeader(len(s.tokens)-1)})
	}
	return nil
}

func (s *scanning) startsHeader(open int) bool {
	switch s.at(open - 1).kind {
	case js.IfToken, js.ForToken, js.WhileToken, js.WithToken:
		return true
	case js.AwaitToken:
		return s.at(open-2).kind == js.ForToken
	}
	return false
}

func (s *scanner) countChain(t token, afterOperand bool) {
	open := &s.levels[len(s.levels)-1]
	ends := t.kind == js.SemicolonToken || t.kind == js.CommaToken || afterOperand && !js.IsPunctuator(t.kind) && t.newline
	switch t.kind {
	case js.AndToken, js.OrToken, js.NullishToken, js.ConstToken, js.LetToken, js.VarToken, js.FunctionToken, js.IfToken, js.CaseToken:
		ends = true
	case js.AddToken, js.SubToken, js.MulToken:
		ends = afterOperand
	}
	if ends {
		s.chains, open.chain = s.chains-open.chain, 0
		return
	}
	switch t.kind {
	case js.NotToken, js.BitNotToken, js.AddToken, js.SubToken, js.TypeofToken, js.VoidToken, js.AwaitToken, js.NewToken,
		js.DeleteToken, js.YieldToken, js.ArrowToken, js.QuestionToken, js.ExpToken, js.LtToken, js.EqToken, js.AddEqToken, js.OrEqToken, js.NullishEqToken:
		s.chains, open.chain = s.chains+1, open.chain+1
	}
}

func (s *scanner) countHeads(t, previous token, afterOperand bool) {
	if t.kind == js.CloseParenToken || t.kind == js.CloseBraceToken {
		return // what came before it was inside
	}
	open := &s.levels[len(s.levels)-1]
	follows := previous.kind == js.SemicolonToken || previous.kind == js.CloseBraceToken || afterOperand && t.newline
	if follows && t.kind != js.ElseToken || t.kind == js.CommaToken || t.kind == js.CaseToken {
		s.chains, open.heads = s.chains-open.heads, 0
	}
	switch t.kind {
	case js.IfToken, js.ForToken, js.WhileToken, js.WithToken, js.DoToken:
	case js.ColonToken:
		if s.at(len(s.tokens)-2).kind != js.ColonToken { // not one label after another
			return
		}
	default:
		return
	}
	s.chains, open.heads = s.chains+1, open.heads+1
}

func endsOperand(kind js.TokenType) bool {
	switch kind {
	case js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.TemplateToken, js.TemplateEndToken, js.RegExpToken,
		js.PrivateIdentifierToken, js.ThisToken, js.SuperToken, js.NullToken, js.TrueToken, js.FalseToken:
		return true
	}
	return js.IsIdentifier(kind) || js.IsNumeric(kind)
}

func closerOf(kind js.TokenType) js.TokenType {
	switch kind {
	case js.OpenParenToken:
		return js.CloseParenToken
	case js.OpenBracketToken:
		return js.CloseBracketToken
	case js.OpenBraceToken:
		return js.CloseBraceToken
	case js.TemplateStartToken, js.TemplateMiddleToken:
		return js.TemplateEndToken
	}
	return js.ErrorToken
}

func expected(closer js.TokenType) string {
	switch closer {
	case js.ErrorToken:
		return ""
	case js.TemplateEndToken:
		closer = js.CloseBraceToken
	}
	return fmt.Sprintf(", where %q is missing", closer.String())
}

// at returns a token, or one of kind ErrorToken at the end of the code if there is no such index.
func (s *scanning) at(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{start: int32(s.end), end: int32(s.end)}
	}
	return s.tokens[i]
}

func (s *scanning) textOf(i int) string { return s.text[s.at(i).start:s.at(i).end] }

// closing returns the index of the bracket that closes the one at i, or the number of tokens if none does.
func (s *scanning) closing(i int) int {
	depth := s.at(i).depth
	for i++; i < len(s.tokens) && s.tokens[i].depth > depth; {
		i++
	}
	return i
}

// opening returns the index of the bracket that the one at i closes.
func (s *scanning) opening(i int) int {
	depth := s.at(i).depth
	for i--; s.at(i).depth > depth; {
		i--
	}
	return i
}

// stringAt returns the value of the string literal at i. A specifier has no use for more than simple escapes.
func (s *scanning) stringAt(i int) string {
	literal := s.textOf(i)
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\/`, `/`).Replace(literal[1 : len(literal)-1])
}
