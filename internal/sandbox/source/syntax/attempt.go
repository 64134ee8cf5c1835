package syntax

// A mark is a point in the parse, to go back to or to erase from.
type mark struct {
	cursor
	edits, declared, references, evals, ambiguities int
	parents, inner, targets, typeNames              int
}

func (p *parser) mark() mark {
	return mark{
		cursor: p.cursor,
		edits:  len(p.out.Edits), declared: len(p.out.Declared), references: len(p.out.References),
		evals: len(p.out.Evals), ambiguities: len(p.out.Ambiguities),
		parents: len(p.parents), inner: len(p.inner), targets: len(p.targets), typeNames: len(p.typeNames),
	}
}

// forget drops what has been found since a mark.
func (p *parser) forget(m *mark) {
	p.out.Edits = p.out.Edits[:m.edits]
	p.out.Declared = p.out.Declared[:m.declared]
	p.out.References = p.out.References[:m.references]
	p.out.Evals = p.out.Evals[:m.evals]
	p.out.Ambiguities = p.out.Ambiguities[:m.ambiguities]
	p.parents = p.parents[:m.parents]
	p.inner = p.inner[:m.inner]
	p.targets = p.targets[:m.targets]
	p.typeNames = p.typeNames[:m.typeNames]
}

// erase blanks out what has been read since a mark, and leaves text there.
func (p *parser) erase(m *mark, text string) {
	p.forget(m)
	p.out.Edits.Blank(p.from(m.tok.start), text)
}

// eraseToken blanks out the present token.
func (p *parser) eraseToken(text string) {
	p.out.Edits.Blank(p.tok.span(), text)
	p.next()
}

// A reading is a way to take text that may turn out to be something else.
type reading uint8

const (
	asArrow reading = iota
	asTypeArguments
	asFunctionType
	asConstraint
	asObject
)

// A deadEnd is a reading that has failed at an offset.
type deadEnd struct {
	reading reading
	offset  int
}

// attempt tries a reading, and goes back unless it succeeds and read returns true.
//
// Attempts nest, and each that fails has its text read again. Remembering those that held others keeps that from
// doubling the work at every level.
func (p *parser) attempt(as reading, read func() bool) bool {
	place := deadEnd{as, p.tok.start}
	if p.failure.failed || p.deadEnds[place] {
		return false
	}
	start := p.mark()
	p.attempts++
	attempts := p.attempts
	if read() && !p.failure.failed {
		return true
	}
	if p.attempts > attempts {
		p.noteDeadEnd(place)
	}
	if as == asArrow && p.failure.at.start > p.furthest.at.start {
		p.furthest = p.failure
	}
	p.forget(&start)
	p.cursor, p.failure = start.cursor, failure{}
	return false
}

func (p *parser) noteDeadEnd(place deadEnd) {
	if p.deadEnds == nil {
		p.deadEnds = map[deadEnd]bool{}
	}
	p.deadEnds[place] = true
}
