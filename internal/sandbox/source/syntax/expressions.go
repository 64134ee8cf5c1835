package syntax

import "strings"

// A shape is all that is remembered of an expression.
type shape uint8

const (
	otherShape    shape = iota
	nameShape           // a variable
	literalShape        // an array or an object, which may turn out to be a pattern
	functionShape       // a function or an arrow function
	importShape         // import() or import.meta, which their replacements would let be assigned to
)

// A place says what ends an expression early.
type place uint8

const (
	anywhere    place = 0
	beforeIn    place = 1 // in the head of a for loop
	beforeColon place = 2 // after ? or case, where a colon need not start an arrow function's type
)

func (p *parser) expression(where place) shape {
	result := p.assignment(where)
	for p.take(",") {
		p.assignment(where)
		result = otherShape
	}
	return result
}

// assignment reads an expression that has no comma. What nests to the right, as a = b = c does, is read in a loop.
func (p *parser) assignment(where place) shape {
	p.descend()
	first := len(p.targets)
	result, more := p.assignmentPart(where)
	for links := 1; more; links++ {
		p.checkLinks(links)
		_, more = p.assignmentPart(where)
	}
	if result != nameShape && result != literalShape {
		p.targets = p.targets[:first]
	}
	p.depth--
	return result
}

// assignmentPart reads up to the end of an expression, or else up to another that ends it, and then reports more.
func (p *parser) assignmentPart(where place) (result shape, more bool) {
	if p.generator && p.take("yield") {
		return otherShape, !p.tok.newline && (p.take("*") || p.startsExpression(p.tok))
	}
	if p.arrowFunction(where) {
		return functionShape, false
	}
	first := len(p.targets)
	result = p.binary(where)
	switch {
	case p.take("?"):
		p.assignment(beforeColon)
		p.expect(":")
		return otherShape, true
	case p.atAssignmentOperator():
		p.assignTo(result, first)
		p.next()
		return otherShape, true
	}
	return result, false
}

func (p *parser) startsExpression(t token) bool {
	if t.kind != punctuatorToken {
		return t.kind != endToken && t.text != "in" && t.text != "instanceof"
	}
	switch t.text {
	case "(", "[", "{", "`", "/", "/=", "+", "-", "++", "--", "!", "~", "<", "@":
		return true
	}
	return false
}

func (p *parser) atAssignmentOperator() bool {
	switch p.tok.text {
	case "=", "+=", "-=", "*=", "/=", "%=", "**=", "<<=", ">>=", ">>>=", "&=", "|=", "^=", "&&=", "||=", "??=":
		return true
	}
	return false
}

// binary reads operands and the operators between them, whose precedence makes no difference here.
func (p *parser) binary(where place) shape {
	result := p.unary()
	for {
		if p.is(">") {
			p.widenGreaterThan()
		}
		switch p.tok.text {
		case "in":
			if where&beforeIn != 0 {
				return result
			}
		case "+", "-", "*", "/", "%", "**", "<", "<=", ">", ">=", "<<", ">>", ">>>", "==", "!=", "===", "!==",
			"&", "|", "^", "&&", "||", "??", "instanceof":
		case "as", "satisfies":
			if !p.TypeScript || p.tok.newline {
				return result
			}
			p.eraseTypeAfterToken()
			continue
		default:
			return result
		}
		p.next()
		p.unary()
		result = otherShape
	}
}

// widenGreaterThan makes the token the whole operator that starts with its ">".
func (p *parser) widenGreaterThan() {
	for _, operator := range [...]string{">>>=", ">>>", ">>=", ">>", ">="} {
		if strings.HasPrefix(p.text[p.tok.start:], operator) {
			p.tok.text = operator
			return
		}
	}
}

func (p *parser) unary() shape {
	prefixed, updates := false, false
	for p.atPrefixOperator() {
		prefixed, updates = true, p.is("++") || p.is("--")
		p.Awaits = p.Awaits || p.is("await") && !p.inFunction
		p.next()
	}
	if p.TypeScript && p.is("<") {
		p.angleCast()
		return otherShape
	}
	first := len(p.targets)
	result := p.suffixes(p.primary(), true)
	postfixed := !p.tok.newline && (p.is("++") || p.is("--"))
	if updates || postfixed {
		p.assignTo(result, first)
	}
	if postfixed {
		p.next()
	}
	if prefixed || postfixed {
		return otherShape
	}
	return result
}

func (p *parser) atPrefixOperator() bool {
	switch p.tok.text {
	case "!", "~", "+", "-", "++", "--", "typeof", "void", "delete":
		return true
	case "await":
		return p.async
	}
	return false
}

// suffixes reads the members, templates and perhaps calls that follow an expression.
func (p *parser) suffixes(result shape, calls bool) shape {
	for {
		switch p.tok.text {
		case ".":
			p.next()
			p.memberName()
		case "?.":
			p.next()
			if p.tok.kind != punctuatorToken {
				p.memberName()
			}
		case "[":
			p.open("[")
			p.expression(anywhere)
			p.close("]")
		case "(":
			if !calls {
				return result
			}
			p.arguments()
		case "`":
			p.template(func() { p.expression(anywhere) })
		case "!":
			if !p.TypeScript || p.tok.newline {
				return result
			}
			p.eraseToken("")
			continue
		case "<", "<<":
			if !p.callTypeArguments() {
				return result
			}
		default:
			return result
		}
		result = otherShape
	}
}

