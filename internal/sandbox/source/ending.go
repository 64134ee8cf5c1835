package source

import (
	"slices"

	"github.com/codemode/codemode/internal/sandbox/source/syntax"
)

// ending makes a program return its value, where it does not say `return` itself: its default export, else the last
// of its closing functions that nothing mentions, else its last expression. It returns the code to put at the end, or
// ";" if it has edited the expression, or "" if there is no value.
//
// Such a value passes through link.last, since a function is then to be called and not returned.
func (d *draft) ending() string {
	const opening = ";return " + link + ".last(("
	for _, found := range d.Exports {
		if found.Name == "default" {
			return opening + d.readLocal(found.Local) + "))"
		}
	}
	mentioned := d.mentionedFunctions()
	afterVariable := false
	for _, statement := range slices.Backward(d.Tail) {
		switch statement.Kind {
		case syntax.FunctionDeclaration, syntax.FunctionVariable:
			if !mentioned[statement.Name] && d.mayCall(statement) {
				return opening + statement.Name + "))"
			}
			afterVariable = afterVariable || statement.Kind == syntax.FunctionVariable
		case syntax.ExpressionStatement:
			if afterVariable { // to return here would skip that declaration
				return ""
			}
			d.returnExpression(statement, opening)
			return ";"
		}
	}
	return ""
}

func (d *draft) returnExpression(statement syntax.Statement, opening string) {
	if d.role == Session && !statement.Literal && d.text[statement.Start:statement.End] != "main" {
		opening = ";return " + link + ".session.shown((" // naming or assigning a function does not ask for a call
	}
	if statement.End <= d.BodyStart { // it is a directive, and must stay one
		d.Edits.Separate(d.BodyStart, opening+d.text[statement.Start:statement.End]+"));")
		return
	}
	d.Edits.Wrap(statement.Span, opening, "));")
}

// mayCall reports whether a function that nothing mentions is what the program is there to run.
func (d *draft) mayCall(function syntax.Statement) bool {
	switch {
	case function.Name == "main":
		return true
	case d.role == Session:
		return false
	}
	return function.Kind == syntax.FunctionDeclaration || !d.Acts && !d.Awaits
}

// mentionedFunctions returns the closing functions that anything but themselves mentions.
func (d *draft) mentionedFunctions() map[string]bool {
	if len(d.References) == 0 {
		return nil
	}
	spans := map[string]syntax.Span{}
	for _, statement := range d.Tail {
		spans[statement.Name] = statement.Span
	}
	mentioned := map[string]bool{}
	for _, use := range d.References {
		own := spans[use.Name]
		if use.Start < own.Start || use.Start >= own.End {
			mentioned[use.Name] = true
		}
	}
	return mentioned
}

// checkRedeclarations does for a session what the engine does for any other program, whose declarations it sees.
func (d *draft) checkRedeclarations() *syntax.Error {
	lexical := map[string]bool{}
	for _, found := range d.Declared {
		isLexical := found.Binding != syntax.Var && found.Binding != syntax.Function
		wasLexical, seen := lexical[found.Name]
		if seen && (isLexical || wasLexical) {
			return refusal(found.Offset, alreadyDeclared(found.Name))
		}
		lexical[found.Name] = isLexical
	}
	return nil
}
