package syntax

import "strings"

// TypeScript's additions to statements and expressions. Types are blanked out, and enums and parameter properties are
// written out where they stand.

// atTypeScriptDeclaration returns the method that reads the declaration that comes next, or nil.
func (p *parser) atTypeScriptDeclaration() func(*parser) Statement {
	if !p.TypeScript {
		return nil
	}
	switch p.tok.text {
	case "enum", "const", "type", "interface", "abstract", "declare", "namespace", "module":
	default:
		return nil
	}
	following := p.peek()
	if p.is("enum") || p.is("const") && following.text == "enum" {
		return (*parser).enumDeclaration
	}
	if following.newline || following.kind != nameToken {
		return nil
	}
	named := following.isIdentifier() && following.text != "as" && following.text != "satisfies"
	switch {
	case p.is("type") && named:
		return (*parser).typeAlias
	case p.is("interface") && named:
		return (*parser).interfaceDeclaration
	case p.is("abstract") && following.text == "class":
		return func(p *parser) Statement { return p.classDeclaration(p.tok.start, false) }
	case p.is("declare") && p.startsExpression(following) && following.text != "as":
		return (*parser).ambientDeclaration
	case (p.is("namespace") || p.is("module")) && named:
		return (*parser).namespace
	}
	return nil
}

func (p *parser) typeAlias() Statement {
	start := p.mark()
	p.next()
	p.next()
	p.eraseTypeParameters()
	p.expect("=")
	p.typeExpression()
	p.semicolon()
	p.erase(&start, ";")
	return Statement{Kind: noStatement}
}

func (p *parser) interfaceDeclaration() Statement {
	start := p.mark()
	p.next()
	p.next()
	p.eraseTypeParameters()
	if p.take("extends") {
		p.typeList()
	}
	p.objectType()
	p.erase(&start, ";")
	return Statement{Kind: noStatement}
}

// NoNamespaces is the message of the error for a namespace.
const NoNamespaces = "A TypeScript namespace is not supported: use an object, or declare its members at the top level"

func (p *parser) namespace() Statement {
	p.refuse(p.tok, NoNamespaces)
	return Statement{}
}

// ambientDeclaration reads what follows `declare`, of which nothing is left.
func (p *parser) ambientDeclaration() Statement {
	start := p.mark()
	p.next()
	p.ambient = true
	p.openFunction(false, false) // so that a session keeps none of it
	if p.is("namespace") || p.is("module") || p.is("global") {
		for p.tok.kind != endToken && !p.is("{") && !p.is(";") {
			p.next()
		}
		p.skipBraces()
	} else if _, found := p.declaration(); !found {
		p.unexpected()
	}
	p.context, p.ambient = start.context, start.ambient
	p.erase(&start, ";")
	return Statement{Kind: noStatement}
}

// skipBraces passes a block of declarations, which has no regular expression to hide a brace.
func (p *parser) skipBraces() {
	if p.take(";") {
		return
	}
	p.open("{")
	for p.until("}") {
		switch {
		case p.is("{"):
			p.skipBraces()
		case p.is("`"):
			p.template(p.typeExpression)
		default:
			p.next()
		}
	}
	p.close("}")
}

// enumDeclaration writes an enum as a function that fills an object. Each member is a constant there, for later ones
// to use: see enum in guest/js/core/link.js.
func (p *parser) enumDeclaration() Statement {
	const object, add = Link + "_enum", Link + "_member"
	start := p.tok.start
	p.take("const")
	p.next()
	name := p.tok
	head, earlier := p.declareEnum(name)
	p.localName()
	p.out.Edits.Replace(Span{start, p.tok.start}, ";"+head+"(("+object+","+add+")=>")

	outer := p.openFunction(false, false)
	p.open("{")
	p.out.Edits.After(p.previous.End, "var "+name.text+"="+object+";")
	for p.until("}") {
		p.enumMember(add)
		if !p.is(",") {
			break
		}
		p.eraseToken("")
	}
	p.out.Edits.Before(p.tok.start, "return "+object)
	p.close("}")
	p.out.Edits.After(p.previous.End, ")(..."+Link+".enum("+earlier+"));")
	p.context = outer
	return Statement{Kind: otherDeclaration}
}

// declareEnum returns the start of an enum's declaration, or else the name of an earlier one that it adds to.
func (p *parser) declareEnum(name token) (head, earlier string) {
	key := scopedName{p.blockStart, name.value()}
	if first, found := p.enums[key]; found && first < name.start {
		return "", name.text
	}
	if p.enums == nil {
		p.enums = map[scopedName]int{}
	}
	p.enums[key] = name.start
	p.declare(name, Let)
	if p.keeps(Let) {
		return keepCall(Let, name.value()) + "," + name.text + "=", ""
	}
	return "let " + name.text + "=", ""
}

