package syntax

import "strings"

// atFunction reports whether `function` or `async function` comes next.
func (p *parser) atFunction() bool {
	if !p.is("async") {
		return p.is("function")
	}
	following := p.peek()
	return following.text == "function" && !following.newline
}

// functionKeywords reads up to a function's name.
func (p *parser) functionKeywords() (async, generator bool) {
	async = p.take("async")
	p.expect("function")
	return async, p.take("*")
}

func (p *parser) functionExpression() {
	outer := p.openFunction(p.functionKeywords())
	if p.tok.kind == nameToken {
		p.bindName(Function)
	}
	p.signature()
	p.functionBody(nil)
	p.context = outer
}

// functionDeclaration reads one. Only a default export may lack a name.
func (p *parser) functionDeclaration(isDefault bool) Statement {
	start := p.mark()
	async, generator := p.functionKeywords()
	name := p.tok
	named := name.kind == nameToken || !isDefault
	if named {
		p.bindName(Function)
	}
	outer := p.openFunction(async, generator)
	p.signature()
	if p.atOverload(&start) {
		p.context = outer
		p.semicolon()
		p.erase(&start, ";")
		return Statement{Kind: noStatement}
	}
	p.functionBody(nil)
	p.context = outer
	if p.failure.failed {
		return Statement{}
	}
	span := p.from(start.tok.start)
	if !named {
		p.hoistAsValue(span, "var "+DefaultName, "default")
		return Statement{Kind: otherDeclaration, Name: DefaultName}
	}
	if p.Session && p.scope == topScope {
		p.keepFunction(span, name)
	}
	return Statement{Kind: FunctionDeclaration, Name: name.value(), Span: span}
}

// signature reads a function's parameters and types, and returns the names of its parameter properties.
func (p *parser) signature() (properties []string) {
	p.eraseTypeParameters()
	properties = p.parameters()
	p.eraseAnnotation()
	return properties
}

func (p *parser) parameters() (properties []string) {
	p.list("(", ")", func() {
		p.decorators()
		if p.TypeScript && p.is("this") {
			p.eraseThisParameter()
			return
		}
		if p.eraseParameterModifiers() {
			properties = append(properties, p.tok.text)
		}
		p.take("...")
		p.pattern(parameter)
		if p.TypeScript && p.is("?") {
			p.eraseToken("")
		}
		p.eraseAnnotation()
		p.initializer(anywhere)
	})
	return properties
}

// initializer reads `= value`, if that comes next.
func (p *parser) initializer(where place) (value shape, found bool) {
	if !p.take("=") {
		return otherShape, false
	}
	return p.assignment(where), true
}

// pattern reads what a declaration or a parameter binds.
func (p *parser) pattern(binding Binding) {
	switch p.tok.text {
	case "[":
		p.list("[", "]", func() {
			if !p.is(",") {
				p.take("...")
				p.pattern(binding)
				p.initializer(anywhere)
			}
		})
	case "{":
		p.list("{", "}", func() {
			if !p.take("...") && (p.tok.kind != nameToken || p.peek().text == ":") {
				p.propertyKey()
				p.expect(":")
			}
			p.pattern(binding)
			p.initializer(anywhere)
		})
	default:
		p.bindName(binding)
	}
}

// functionBody reads a body. A constructor's gains an assignment for each parameter property.
func (p *parser) functionBody(properties []string) {
	p.openScope() // its variables are hidden from the parameters' defaults
	p.varScope = p.scope
	p.open("{")
	p.directives()
	start := p.previous.End
	p.blockStart = start
	afterSuper := -1
	for p.until("}") {
		callsSuper := afterSuper < 0 && p.is("super")
		p.statement()
		if callsSuper {
			afterSuper = p.previous.End
		}
	}
	for _, name := range properties {
		p.out.Edits.Separate(max(start, afterSuper), ";this."+name+"="+name+";")
	}
	p.disposeAround(p.from(start))
	p.close("}")
}

// directives reads the strings that start a body, such as "use strict", and returns the last.
func (p *parser) directives() (last Span) {
	for p.tok.kind == stringToken && p.endsDirective(p.peek()) {
		last = p.tok.span()
		p.next()
		p.semicolon()
	}
	return last
}

func (p *parser) endsDirective(t token) bool {
	switch t.text {
	case "", ";", "}":
		return true
	case "{", "!", "~", "++", "--":
		return t.newline
	}
	return t.newline && t.kind != punctuatorToken && p.startsExpression(t)
}

// arrowFunction reads one, if one comes next.
func (p *parser) arrowFunction(where place) bool {
	first, async := p.tok, false
	if p.is("async") {
		following := p.peek()
		async = !following.newline && (following.isIdentifier() || following.text == "(" || following.text == "<")
		if async {
			first = following
		}
	}
	var outer context
	switch {
	case first.kind == nameToken:
		if !p.arrowFollows(first) {
			return false
		}
		if async {
			p.next()
		}
		if p.QuickJS && p.is("async") {
			p.out.Edits.Replace(p.tok.span(), `\u0061sync`) // or QuickJS takes it for the start of an async function
		}
		outer = p.openFunction(async, false)
		p.bindName(parameter)
		p.expect("=>")
	case first.text == "(" || first.text == "<" && p.TypeScript:
		whole := false
		isArrow := p.attempt(asArrow, func() bool {
			p.take("async")
			outer = p.openFunction(async, false)
			typed := p.arrowSignature()
			if !p.take("=>") {
				return false
			}
			if !typed || where&beforeColon == 0 {
				return true
			}
			// In a ? (b) : c => d, the colon starts a type only if another follows the function.
			whole = true
			p.arrowBody(where, outer)
			return p.is(":")
		})
		if !isArrow || whole {
			return isArrow
		}
	default:
		return false
	}
	p.arrowBody(where, outer)
	return true
}

func (p *parser) arrowFollows(t token) bool {
	next, _ := skipSpace(p.text, t.end())
	return strings.HasPrefix(p.text[next:], "=>")
}

// arrowSignature reports whether there is a return type. No line may end before the arrow, or after async or return,
// so the parentheses move out around types that have line ends.
func (p *parser) arrowSignature() (typed bool) {
	start := p.tok.start
	p.eraseTypeParameters()
	if p.spansLines(Span{start, p.tok.start}) {
		p.out.Edits.Before(start, "(")
		p.out.Edits.Blank(p.tok.span(), "")
	}
	p.parameters()
	parenthesis := p.previous
	typed = p.eraseAnnotation()
	if typed && p.spansLines(p.from(parenthesis.End)) {
		p.out.Edits.Blank(parenthesis, "")
		p.out.Edits.After(p.previous.End, ")")
	}
	return typed
}

func (p *parser) spansLines(span Span) bool {
	return lineSize(p.text[span.Start:span.End]) < span.End-span.Start
}

func (p *parser) arrowBody(where place, outer context) {
	if p.is("{") {
		p.functionBody(nil)
	} else {
		p.assignment(where)
	}
	p.context = outer
}
