package syntax

// Import and export statements are noted and blanked out, so that what is left can be the body of a function.

// importExpression sends import() and import.meta to the loader.
func (p *parser) importExpression() {
	keyword := p.tok
	p.next()
	if p.take(".") {
		p.expect("meta")
		p.out.Edits.Replace(keyword.span(), Link)
		return
	}
	if !p.is("(") {
		p.refuse(keyword, "An import statement can only stand at the top level. Elsewhere, use await import(name)")
		return
	}
	p.out.Edits.Replace(keyword.span(), Link+".import")
	p.open("(")
	p.assignment(anywhere)
	if p.take(",") && !p.is(")") {
		p.assignment(anywhere)
		p.take(",")
	}
	p.close(")")
}

func (p *parser) importStatement() Statement {
	start := p.mark()
	p.next()
	if p.tok.kind == stringToken {
		return p.specifier(&start, Import{}, true)
	}
	var found Import
	isType := p.takeTypeKeyword()
	more := true
	if p.tok.isIdentifier() {
		if p.TypeScript && p.peek().text == "=" {
			return p.importAlias(&start, isType)
		}
		found.Bindings = append(found.Bindings, [2]string{p.localName(), "default"})
		more = p.take(",")
	}
	switch {
	case !more:
	case p.take("*"):
		p.expect("as")
		found.Bindings = append(found.Bindings, [2]string{p.localName(), "*"})
	case p.tok.kind == nameToken:
		p.expect("from")
	default:
		items, types := p.specifierList(true)
		for _, item := range items {
			found.Bindings = append(found.Bindings, [2]string{item.Name, item.Local})
		}
		isType = isType || types > 0 && len(found.Bindings) == 0
	}
	p.expect("from")
	return p.specifier(&start, found, !isType)
}

// importAlias reads TypeScript's `import name = require("name")`.
func (p *parser) importAlias(start *mark, isType bool) Statement {
	p.cursor = start.cursor
	if !isType {
		if !p.keeps(Const) {
			p.out.Edits.Blank(p.tok.span(), "const")
		}
		return p.variableStatement(Const)
	}
	p.next()
	p.next()
	p.expression(anywhere)
	p.semicolon()
	p.erase(start, ";")
	return Statement{Kind: noStatement}
}

func (p *parser) localName() string {
	name := p.tok
	if !name.isIdentifier() {
		p.unexpected()
	}
	p.next()
	return name.value()
}

// exportedName reads what modules know a binding by, which may be a keyword or a string.
func (p *parser) exportedName() string {
	name := p.tok
	if name.kind != nameToken && name.kind != stringToken {
		p.unexpected()
	}
	p.next()
	return name.value()
}

// takeTypeKeyword reads TypeScript's `type` before a name or a list, but not a binding that is itself called type.
func (p *parser) takeTypeKeyword() bool {
	if !p.TypeScript || !p.is("type") {
		return false
	}
	second := p.peek()
	third := p.after(second)
	isKeyword := second.kind == nameToken || second.kind == stringToken || second.text == "{" || second.text == "*"
	switch second.text {
	case "from":
		isKeyword = third.kind != stringToken
	case "as": // type as, type as as x; but type as x, type as as
		isKeyword = third.kind == punctuatorToken || third.text == "as" && p.after(third).kind != punctuatorToken
	}
	if isKeyword {
		p.next()
	}
	return isKeyword
}

// specifierList reads { a, b as c }. Each item's Local is the name before `as`. Types are only counted.
func (p *parser) specifierList(binds bool) (items []Export, types int) {
	p.list("{", "}", func() {
		isType := p.takeTypeKeyword()
		last := p.tok
		item := Export{Offset: p.tok.start, Local: p.exportedName()}
		item.Name = item.Local
		if p.take("as") {
			last = p.tok
			item.Name = p.exportedName()
		}
		switch {
		case binds && !last.isIdentifier():
			p.fail(failure{at: last})
		case isType:
			types++
		default:
			items = append(items, item)
		}
	})
	return items, types
}

