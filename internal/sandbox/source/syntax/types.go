package syntax

// The grammar of types. Its callers erase all that it reads. It is strict, because whether text reads as a type is
// what tells f<T>(x) from a < b.

func (p *parser) typeExpression() { p.typeWith(true) }

func (p *parser) typeList() {
	p.typeExpression()
	for p.take(",") {
		p.typeExpression()
	}
}

// typeWith reads a type, which after `extends` may not be a conditional one.
func (p *parser) typeWith(conditional bool) {
	p.descend()
	p.unionType(conditional)
	for conditional && !p.tok.newline && p.take("extends") {
		p.typeWith(false)
		p.expect("?")
		p.typeExpression()
		p.expect(":")
		p.unionType(true)
	}
	p.depth--
}

func (p *parser) unionType(conditional bool) {
	_ = p.take("|") || p.take("&")
	p.operandType(conditional)
	for p.take("|") || p.take("&") {
		p.operandType(conditional)
	}
}

func (p *parser) operandType(conditional bool) {
	for p.atTypeOperator() {
		p.next()
	}
	if p.functionTypeHead() {
		p.typeExpression()
		return
	}
	p.primaryType(conditional)
	for !p.tok.newline && p.is("[") {
		p.open("[")
		if !p.is("]") {
			p.typeExpression()
		}
		p.close("]")
	}
}

func (p *parser) atTypeOperator() bool {
	switch p.tok.text {
	case "keyof", "readonly", "unique":
		following := p.peek()
		switch following.text {
		case "(", "[", "{", "`", "-":
			return true
		}
		return following.kind == nameToken || following.kind == stringToken || following.kind == numberToken
	case "asserts", "abstract":
		following := p.peek()
		return following.kind == nameToken && !following.newline && following.text != "is"
	}
	return false
}

// functionTypeHead reads up to the type that a function type returns, if a function type comes next.
func (p *parser) functionTypeHead() bool {
	if !p.is("(") && !p.is("<") && !p.is("new") {
		return false
	}
	return p.attempt(asFunctionType, func() bool {
		p.take("new")
		p.eraseTypeParameters()
		p.parameters()
		return p.take("=>")
	})
}

func (p *parser) primaryType(conditional bool) {
	switch {
	case p.tok.kind == stringToken || p.tok.kind == numberToken:
		p.next()
	case p.is("-") && p.peek().kind == numberToken:
		p.next()
		p.next()
	case p.is("("):
		p.open("(")
		p.typeExpression()
		p.close(")")
	case p.is("{"):
		p.objectType()
	case p.is("["):
		p.list("[", "]", p.tupleMember)
	case p.is("`"):
		p.template(p.typeExpression)
	case p.is("infer") && p.peek().isIdentifier():
		p.inferType(conditional)
	default:
		p.namedType()
	}
}

func (p *parser) inferType(conditional bool) {
	p.next()
	p.next()
	if p.is("extends") {
		p.attempt(asConstraint, func() bool {
			p.next()
			p.typeWith(false)
			return !conditional || !p.is("?")
		})
	}
}

func (p *parser) namedType() {
	p.take("typeof")
	name := p.tok
	switch name.text {
	case "import":
		p.next()
		p.arguments()
	case "void", "null", "this", "true", "false", "const":
		p.next()
	default:
		p.localName()
	}
	if p.is(".") {
		name.text += "."
	}
	p.typeNames = append(p.typeNames, name.text)
	for p.take(".") {
		p.memberName()
	}
	switch {
	case p.tok.newline:
	case (p.is("<") || p.is("<<")) && !IsTypeKeyword(name.text):
		p.typeArguments()
	case p.take("is"):
		p.typeExpression()
	}
}

// IsTypeKeyword reports whether a name is one of TypeScript's own types, and also a name that a variable could have.
func IsTypeKeyword(name string) bool {
	switch name {
	case "any", "bigint", "boolean", "never", "number", "object", "string", "symbol", "unknown":
		return true
	}
	return false
}

func (p *parser) tupleMember() {
	p.take("...")
	if p.tok.kind == nameToken {
		following := p.peek()
		if following.text == ":" || following.text == "?" && p.after(following).text == ":" { // a label
			p.next()
			p.take("?")
			p.next()
			p.take("...")
		}
	}
	p.typeExpression()
	p.take("?")
}

func (p *parser) objectType() {
	p.open("{")
	for p.until("}") {
		p.typeMember()
	}
	p.close("}")
}

func (p *parser) typeMember() {
	_ = p.take("+") || p.take("-")
	if (p.is("readonly") || p.is("get") || p.is("set")) && startsKey(p.peek()) {
		p.next()
	}
	switch {
	case p.is("(") || p.is("<"):
	case p.atIndexSignature(":") || p.atIndexSignature("in"):
		p.open("[")
		p.next()
		p.next()
		p.typeExpression()
		if p.take("as") {
			p.typeExpression()
		}
		p.close("]")
		_ = p.take("+") || p.take("-")
	default:
		p.propertyKey()
	}
	p.take("?")
	if p.is("(") || p.is("<") {
		p.signature()
	} else {
		p.eraseAnnotation()
	}
	if !p.take(",") {
		p.semicolon()
	}
}

// atIndexSignature reports whether [key: string] or [Key in Keys] comes next, given its third token.
func (p *parser) atIndexSignature(third string) bool {
	if !p.is("[") {
		return false
	}
	name := p.peek()
	return name.isIdentifier() && p.after(name).text == third
}

// typeArguments reads <A, B>, and returns how many there are.
func (p *parser) typeArguments() (count int) {
	place := deadEnd{asTypeArguments, p.tok.start}
	if p.is("<<") { // as in Array<<T>(x: T) => T>
		p.tok.text = "<"
	}
	p.angleList(func() {
		count++
		p.typeExpression()
	})
	if p.failure.failed && p.depth > manyTypeLevels {
		p.noteDeadEnd(place)
	}
	return count
}

// manyTypeLevels is a depth past which failures are remembered. In f(a < b, a < b, …) each "<" seems to hold the rest.
const manyTypeLevels = 32

func (p *parser) typeParameters() {
	p.angleList(func() {
		for (p.is("const") || p.is("in") || p.is("out")) && p.peek().kind == nameToken && p.peek().text != "extends" {
			p.next()
		}
		p.localName()
		if p.take("extends") {
			p.typeExpression()
		}
		if p.take("=") {
			p.typeExpression()
		}
	})
}

func (p *parser) angleList(item func()) {
	p.expect("<")
	item()
	for p.take(",") && !p.is(">") {
		item()
	}
	p.expect(">")
}
