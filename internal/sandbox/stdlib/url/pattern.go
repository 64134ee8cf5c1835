package url

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	"github.com/codemode/codemode/internal/weburl"
)

// separator parts the fields of a reply. A pattern can have a line break, but outside names it is ASCII.
const separator = "\u0080"

// A question is a protocol's regular expression. Only the guest can tell whether it matches a special scheme.
type question string

func (q question) Error() string { return string(q) }

// readComponents reads a base and then the eight components, from the start of the arguments.
func readComponents(call *stdlib.Call) (c components, base *weburl.URL, err error) {
	texts, err := readTexts(call, wholeArg)
	if err != nil {
		return c, nil, err
	}
	for which := range componentCount {
		c[which].text, c[which].given = texts[1+which], call.Arg(1+int(which)).Kind == engine.String
	}
	if call.Arg(0).Kind == engine.String {
		base, err = weburl.Parse(texts[0], nil)
		if err != nil {
			err = fmt.Errorf("%w: the base of a URLPattern", err)
		}
	}
	return c, base, err
}

// serveComponents takes a base and the components of an input, and returns them as a URL would have them, or
// undefined if no URL could.
func serveComponents(call *stdlib.Call) (engine.Value, error) {
	c, base, err := readComponents(call)
	given := c
	c.resolve(base, false)
	var texts [componentCount]string
	for which := range componentCount {
		texts[which] = c[which].text
		if err == nil && given[which].given && texts[which] != "" {
			texts[which], err = weburl.Canonicalize(which.String(), texts[which], texts[protocol])
		}
	}
	switch {
	case errors.Is(err, weburl.ErrInvalid):
		return engine.Value{}, nil
	case err != nil:
		return engine.Value{}, err
	}
	return engine.StringOf(strings.Join(texts[:], separator)), nil
}

// servePattern takes a base, the components, the text of a whole pattern in their place, and the answer to a
// question. It returns either a question alone, or the normal form, the regular expression and the groups' names of
// each component and then whether any group has an expression of its own.
func servePattern(call *stdlib.Call) (engine.Value, error) {
	fields, err := compiler{call}.compile()
	if asked := question(""); errors.As(err, &asked) {
		return engine.StringOf(string(asked)), nil
	}
	return engine.StringOf(strings.Join(fields, separator)), err
}

type compiler struct{ *stdlib.Call }

const (
	wholeArg  = 1 + int(componentCount)
	answerArg = wholeArg + 1
)

func (k compiler) compile() (fields []string, err error) {
	c, base, err := readComponents(k.Call)
	if err != nil {
		return nil, err
	}
	if k.Arg(wholeArg).Kind == engine.String {
		c, err = k.split(k.Text(wholeArg))
		if err != nil {
			return nil, err
		}
		if base == nil && !c[protocol].given {
			return nil, errors.New("Invalid URLPattern: a pattern with no protocol needs a base URL; for a path alone, give { pathname }")
		}
	}
	c.resolve(base, true)
	if number, _ := weburl.DefaultPort(c[protocol].text); number == c[port].text {
		c[port].text = ""
	}
	for which := range componentCount {
		c.fill(which, "*")
	}
	special, err := k.isSpecial(c[protocol].text)
	if err != nil {
		return nil, err
	}
	custom := ""
	for which := range componentCount {
		s := syntaxOf(which, c[which].text, special)
		parts, err := k.parts(which, c[which].text, s)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, p := range parts {
			if p.isFixed() {
				continue
			}
			names = append(names, p.name)
			if p.value != s.segment && p.value != fullWildcard {
				custom = "yes"
			}
		}
		fields = append(fields, patternOf(parts, s), regexpOf(parts), strings.Join(names, " "))
	}
	return append(fields, custom), nil
}

func (k compiler) split(text string) (components, error) {
	tokens, err := tokenize(text)
	if err != nil {
		return components{}, fmt.Errorf("Invalid URLPattern: %w", err)
	}
	return (&splitter{text: text, tokens: tokens, isSpecial: k.isSpecial}).split()
}

func (k compiler) parts(which component, pattern string, s syntax) (parts []part, err error) {
	tokens, err := tokenize(pattern)
	if err == nil {
		parts, err = parseParts(tokens, s)
	}
	if err != nil {
		return nil, fmt.Errorf("Invalid %s pattern %.80q: %w", which, pattern, err)
	}
	return parts, nil
}

// isSpecial reports whether a protocol's pattern matches any special scheme.
func (k compiler) isSpecial(pattern string) (bool, error) {
	if pattern == "*" {
		return true, nil
	}
	parts, err := k.parts(protocol, pattern, syntaxOf(protocol, pattern, false))
	switch {
	case err != nil || len(parts) == 0:
		return false, err
	case k.Arg(answerArg).Kind == engine.Boolean:
		return k.Bool(answerArg), nil
	case slices.Equal(parts, []part{{value: parts[0].value}}):
		return weburl.IsSpecial(parts[0].value), nil
	}
	return false, question(regexpOf(parts))
}
