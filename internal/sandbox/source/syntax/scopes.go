package syntax

// topScope is the top level. Other scopes are numbered as they open.
const topScope = 0

// scopes are kept only for the names that are watched.
type scopes struct {
	parents []int
	inner   []innerDeclaration

	// targets are the references that will have been assigned to, if what holds them turns out to be a pattern.
	targets []int
}

type scopedName struct {
	scope int
	name  string
}

type innerDeclaration struct {
	scopedName
	binding Binding
}

// openScope starts a scope, and returns the one to go back to.
func (p *parser) openScope() (outer int) {
	outer = p.scope
	if p.Watch == nil {
		p.scope++ // it is enough to know that this is not the top level
		return outer
	}
	p.scope = len(p.parents)
	p.parents = append(p.parents, outer)
	return outer
}

// openFunction starts code with its own await, yield and var, and returns the context to go back to.
func (p *parser) openFunction(async, generator bool) (outer context) {
	outer = p.context
	p.openScope()
	p.context = context{inFunction: true, async: async, generator: generator, scope: p.scope, varScope: p.scope}
	return outer
}

// bindName reads a name that is being declared.
func (p *parser) bindName(binding Binding) {
	if !p.tok.isIdentifier() || p.is("await") && p.async && !p.inFunction {
		p.unexpected()
		return
	}
	p.declare(p.tok, binding)
	p.next()
}

func (p *parser) declare(name token, binding Binding) {
	p.noteName(name)
	scope := p.scope
	if binding == Var {
		scope = p.varScope
	}
	switch {
	case scope == topScope:
		p.out.Declared = append(p.out.Declared, Declaration{name.value(), binding, name.start})
	case p.Watch != nil && p.Watch[name.value()]:
		p.inner = append(p.inner, innerDeclaration{scopedName{scope, name.value()}, binding})
	}
}

func (p *parser) noteName(name token) {
	if len(name.text) >= len("await") && (name.text[0] == 'a' || name.text[0] == '\\') && name.value() == "await" {
		p.NamesAwait = true
	}
}

// refer notes a use of a name, with what the caller knows of it.
func (p *parser) refer(name token, use Reference) {
	p.noteName(name)
	if p.Watch == nil || !p.Watch[name.value()] {
		return
	}
	use.Name, use.Span, use.scope = name.value(), name.span(), p.scope
	p.targets = append(p.targets, len(p.out.References))
	p.out.References = append(p.out.References, use)
}

// assignTo takes the expression just read as the target of an assignment. first is len(targets) from before it.
func (p *parser) assignTo(target shape, first int) {
	switch target {
	case importShape:
		p.refuse(p.tok, "Invalid assignment target")
	case nameShape, literalShape:
		for _, index := range p.targets[first:] {
			p.out.References[index].Assigned = true
		}
	}
	p.targets = p.targets[:first]
}

// resolve keeps the references that reach the top level. It comes last, since declarations are hoisted.
func (p *parser) resolve() {
	if p.Watch == nil {
		return
	}
	p.out.Variables = map[string]bool{}
	declared := map[scopedName]bool{}
	note := func(name scopedName, binding Binding) {
		declared[name] = true
		if binding != Class {
			p.out.Variables[name.name] = true
		}
	}
	for _, found := range p.inner {
		note(found.scopedName, found.binding)
	}
	for _, found := range p.out.Declared {
		if p.Watch[found.Name] {
			note(scopedName{topScope, found.Name}, found.Binding)
		}
	}
	outer := p.out.References[:0]
	for _, use := range p.out.References {
		scope := use.scope
		for scope != topScope && !declared[scopedName{scope, use.Name}] {
			scope = p.parents[scope]
		}
		if scope == topScope {
			use.Declared = declared[scopedName{topScope, use.Name}]
			outer = append(outer, use)
		}
	}
	p.out.References = outer
}
