package url

import (
	"fmt"
	"strconv"
	"strings"
)

// A part is fixed text, or a group with the fixed text on either side of it.
type part struct {
	name           string // empty for fixed text, and a number for a group that was given none
	value          string // the text, or the group's regular expression
	prefix, suffix string
	modifier       string // ?, * or +, or empty
}

func (p part) isFixed() bool { return p.name == "" }
func (p part) isNamed() bool { return p.name != "" && (p.name[0] < '0' || p.name[0] > '9') }

const fullWildcard = ".*"

// A syntax is what differs between the patterns of a URL's components.
type syntax struct {
	segment      string // the regular expression of a group that has only a name
	prefix       string // the character that belongs to the group that follows it, if any
	canonicalize func(text string) (string, error)
}

// A partParser is the standard's pattern parser. After an error it goes on harmlessly to the end.
type partParser struct {
	syntax
	tokens   []token
	parts    []part
	pending  []byte
	names    map[string]bool
	numbered int
	err      error
}

func parseParts(tokens []token, s syntax) ([]part, error) {
	p := partParser{syntax: s, tokens: tokens, names: map[string]bool{}}
	for len(p.tokens) > 0 && p.err == nil {
		char := p.take(charToken)
		if name, regexp := p.takeGroup(); name != "" || regexp != "" {
			if char != p.prefix {
				p.pending, char = append(p.pending, char...), ""
			}
			p.add(part{name: name, value: regexp, prefix: char})
			continue
		}
		if char == "" {
			char = p.take(escapedToken)
		}
		switch {
		case char != "":
			p.pending = append(p.pending, char...)
		case p.take(openToken) != "":
			group := part{prefix: p.takeText()}
			group.name, group.value = p.takeGroup()
			group.suffix = p.takeText()
			p.expect(closeToken)
			if p.err == nil {
				p.add(group)
			}
		default:
			p.flush()
			p.expect(endToken)
		}
	}
	return p.parts, p.err
}

// take returns the next token's value if it is of that kind, and else nothing.
func (p *partParser) take(kind tokenKind) string {
	next := p.tokens[0]
	if next.kind != kind {
		return ""
	}
	p.tokens = p.tokens[1:]
	return next.value
}

func (p *partParser) expect(kind tokenKind) {
	switch next := p.tokens[0]; next.kind {
	case kind:
		p.take(kind)
	case endToken:
		p.fail(fmt.Errorf("a %q is not closed", "{"))
	default:
		p.fail(fmt.Errorf("unexpected %.40q at index %d", next.value, next.start))
	}
}

func (p *partParser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *partParser) takeGroup() (name, regexp string) {
	name, regexp = p.take(nameToken), p.take(regexpToken)
	if name == "" && regexp == "" && p.take(asteriskToken) != "" {
		regexp = fullWildcard
	}
	return name, regexp
}

func (p *partParser) takeText() string {
	var text strings.Builder
	for kind := p.tokens[0].kind; kind == charToken || kind == escapedToken; kind = p.tokens[0].kind {
		text.WriteString(p.take(kind))
	}
	return text.String()
}

func (p *partParser) encode(text string) string {
	if text == "" {
		return ""
	}
	encoded, err := p.canonicalize(text)
	if err != nil {
		p.fail(fmt.Errorf("%.40q cannot be in that part of a URL", text))
	}
	return encoded
}

func (p *partParser) flush() {
	if len(p.pending) > 0 {
		p.parts, p.pending = append(p.parts, part{value: p.encode(string(p.pending))}), p.pending[:0]
	}
}

// add takes the modifier that follows a group, and adds the group.
func (p *partParser) add(group part) {
	group.modifier = p.take(modifierToken)
	if group.modifier == "" {
		group.modifier = p.take(asteriskToken)
	}
	onlyText := group.name == "" && group.value == ""
	if onlyText && group.modifier == "" {
		p.pending = append(p.pending, group.prefix...)
		return
	}
	p.flush()
	if onlyText {
		if group.prefix != "" {
			p.parts = append(p.parts, part{value: p.encode(group.prefix), modifier: group.modifier})
		}
		return
	}
	if group.value == "" {
		group.value = p.segment
	}
	if group.name == "" {
		group.name = strconv.Itoa(p.numbered)
		p.numbered++
	}
	if p.names[group.name] {
		p.fail(fmt.Errorf("two groups are named %.40q", group.name))
	}
	p.names[group.name] = true
	group.prefix, group.suffix = p.encode(group.prefix), p.encode(group.suffix)
	p.parts = append(p.parts, group)
}