func (p *parser) enumMember(add string) {
	key := p.tok
	call := add + "(" + Quote(p.exportedName())
	if key.isIdentifier() && !isReservedWhenStrict(key.text) {
		p.declare(key, Var)
		call = "var " + key.text + "=" + call
	}
	p.out.Edits.Replace(key.span(), call)
	if p.is("=") {
		p.eraseToken(",")
		p.assignment(anywhere)
	}
	p.out.Edits.After(p.previous.End, ");")
}

func isReservedWhenStrict(word string) bool {
	switch word {
	case "arguments", "await", "eval", "implements", "interface", "let", "package", "private", "protected", "public", "static", "yield":
		return true
	}
	return false
}

// atOverload reports whether the signature read since a mark is one without a body. If it has no types and nothing
// follows that could be its implementation, it is JavaScript that was cut short.
func (p *parser) atOverload(start *mark) bool {
	if !p.TypeScript || p.is("{") {
		return false
	}
	following := p.tok
	if p.is(";") {
		following = p.peek()
	}
	return p.ambient || len(p.out.Edits) > start.edits || following.kind != endToken && following.text != "}"
}

// eraseAnnotation blanks out `: Type`, if that comes next.
func (p *parser) eraseAnnotation() bool {
	if !p.TypeScript || !p.is(":") {
		return false
	}
	p.eraseTypeAfterToken()
	return true
}

func (p *parser) eraseTypeAfterToken() {
	start := p.mark()
	p.next()
	p.typeExpression()
	p.erase(&start, "")
}

func (p *parser) eraseTypeParameters() {
	if p.TypeScript && p.is("<") {
		start := p.mark()
		p.typeParameters()
		p.erase(&start, "")
	}
}

// eraseThisParameter leaves the parser at the comma after it, which it blanks out too.
func (p *parser) eraseThisParameter() {
	p.eraseToken("")
	p.eraseAnnotation()
	if p.is(",") {
		p.out.Edits.Blank(p.tok.span(), "")
	}
}

// eraseParameterModifiers reports whether there were any, which makes the parameter a property.
func (p *parser) eraseParameterModifiers() (found bool) {
	for p.TypeScript {
		switch p.tok.text {
		case "public", "private", "protected", "readonly", "override":
			if p.peek().kind != nameToken {
				return found
			}
			found = true
			p.eraseToken("")
		default:
			return found
		}
	}
	return false
}

// angleCast reads <Type>value. The parentheses keep an object from becoming an arrow function's body.
func (p *parser) angleCast() {
	p.descend()
	start := p.mark()
	p.typeArguments()
	p.erase(&start, "(")
	p.unary()
	p.out.Edits.After(p.previous.End, ")")
	p.depth--
}

// callTypeArguments blanks out the types in f<T>(x), and reports whether there were any. In JavaScript the same text is
// two comparisons, and is only noted.
func (p *parser) callTypeArguments() bool {
	if !p.is("<") && !p.is("<<") {
		return false
	}
	if !p.TypeScript {
		p.noteAmbiguity()
		return false
	}
	return p.attempt(asTypeArguments, func() bool {
		start := p.mark()
		p.typeArguments()
		p.erase(&start, "")
		return p.mayFollowTypeArguments()
	})
}

func (p *parser) mayFollowTypeArguments() bool {
	switch p.tok.text {
	case "(", "`":
		return true
	case "+", "-", "<", ">", "=", "==", "===":
		return false
	}
	return p.tok.newline || !p.startsExpression(p.tok)
}

// noteAmbiguity looks for types that are written as a call's are, with no space before "<" or after ">".
func (p *parser) noteAmbiguity() {
	if p.previous.End != p.tok.start || isDigit(p.text[p.previous.Start]) {
		return
	}
	var found *Ambiguity
	start, names := p.tok.start, len(p.typeNames)
	p.TypeScript = true
	p.attempt(asTypeArguments, func() bool {
		count := p.typeArguments()
		if p.previous.End == p.tok.start && (p.is("(") || p.is("`")) {
			found = &Ambiguity{p.from(start), append([]string(nil), p.typeNames[names:]...), count > 1}
		}
		return false
	})
	p.TypeScript = false
	if found != nil && !strings.HasPrefix(p.text[start:], "<<") {
		p.out.Ambiguities = append(p.out.Ambiguities, *found)
	}
}
