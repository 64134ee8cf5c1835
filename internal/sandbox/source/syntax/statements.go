package syntax

func (p *parser) topLevel() {
	if last := p.directives(); last.End > 0 {
		p.record(Statement{Kind: ExpressionStatement, Span: last})
		p.out.Acts = false
	}
	p.out.BodyStart = p.previous.End
	for p.tok.kind != endToken {
		p.record(p.topStatement())
	}
	p.out.End = p.previous.End
	p.out.Disposal = p.disposal.wrapper()
}

// record keeps what a program's ending depends on.
func (p *parser) record(s Statement) {
	p.out.Statements++
	switch s.Kind {
	case noStatement:
	case FunctionDeclaration, FunctionVariable:
		p.out.Tail = append(p.out.Tail, s)
	default:
		p.out.Acts = p.out.Acts || s.Kind != otherDeclaration
		p.out.Tail = append(p.out.Tail[:0], s)
	}
}

func (p *parser) topStatement() Statement {
	start := p.tok.start
	switch {
	case p.is("export"):
		return p.exportStatement()
	case p.is("@"):
		return p.decoratedStatement()
	case p.is("import") && p.peek().text != "(" && p.peek().text != ".":
		return p.importStatement()
	case p.Program && p.atAnonymousFunction():
		return p.expressionStatement()
	case p.Program && p.is("{") && p.bareObject():
		return Statement{Kind: ExpressionStatement, Span: p.from(start)}
	}
	return p.statement()
}

func (p *parser) atAnonymousFunction() bool {
	if !p.atFunction() {
		return false
	}
	following := p.peek()
	if p.is("async") {
		following = p.after(following)
	}
	return following.text == "("
}

// bareObject reads { total, count } at the end of a program as the object that was meant, and not as a block.
func (p *parser) bareObject() bool {
	key := p.peek()
	following := p.after(key).text
	if key.text != "..." && key.text != "[" && following != ":" && following != "," && following != "}" || key.text == "}" {
		return false
	}
	return p.attempt(asObject, func() bool {
		defaults := p.coverDefaults
		p.primary()
		rest := p.tok
		for rest.text == ";" {
			rest = p.after(rest)
		}
		return rest.kind == endToken && p.coverDefaults == defaults
	})
}

func (p *parser) statement() Statement {
	p.descend()
	start := p.tok.start
	outer := p.labels
	p.readLabels()
	labelled := p.tok.start > start
	result, isDeclaration := p.declaration()
	if !isDeclaration {
		result = p.action(start)
	}
	p.depth--
	p.labels = outer
	if labelled {
		return Statement{}
	}
	return result
}

// body reads the statement that an if or a loop governs.
func (p *parser) body() {
	outer := p.openScope()
	_, declares := p.atVariables()
	switch {
	case p.is("let") && p.peek().newline: // no declaration can stand here, so it is a name
		p.expressionStatement()
	case declares && !p.is("var"): // once edited, it might no longer look wrong to the engine
		p.refuse(p.tok, "A declaration here needs braces around it")
	default:
		p.statement()
	}
	p.scope = outer
}

// declaration reads one, if one comes next.
func (p *parser) declaration() (result Statement, found bool) {
	if read := p.atTypeScriptDeclaration(); read != nil {
		return read(p), true
	}
	if binding, found := p.atVariables(); found {
		return p.variableStatement(binding), true
	}
	switch {
	case p.atFunction():
		return p.functionDeclaration(false), true
	case p.is("class") || p.is("@"):
		return p.classDeclaration(p.tok.start, false), true
	}
	return Statement{}, false
}