func (p *parser) memberName() {
	if p.tok.kind != nameToken && p.tok.kind != privateToken {
		p.unexpected()
	}
	p.next()
}

func (p *parser) arguments() {
	isEval := p.text[p.previous.Start:p.previous.End] == "eval" && !strings.HasSuffix(p.text[:p.previous.Start], ".")
	start := p.tok.end()
	p.list("(", ")", func() {
		p.take("...")
		p.assignment(anywhere)
	})
	if isEval && p.previous.Start > start {
		p.out.Evals = append(p.out.Evals, Span{start, p.previous.Start})
	}
}

// template reads from a backtick to the one that matches it.
func (p *parser) template(substitution func()) {
	opening, outer := p.tok, p.inTemplate
	for {
		size := templateSize(p.text[p.tok.end():])
		if size == 0 {
			p.fail(failure{at: opening, message: "Unterminated template"})
			return
		}
		end := p.tok.end() + size
		p.skipTo(end)
		if p.text[end-1] == '`' {
			return
		}
		p.enterBrackets()
		p.inTemplate = true
		substitution()
		if !p.is("}") {
			p.fail(failure{at: p.tok, missing: "}"})
			return
		}
		p.inTemplate = outer
		p.brackets--
	}
}

func (p *parser) primary() shape {
	switch p.tok.kind {
	case numberToken, stringToken, privateToken:
		p.next()
		return otherShape
	case nameToken:
		return p.word()
	}
	switch p.tok.text {
	case "(":
		p.open("(")
		result := p.expression(anywhere)
		p.close(")")
		return result
	case "[":
		p.arrayLiteral()
		return literalShape
	case "{":
		p.list("{", "}", p.property)
		return literalShape
	case "`":
		p.template(func() { p.expression(anywhere) })
	case "/", "/=":
		p.regExp()
	case "@":
		p.classExpression()
	default:
		p.unexpected()
	}
	return otherShape
}

// word reads an expression that starts with a name or a keyword.
func (p *parser) word() shape {
	switch p.tok.text {
	case "this", "super", "null", "true", "false":
		p.next()
		return otherShape
	case "class":
		p.classExpression()
		return otherShape
	case "new":
		p.newExpression()
		return otherShape
	case "import":
		p.importExpression()
		return importShape
	}
	if p.atFunction() {
		p.functionExpression()
		return functionShape
	}
	p.variable(Reference{})
	return nameShape
}

func (p *parser) variable(use Reference) {
	if !p.tok.isIdentifier() {
		p.unexpected()
		return
	}
	p.refer(p.tok, use)
	p.next()
}

func (p *parser) regExp() {
	size := regExpSize(p.text[p.tok.start:])
	if size == 0 {
		p.fail(failure{at: p.tok, message: "Unterminated regular expression"})
		return
	}
	p.skipTo(p.tok.start + size)
}

func (p *parser) newExpression() {
	p.next()
	if p.take(".") {
		p.expect("target")
		return
	}
	p.descend()
	switch {
	case p.is("import") && p.peek().text == "(":
		p.unexpected()
	case p.tok.isIdentifier() && !p.atFunction():
		p.variable(Reference{Constructed: true})
	default:
		p.primary()
	}
	p.suffixes(otherShape, false)
	if p.is("(") {
		p.arguments()
	}
	p.depth--
}

func (p *parser) arrayLiteral() {
	p.list("[", "]", func() {
		if !p.is(",") {
			p.take("...")
			p.assignment(anywhere)
		}
	})
}

// property reads a member of an object literal, or of what may turn out to be a pattern.
func (p *parser) property() {
	if p.take("...") {
		p.assignment(anywhere)
		return
	}
	async, generator := p.methodPrefix()
	key := p.tok
	p.propertyKey()
	switch {
	case p.is("(") || p.is("<") && p.TypeScript:
		outer := p.openFunction(async, generator)
		p.signature()
		p.functionBody(nil)
		p.context = outer
	case p.take(":"):
		p.assignment(anywhere)
	case key.isIdentifier():
		p.refer(key, Reference{Shorthand: true})
		if p.take("=") {
			p.coverDefaults++
			first := len(p.targets)
			p.assignment(anywhere)
			p.targets = p.targets[:first]
		}
	default:
		p.expect(":")
	}
}

// methodPrefix reads async, *, get or set, where it is not itself the key.
func (p *parser) methodPrefix() (async, generator bool) {
	switch p.tok.text {
	case "get", "set":
		if startsKey(p.peek()) {
			p.next()
			return false, false
		}
	case "async":
		following := p.peek()
		async = !following.newline && (startsKey(following) || following.text == "*")
		if async {
			p.next()
		}
	}
	return async, p.take("*")
}

func startsKey(t token) bool {
	return t.kind == nameToken || t.kind == stringToken || t.kind == numberToken || t.kind == privateToken || t.text == "["
}

func (p *parser) propertyKey() {
	switch {
	case p.is("["):
		first := len(p.targets)
		p.open("[")
		p.assignment(anywhere)
		p.close("]")
		p.targets = p.targets[:first]
	case startsKey(p.tok):
		p.next()
	default:
		p.unexpected()
	}
}
