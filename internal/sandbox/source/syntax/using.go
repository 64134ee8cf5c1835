package syntax

import "strconv"

// A disposal is what a block must do as it ends, for the `using` declarations in it that have been rewritten.
type disposal uint8

const (
	noDisposal disposal = iota
	syncDisposal
	asyncDisposal
)

// resources is a block's list of what to dispose of: see Resources in guest/js/language/using.js.
const resources = Link + "_using"

func (d disposal) wrapper() Wrapper {
	const (
		open    = ";const " + resources + "=" + Link + ".using();try{"
		failing = "catch(error){" + resources + ".fail(error)}"
	)
	switch d {
	case syncDisposal:
		return Wrapper{open, ";}" + failing + "finally{" + resources + ".end()}"}
	case asyncDisposal:
		waiting := "while(" + resources + ".advance())try{await " + resources + ".pending}" + failing
		return Wrapper{open, ";}" + failing + "finally{" + waiting + resources + ".end()}"}
	}
	return Wrapper{}
}

func addResource(name string, awaited bool) string {
	return resources + ".add(" + name + "," + strconv.FormatBool(awaited) + ")"
}

func (p *parser) lowerUsing(keyword Span, awaited bool) {
	p.out.Edits.Blank(keyword, "const")
	p.disposal = max(p.disposal, syncDisposal)
	if awaited {
		p.disposal = asyncDisposal
	}
}

// disposeAround makes statements dispose of what they declared with `using`, if they declared anything.
func (p *parser) disposeAround(statements Span) {
	if p.disposal != noDisposal {
		wrapper := p.disposal.wrapper()
		p.out.Edits.Wrap(statements, wrapper.Open, wrapper.Close)
	}
}

// disposeEachTurn does that for the body of for (using name of list).
func (p *parser) disposeEachTurn(body Span, name string) {
	if p.disposal != noDisposal {
		wrapper := p.disposal.wrapper()
		p.out.Edits.Wrap(body, "{"+wrapper.Open+addResource(name, p.disposal == asyncDisposal)+";", wrapper.Close+"}")
	}
}