// action reads a statement that is no declaration. Its labels begin at start.
func (p *parser) action(start int) Statement {
	switch p.tok.text {
	case ";":
		p.next()
		return Statement{Kind: noStatement}
	case "{":
		p.block()
	case "if":
		p.ifStatement()
	case "for":
		p.forStatement(start)
	case "while", "with":
		p.next()
		p.condition()
		p.body()
	case "do":
		p.next()
		p.body()
		p.expect("while")
		p.condition()
		p.take(";")
	case "switch":
		p.switchStatement()
	case "try":
		p.tryStatement()
	case "return", "throw":
		p.Returns = p.Returns || p.is("return") && !p.inFunction
		p.next()
		if !p.is(";") && !p.atImpliedSemicolon() {
			p.expression(anywhere)
		}
		p.semicolon()
	case "break", "continue", "debugger":
		p.next()
		if p.tok.isIdentifier() && !p.tok.newline {
			p.jumpTarget()
		}
		p.semicolon()
	default:
		return p.expressionStatement()
	}
	return Statement{}
}

func (p *parser) expressionStatement() Statement {
	start, targets := p.tok.start, len(p.targets)
	value := p.expression(anywhere)
	p.targets = p.targets[:targets]
	result := Statement{Kind: ExpressionStatement, Span: p.from(start), Literal: value == functionShape}
	p.semicolon()
	return result
}

func (p *parser) block() {
	outer := p.context
	p.openScope()
	p.disposal = noDisposal
	p.open("{")
	start := p.previous.End
	p.blockStart = start
	for p.until("}") {
		p.statement()
	}
	p.disposeAround(p.from(start))
	p.close("}")
	p.context = outer
}

func (p *parser) condition() {
	p.open("(")
	p.expression(anywhere)
	p.close(")")
}

func (p *parser) ifStatement() {
	for links := 1; p.take("if"); links++ {
		p.checkLinks(links)
		p.condition()
		p.body()
		if !p.take("else") {
			return
		}
	}
	p.body()
}

func (p *parser) forStatement(start int) {
	outer := p.context
	p.openScope()
	p.disposal = noDisposal
	p.next()
	if p.take("await") {
		p.Awaits = p.Awaits || !p.inFunction
	}
	p.open("(")
	resource := p.forStart()
	iterates := p.take("of") || p.take("in")
	if iterates {
		p.expression(anywhere)
	} else {
		p.expect(";")
		p.optionalExpression(";")
		p.expect(";")
		p.optionalExpression(")")
	}
	p.close(")")
	bodyStart := p.previous.End
	p.body()
	if iterates {
		p.disposeEachTurn(p.from(bodyStart), resource)
	} else if p.disposal != noDisposal {
		p.disposeAround(p.from(start))
		p.out.Edits.Wrap(p.from(start), "{", "}")
	}
	p.context = outer
}

// forStart reads the first part of a loop's head, and returns the name that it declares, if it declares one.
func (p *parser) forStart() (name string) {
	if binding, found := p.atVariables(); found && !p.atUsingOf() {
		return p.variables(binding, beforeIn).Name
	}
	if p.is(";") {
		return ""
	}
	first := len(p.targets)
	target := p.expression(beforeIn)
	if p.is("of") || p.is("in") {
		p.assignTo(target, first)
	}
	return ""
}

func (p *parser) optionalExpression(closer string) {
	if !p.is(closer) {
		p.expression(anywhere)
	}
}

func (p *parser) switchStatement() {
	p.next()
	p.condition()
	outer := p.context
	p.openScope()
	p.open("{")
	for p.until("}") {
		switch {
		case p.take("case"):
			p.expression(beforeColon)
			p.expect(":")
		case p.take("default"):
			p.expect(":")
		default:
			if binding, _ := p.atVariables(); binding == Using {
				p.refuse(p.tok, "A using declaration in a case needs braces around it")
			}
			p.statement()
		}
	}
	p.close("}")
	p.context = outer
}

func (p *parser) tryStatement() {
	p.next()
	p.block()
	if p.take("catch") {
		outer := p.openScope()
		if p.is("(") {
			p.open("(")
			p.pattern(parameter)
			p.eraseAnnotation()
			p.close(")")
		}
		p.block()
		p.scope = outer
	}
	if p.take("finally") {
		p.block()
	}
}
