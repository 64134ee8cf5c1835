package syntax

// Of several labels on one loop, QuickJS lets `continue` name only the last. They all mean the same statement, so for
// that engine a jump to any of them is sent to the last.

// A labelChain is the labels of one statement that has several, and of those around it.
type labelChain struct {
	earlier map[string]bool
	last    string
	outer   *labelChain
}

func (p *parser) readLabels() {
	var earlier map[string]bool
	var last token
	for count := 1; p.tok.isIdentifier() && p.peek().text == ":"; count++ {
		p.checkLinks(count)
		if count == 2 {
			earlier = map[string]bool{}
		}
		if count >= 2 {
			earlier[last.value()] = true
		}
		last = p.tok
		p.noteName(last)
		p.next()
		p.next()
	}
	if earlier != nil && p.QuickJS {
		p.labels = &labelChain{earlier, last.text, p.labels}
	}
}

// jumpTarget reads the label after break or continue.
func (p *parser) jumpTarget() {
	for chain := p.labels; chain != nil; chain = chain.outer {
		if chain.earlier[p.tok.value()] {
			p.out.Edits.Replace(p.tok.span(), chain.last)
			break
		}
	}
	p.next()
}
