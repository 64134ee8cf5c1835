package syntax

import (
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/names"
)

// A parser is a recursive descent that neither panics nor returns errors. Once it has failed, every token is the end
// of the text, so each loop stops and each caller returns.
type parser struct {
	Options
	text string
	cursor
	out Outline
	scopes

	failure  failure
	furthest failure // of the attempts to read an arrow function, one of which may have been the right reading

	attempts int
	deadEnds map[deadEnd]bool

	typeNames []string // those that the types being read mention

	// enums has the offset of each enum's first declaration, by its block's start.
	enums map[scopedName]int
}

// A cursor is the state that is put back when an attempt fails.
type cursor struct {
	tok      token
	previous Span // of the token before
	context
	Traits

	ambient bool // within a `declare`

	brackets int // that are open
	depth    int // of recursion

	coverDefaults int // how many { name = value } have been read, which only a pattern may have
}

// A context is what code inherits from the function and the block around it.
type context struct {
	inFunction, async, generator bool
	inTemplate                   bool
	scope, varScope              int
	labels                       *labelChain
	blockStart                   int
	disposal                     disposal // of the block being read
}

// A failure is an Error whose message has not been written, since most are of attempts and are thrown away.
type failure struct {
	failed     bool
	at         token
	previous   Span
	missing    string // the token that was expected, if only one would do
	orComma    bool   // or a comma would
	message    string // if there is more to say than that the token was unexpected
	inTemplate bool
	final      bool
}

// Parse reads the part of a text that a span covers.
func Parse(text string, code Span, options Options) (*Outline, *Error) {
	p := &parser{Options: options, text: text[:code.End]}
	p.async = !options.AwaitIsName
	p.previous = Span{code.Start, code.Start}
	p.tok = scan(p.text, code.Start)
	p.parents = []int{topScope}
	if leading := (Span{code.Start, p.tok.start}); strings.Contains(text[leading.Start:leading.End], "-->") {
		p.out.Edits.Blank(leading, "") // that is a comment only at the start of a line, where a wrapper will be
	}
	p.topLevel()
	if p.failure.failed {
		return nil, p.report()
	}
	p.resolve()
	p.out.Traits = p.Traits
	return &p.out, nil
}

func (p *parser) next() {
	if p.tok.kind != endToken {
		p.skipTo(p.tok.end())
	}
}

// skipTo takes the text from the present token up to an offset as read.
func (p *parser) skipTo(offset int) {
	p.previous = Span{p.tok.start, offset}
	p.tok = scan(p.text, offset)
}

func (p *parser) peek() token { return p.after(p.tok) }

func (p *parser) after(t token) token {
	if t.kind == endToken {
		return t
	}
	return scan(p.text, t.end())
}

func (p *parser) is(text string) bool { return p.tok.text == text }

func (p *parser) take(text string) bool {
	if p.tok.text != text {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.take(text) {
		p.fail(failure{at: p.tok, missing: text})
	}
}

// until reports whether a list that ends in closer goes on.
func (p *parser) until(closer string) bool { return p.tok.text != closer && p.tok.kind != endToken }

// from returns the span from an offset to the end of what has been read.
func (p *parser) from(start int) Span { return Span{start, max(start, p.previous.End)} }

func (p *parser) open(bracket string) {
	p.enterBrackets()
	p.expect(bracket)
}

func (p *parser) close(bracket string) {
	p.brackets--
	p.expect(bracket)
}

func (p *parser) enterBrackets() {
	p.brackets++
	if p.brackets > p.Nesting {
		p.tooDeep(p.Nesting)
	}
}

// list reads items between brackets, with commas between them and perhaps after.
func (p *parser) list(opener, closer string, item func()) {
	p.open(opener)
	for p.until(closer) {
		item()
		if !p.take(",") && !p.is(closer) {
			p.fail(failure{at: p.tok, missing: closer, orComma: true})
		}
	}
	p.close(closer)
}

// leastChain is how deep code may nest without brackets, as a => b => c does, however low the limit on brackets is.
const leastChain = 1000

// descend bounds the parser's recursion. The caller lowers depth again.
func (p *parser) descend() {
	const levelsPerBracket = 3
	limit := max(p.Nesting, leastChain)
	p.depth++
	if p.depth > limit+levelsPerBracket*p.brackets {
		p.tooDeep(limit)
	}
}

// checkLinks bounds what is read in a loop here, but nests for an engine, as a ? b : c ? d : e does.
func (p *parser) checkLinks(links int) {
	const mostLinks = 10_000
	if links > mostLinks {
		p.tooDeep(mostLinks)
	}
}

// semicolon ends a statement or a field. Where one is implied after an edit it is written, since the edit may have
// removed what kept the next line apart.
func (p *parser) semicolon() {
	if p.take(";") {
		return
	}
	if !p.atImpliedSemicolon() {
		p.unexpected()
		return
	}
	if len(p.out.Edits) == 0 {
		return
	}
	last := p.out.Edits[len(p.out.Edits)-1]
	if int(last.end) == p.previous.End && last.placement != separating {
		p.out.Edits.Separate(p.previous.End, ";")
	}
}

func (p *parser) atImpliedSemicolon() bool {
	return p.tok.newline || p.tok.kind == endToken || p.is("}")
}

func (p *parser) unexpected() { p.fail(failure{at: p.tok}) }

func (p *parser) refuse(at token, message string) {
	p.fail(failure{at: at, message: message, final: true})
}

func (p *parser) tooDeep(limit int) {
	p.refuse(p.tok, fmt.Sprintf("The source nests too deep: the limit is %d levels", limit))
}

func (p *parser) fail(f failure) {
	if p.failure.failed {
		return
	}
	f.failed, f.previous, f.inTemplate = true, p.previous, p.inTemplate
	p.failure = f
	p.tok = token{start: len(p.text)}
}

// report makes a failure final where the text ends early or has a brace too many, since that could pair up with what
// the engine is given around the text.
func (p *parser) report() *Error {
	f := p.failure
	if p.furthest.at.start > f.at.start && !f.final {
		f = p.furthest
	}
	return &Error{
		Message:    f.describe(p.text),
		Offset:     f.at.start,
		Previous:   p.text[f.previous.Start:f.previous.End],
		InTemplate: f.inTemplate,
		Final:      f.final || f.at.kind == endToken || f.at.text == "}",
	}
}

func (f failure) describe(text string) string {
	found := "Unexpected " + fmt.Sprintf("%q", names.Shorten(f.at.text))
	switch {
	case f.message != "":
		return f.message
	case f.at.kind == endToken:
		found = "Unexpected end of input"
	case f.at.kind == stringToken:
		found = "Unexpected string " + names.Shorten(f.at.text)
	case f.at.text == `"` || f.at.text == "'":
		return "Unterminated string"
	case f.at.kind == invalidToken && strings.HasPrefix(text[f.at.start:], "/*"):
		return "Unterminated comment"
	case f.at.kind == invalidToken:
		return `Unexpected character "` + f.at.text + `"`
	}
	if f.missing == "" {
		return found
	}
	if f.orComma {
		return fmt.Sprintf(`%s, where "," or %q is missing`, found, f.missing)
	}
	return fmt.Sprintf("%s, where %q is missing", found, f.missing)
}
