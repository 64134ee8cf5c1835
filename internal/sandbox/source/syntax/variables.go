package syntax

import "github.com/codemode/codemode/internal/sandbox/engine"

// atVariables reports whether var, let, const, using or await using comes next, as a keyword.
func (p *parser) atVariables() (binding Binding, found bool) {
	switch p.tok.text {
	case "var":
		return Var, true
	case "const":
		return Const, true
	case "let":
		following := p.peek()
		return Let, following.isIdentifier() || following.text == "[" || following.text == "{"
	case "using":
		if p.startsUsing(p.tok) {
			return Using, true
		}
	case "await":
		following := p.peek()
		if p.async && following.text == "using" && !following.newline && p.startsUsing(following) {
			return Using, true
		}
	}
	return Var, false
}

func (p *parser) startsUsing(keyword token) bool {
	name := p.after(keyword)
	return name.isIdentifier() && !name.newline && (!p.TypeScript || name.text != "as" && name.text != "satisfies")
}

// atUsingOf reports whether a loop's head starts as for (using of list) does, where using is a variable.
func (p *parser) atUsingOf() bool {
	return p.is("using") && p.peek().text == "of" && p.after(p.peek()).text != "="
}

func (p *parser) variableStatement(binding Binding) Statement {
	if p.QuickJS && binding != Var {
		p.placePattern()
	}
	result := p.variables(binding, anywhere)
	p.semicolon()
	return result
}

func (p *parser) placePattern() {
	if following := p.peek().text; following == "{" || following == "[" {
		p.out.Edits.Before(p.tok.start, engine.PatternMark)
	}
}

// variables reads a keyword and what it declares. The result has the first name.
func (p *parser) variables(binding Binding, where place) Statement {
	start, declared := p.tok.start, len(p.out.Declared)
	awaited := p.take("await")
	p.Awaits = p.Awaits || awaited && !p.inFunction
	p.next()
	keyword := p.from(start)
	kept := p.keeps(binding)

	result := Statement{Kind: otherDeclaration, Name: p.tok.value()}
	holdsFunction := p.declarator(binding, awaited, where)
	for p.take(",") {
		p.declarator(binding, awaited, where)
		holdsFunction = false
	}
	if holdsFunction && binding != Using {
		result.Kind = FunctionVariable
	}
	result.Span = p.from(start)

	switch {
	case kept:
		p.keepVariables(keyword, binding, p.out.Declared[declared:], where)
	case binding == Using && p.QuickJS:
		p.lowerUsing(keyword, awaited)
	}
	return result
}

// declarator reads one name or pattern with its value, and reports whether it gives a name to a function.
func (p *parser) declarator(binding Binding, awaited bool, where place) (holdsFunction bool) {
	target := p.tok
	if binding == Using {
		p.bindName(binding)
	} else {
		p.pattern(binding)
	}
	if p.TypeScript && p.is("!") && !p.tok.newline {
		p.eraseToken("")
	}
	p.eraseAnnotation()
	value, initialized := p.initializer(where)
	switch {
	case binding == Using && p.QuickJS && initialized:
		p.out.Edits.After(p.previous.End, ",{}="+addResource(target.text, awaited))
	case binding == Using && where == beforeIn && p.is("in"):
		p.unexpected()
	case p.keeps(binding) && !initialized && where == anywhere:
		p.keepUninitialized(target, binding)
	}
	return value == functionShape && target.kind == nameToken
}
