package syntax

import (
	"strconv"
	"strings"
)

// In a session the top level declares nothing in its own scope. Each declaration becomes an assignment to a global
// that guest/js/core/session.js has made ready, so the functions of every run see the latest one, and no use of a name
// has to be edited.

// keeps reports whether a declaration here is to outlive the run.
func (p *parser) keeps(binding Binding) bool {
	if binding == Var {
		return p.Session && p.varScope == topScope
	}
	return p.Session && p.scope == topScope && binding != Using
}

// keepCall returns the call that makes globals ready to be assigned their first values.
func keepCall(binding Binding, names ...string) string {
	method := ".let("
	switch binding {
	case Var:
		method = ".var("
	case Const:
		method = ".const("
	}
	return Link + ".session" + method + Quote(strings.Join(names, " ")) + ")"
}

// keepVariables replaces a keyword, which leaves a list of assignments: every pattern is also an assignment's.
func (p *parser) keepVariables(keyword Span, binding Binding, declared []Declaration, where place) {
	names := make([]string, len(declared))
	for i, found := range declared {
		names[i] = found.Name
	}
	if binding != Var {
		p.out.Edits.Replace(keyword, keepCall(binding, names...)+",")
	} else {
		p.out.Hoisted = append(p.out.Hoisted, keepCall(Var, names...))
		if where == beforeIn {
			p.out.Edits.Blank(keyword, "")
			return
		}
		p.out.Edits.Blank(keyword, "0,")
	}
	if !p.is(";") {
		p.out.Edits.Separate(p.previous.End, ";")
	}
}

func (p *parser) keepUninitialized(target token, binding Binding) {
	switch {
	case binding == Const || target.kind != nameToken:
		p.refuse(target, "This declaration needs a value")
	case binding == Let:
		p.out.Edits.After(p.previous.End, "=void 0")
	}
}

func (p *parser) keepFunction(function Span, name token) {
	if p.mentions(Span{name.end(), function.End}, name.text) {
		p.out.Edits.Blank(name.span(), "") // or within itself the name would always mean this function
	}
	p.hoistAsValue(function, keepCall(Let, name.value())+";"+name.text, name.value())
}

func (p *parser) mentions(span Span, name string) bool {
	text := p.text[span.Start:span.End]
	for {
		i := strings.Index(text, name)
		if i < 0 {
			return false
		}
		end := i + len(name)
		if (i == 0 || !isNameByte(text[i-1])) && nameSize(text[end:min(end+1, len(text))]) == 0 {
			return true
		}
		text = text[end:]
	}
}

// hoistAsValue makes a function declaration an expression, which is assigned to target before the first statement. It
// stays where it is, inside a function that is hoisted in its place.
func (p *parser) hoistAsValue(function Span, target, name string) {
	maker, key := Link+"_function"+strconv.Itoa(function.Start), "["+Quote(name)+"]"
	p.out.Edits.Wrap(function, "function "+maker+"(){return{"+key+":", "}"+key+"}")
	p.out.Hoisted = append(p.out.Hoisted, target+"="+maker+"()")
}