// specifier reads the end of a statement that names a module.
func (p *parser) specifier(start *mark, found Import, wanted bool) Statement {
	if p.tok.kind != stringToken {
		p.unexpected()
	}
	found.Specifier, found.Offset = p.tok.value(), p.tok.start
	p.next()
	if p.is("with") && p.peek().text == "{" || p.is("assert") && !p.tok.newline {
		p.next()
		p.list("{", "}", p.property)
	}
	if wanted {
		p.out.Imports = append(p.out.Imports, found)
	}
	return p.endModuleStatement(start)
}

func (p *parser) endModuleStatement(start *mark) Statement {
	p.out.ESM = true
	p.semicolon()
	p.erase(start, ";")
	return Statement{Kind: noStatement}
}

func (p *parser) exportStatement() Statement {
	start := p.mark()
	p.next()
	isType := (p.peek().text == "{" || p.peek().text == "*") && p.takeTypeKeyword()
	switch {
	case p.take("*"):
		pair := [2]string{"*", "*"}
		if p.take("as") {
			pair[0] = p.exportedName()
		}
		p.expect("from")
		return p.specifier(&start, Import{Exports: [][2]string{pair}}, !isType)
	case p.is("{"):
		return p.exportList(&start, isType)
	case p.TypeScript && p.take("as"):
		p.expect("namespace")
		p.localName()
		return p.endModuleStatement(&start)
	}
	p.out.ESM = true
	isDefault := p.take("default")
	p.erase(&start, ";")
	if isDefault {
		return p.exportDefault()
	}
	declared := len(p.out.Declared)
	if binding, _ := p.atVariables(); binding == Using {
		p.unexpected()
	}
	result, found := p.declaration()
	if !found {
		p.unexpected()
	}
	p.exportDeclared(declared)
	return result
}

// exportDeclared exports the names of Declared from an index on.
func (p *parser) exportDeclared(first int) {
	for _, found := range p.out.Declared[first:] {
		p.out.Exports = append(p.out.Exports, Export{found.Name, found.Name, found.Offset})
	}
}

func (p *parser) exportList(start *mark, isType bool) Statement {
	items, types := p.specifierList(false)
	if !p.take("from") {
		if !isType {
			p.out.Exports = append(p.out.Exports, items...)
		}
		return p.endModuleStatement(start)
	}
	var found Import
	for _, item := range items {
		found.Exports = append(found.Exports, [2]string{item.Name, item.Local})
	}
	return p.specifier(start, found, !isType && (types == 0 || len(items) > 0))
}

func (p *parser) exportDefault() Statement {
	start := p.tok.start
	result := Statement{Kind: otherDeclaration, Name: DefaultName}
	switch {
	case p.atFunction():
		result = p.functionDeclaration(true)
	case p.is("class") || p.is("@") || p.TypeScript && p.is("abstract") && p.peek().text == "class":
		result = p.classDeclaration(start, true)
	case p.TypeScript && p.is("interface"):
		result = p.interfaceDeclaration()
	default:
		p.assignment(anywhere)
		p.nameDefault(p.from(start))
		p.semicolon()
	}
	if result.Kind != noStatement {
		p.out.Exports = append(p.out.Exports, Export{"default", result.Name, start})
	}
	return result
}

// nameDefault declares the default export. As a property's value, a function or a class is named "default".
func (p *parser) nameDefault(value Span) {
	p.out.Edits.Wrap(value, "const "+DefaultName+"={default:", "}.default;")
}

// decoratedStatement reads a class at the top level, whose decorators may stand before `export`.
func (p *parser) decoratedStatement() Statement {
	start, declared := p.tok.start, len(p.out.Declared)
	p.decorators()
	keywords := p.mark()
	if !p.take("export") {
		return p.classDeclaration(start, false)
	}
	p.out.ESM = true
	isDefault := p.take("default")
	p.erase(&keywords, "")
	result := p.classDeclaration(start, isDefault)
	if isDefault {
		p.out.Exports = append(p.out.Exports, Export{"default", result.Name, start})
	} else {
		p.exportDeclared(declared)
	}
	return result
}
