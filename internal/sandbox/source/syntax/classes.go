package syntax

import "strings"

func (p *parser) classExpression() {
	outer := p.openScope()
	p.class()
	p.scope = outer
}

// classDeclaration reads one that began at start. Only a default export may lack a name.
func (p *parser) classDeclaration(start int, isDefault bool) Statement {
	name := p.class()
	switch {
	case name == "" && !isDefault:
		p.fail(failure{at: token{start: start}, message: "A class declaration needs a name"})
	case name == "":
		p.nameDefault(p.from(start))
		name = DefaultName
	case p.Session && p.scope == topScope:
		p.out.Edits.Wrap(p.from(start), ";"+keepCall(Let, name)+","+name+"=", ";")
	}
	return Statement{Kind: otherDeclaration, Name: name}
}

// class reads a class, declares it in the present scope, and returns its name if it has one.
func (p *parser) class() (name string) {
	p.descend()
	p.decorators()
	if p.TypeScript && p.is("abstract") {
		p.eraseToken("")
	}
	p.expect("class")
	if p.tok.isIdentifier() && !p.is("implements") {
		name = p.tok.value()
		p.bindName(Class)
	}
	p.eraseTypeParameters()
	if p.take("extends") {
		p.suffixes(p.primary(), true)
		if p.TypeScript && p.is("<") {
			start := p.mark()
			p.typeArguments()
			p.erase(&start, "")
		}
	}
	if p.TypeScript && p.is("implements") {
		start := p.mark()
		p.next()
		p.typeList()
		p.erase(&start, "")
	}
	p.open("{")
	bodyStart := p.previous.End
	for p.until("}") {
		if !p.take(";") {
			p.classMember(bodyStart)
		}
	}
	p.close("}")
	p.depth--
	return name
}

func (p *parser) decorators() {
	for p.take("@") {
		p.Decorated = true
		if p.is("(") {
			p.primary()
		} else {
			p.variable(Reference{})
		}
		for p.take(".") {
			p.memberName()
		}
		p.callTypeArguments()
		if p.is("(") {
			p.arguments()
		}
	}
}

func (p *parser) classMember(bodyStart int) {
	start := p.mark()
	p.decorators()
	if p.is("static") && p.peek().text == "{" {
		p.next()
		outer := p.openFunction(false, false)
		p.functionBody(nil)
		p.context = outer
		return
	}
	isType := p.memberModifiers(start.tok.start)
	if p.TypeScript && p.atIndexSignature(":") {
		p.typeMember()
		p.erase(&start, ";")
		return
	}
	prefix := p.tok
	async, generator := p.methodPrefix()
	if p.QuickJS && p.tok.newline && p.previous == prefix.span() && !generator {
		// QuickJS takes get or set before a line break for a field, so the word moves down to the key.
		p.out.Edits.Blank(prefix.span(), "")
		p.out.Edits.Before(p.tok.start, prefix.text+" ")
	}
	if p.QuickJS && p.is("async") && p.peek().text != "(" {
		// QuickJS takes a field of this name for the start of a method, unless the name is quoted.
		p.out.Edits.Wrap(p.tok.span(), `"`, `"`)
	}
	p.propertyKey()
	if p.TypeScript && (p.is("?") || p.is("!") && !p.tok.newline) {
		p.eraseToken("")
	}
	outer := p.openFunction(async, generator)
	if p.is("(") || p.is("<") && p.TypeScript {
		properties := p.signature()
		if p.atOverload(&start) { // or an abstract method
			isType = true
			p.semicolon()
		} else {
			p.functionBody(properties)
		}
		if len(properties) > 0 {
			p.out.Edits.After(bodyStart, `"`+strings.Join(properties, `";"`)+`";`) // quoted, since one may be async
		}
	} else {
		p.eraseAnnotation()
		p.initializer(anywhere)
		p.semicolon()
	}
	p.context = outer
	if isType {
		p.erase(&start, ";")
	}
}

// memberModifiers reads the words before a member, and reports whether they make it a mere type.
func (p *parser) memberModifiers(memberStart int) (isType bool) {
	for {
		switch p.tok.text {
		case "static":
			if !p.modifies(true) {
				return isType
			}
			p.next()
		case "accessor":
			if !p.modifies(false) {
				return isType
			}
			p.Decorated = true
			p.next()
		case "public", "private", "protected", "readonly", "override", "declare", "abstract":
			if !p.TypeScript || !p.modifies(false) {
				return isType
			}
			isType = isType || p.is("declare") || p.is("abstract")
			if p.tok.start == memberStart {
				p.eraseToken(";") // or a field before it could run on into a computed key
			} else {
				p.eraseToken("")
			}
		default:
			return isType
		}
	}
}

// modifies reports whether the present word stands before a member, and is not the member's own name.
func (p *parser) modifies(acrossLines bool) bool {
	following := p.peek()
	return (startsKey(following) || following.text == "*") && (acrossLines || !following.newline)
}
