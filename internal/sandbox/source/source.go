// Package source turns what a model wrote into a script that an engine can evaluate, and maps positions back.
//
// Package syntax reads the text and says what to edit. This package decides whether it is JavaScript or TypeScript,
// binds its imports and exports, gives a program its value, and makes it the body of a function. The engine's parser
// has the last word: it finds the errors that need more than the grammar, and a text that only it can read still runs.
//
// Parsers recurse on what they read, so this package belongs in the worker, never in the caller's process.
package source

import (
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/source/syntax"
)

const (
	link     = syntax.Link
	bodyName = link + "_body"
)

// A Role says what a text is to be.
type Role int

// The roles of a text.
const (
	Program Role = iota // its ending is its value
	Module              // it has exports, or else it is CommonJS
	Session             // a program whose top-level names become globals, for later ones in the same isolate
)

// Options say what a script must suit.
type Options struct {
	// Nesting is how deep the text's brackets may nest.
	Nesting int

	// QuickJS makes up for what that engine lacks: see [syntax.Options].
	QuickJS bool

	// LiveImports makes each use of an imported name read it anew. Otherwise imports are constants, which leaves the
	// code as it was written, and is right unless the exporter assigns to them or has yet to run.
	LiveImports bool
}

// A Unit is a text made ready to run. It does not change, so runs can share it.
type Unit struct {
	// Script evaluates to a function of (link, require, module, exports) that returns the body, another function. An
	// ES module's body is a generator, which yields once its exports are known and before any of its statements.
	Script string

	Role Role

	// Imports are the static imports and re-exports, in order.
	Imports []Import

	// Exports are an ES module's own.
	Exports []Export

	// ESM is true if the text has an import or an export statement, and Awaits if it awaits at its top level.
	ESM, Awaits bool

	// Doubt is set if the text could not be read, and Script holds it unedited for the engine to judge.
	Doubt *Error

	text   string
	origin func(offset int) int
}

// An Error says that a text does not parse. Its line and column are in the text as submitted.
type Error struct {
	Message      string
	Line, Column int
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (line %d, column %d)", e.Message, e.Line, e.Column)
}

func refusal(offset int, message string) *syntax.Error {
	return &syntax.Error{Message: message, Offset: offset, Final: true}
}

// A draft is a text on its way to being a Unit.
type draft struct {
	Options
	role Role
	text string
	code syntax.Span

	reading syntax.Options // under which the outline was made
	*syntax.Outline
	imported map[string]bool // the local names of imports
}

// Prepare makes a text ready to run.
func Prepare(text string, role Role, options Options) (*Unit, *Error) {
	code, wrong := unwrap(text)
	if wrong != nil {
		return nil, locate(text, wrong.Offset, wrong.Message)
	}
	d := &draft{Options: options, role: role, text: text, code: code}
	if wrong := d.read(); wrong != nil {
		explained := locate(text, wrong.Offset, wrong.Message+d.hint(wrong))
		if wrong.Final || role == Session {
			return nil, explained
		}
		d.Outline, d.reading = &syntax.Outline{Traits: syntax.Traits{Awaits: true}}, syntax.Options{}
		unit := &Unit{Role: role, text: text, Awaits: true, Doubt: explained}
		d.write(unit, d.function("", ""))
		return unit, nil
	}
	unit, wrong := d.finish()
	if wrong != nil {
		return nil, locate(text, wrong.Offset, wrong.Message)
	}
	return unit, nil
}

func (d *draft) finish() (*Unit, *syntax.Error) {
	unit := &Unit{Role: d.role, text: d.text, ESM: d.ESM, Awaits: d.Awaits}
	if wrong := d.check(); wrong != nil {
		return nil, wrong
	}
	unit.Imports = d.imports()
	bindings := d.bindImports(unit.Imports)
	switch {
	case d.role != Module:
		ending := d.ending()
		if wrong := d.checkComments(ending); wrong != nil {
			return nil, wrong
		}
		d.write(unit, d.function(bindings, ending))
	case d.ESM:
		getters := d.exports(unit)
		d.write(unit, d.generator(getters, bindings))
	default:
		d.write(unit, d.function("", ""))
	}
	if d.Decorated {
		return unit, unit.lowerDecorators()
	}
	return unit, nil
}

// check finds the errors that the edits would hide from the engine.
func (d *draft) check() *syntax.Error {
	if d.role == Session {
		if wrong := d.checkRedeclarations(); wrong != nil {
			return wrong
		}
	}
	return d.checkExports()
}

// function returns the wrapper of a program or a CommonJS module.
func (d *draft) function(bindings, ending string) syntax.Wrapper {
	parameters, keywords := link, "async function "
	if d.role == Module {
		parameters += ",require,module,exports"
	}
	if !d.Awaits && (d.NamesAwait || d.role == Module) {
		keywords = "function "
	}
	if start := d.Disposal.Open + d.hoisted(); start != "" {
		d.Edits.Before(max(d.BodyStart, d.code.Start), start) // after the directives
	}
	return syntax.Wrapper{
		Open:  "(function(" + parameters + "){" + bindings + "return " + keywords + bodyName + "(){",
		Close: "\n" + ending + d.Disposal.Close + "}})",
	}
}

// generator returns the wrapper of an ES module.
func (d *draft) generator(getters, bindings string) syntax.Wrapper {
	keywords := "function*"
	if d.Awaits {
		keywords = "async function*"
	}
	return syntax.Wrapper{
		Open: "(function(" + link + `,require){"use strict";return ` + keywords + bodyName + "(){" +
			d.Disposal.Open + d.hoisted() + link + ".export([" + getters + "]);yield;" + bindings,
		Close: "\n" + d.Disposal.Close + "}})",
	}
}

func (d *draft) hoisted() string {
	if len(d.Hoisted) == 0 {
		return ""
	}
	return ";" + strings.Join(d.Hoisted, ";") + ";"
}

func (d *draft) write(unit *Unit, wrapper syntax.Wrapper) {
	if d.code.Start > 0 {
		d.Edits.Replace(syntax.Span{End: d.code.Start}, "")
	}
	script, shifts := d.Edits.Apply(d.text[:d.code.End], wrapper, d.code.End)
	unit.Script, unit.origin = script, shifts.Origin
}

// Position returns the line and column, in the text as submitted, of an offset in Script.
func (u *Unit) Position(offset int) (line, column int) {
	return newLocator(u.text).at(u.origin(offset))
}

// Refusal explains why an engine did not compile Script, given its message and the offset that it blames.
func (u *Unit) Refusal(message string, offset int) *Error {
	if u.Doubt != nil {
		return u.Doubt
	}
	origin := min(u.origin(offset), len(u.text))
	return locate(u.text, origin, nameRedeclared(message, u.text[:origin]))
}
