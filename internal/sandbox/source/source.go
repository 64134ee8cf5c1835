// Package source turns what a model wrote into a script that an engine can evaluate, and maps positions back.
//
// The text goes through stages, each of which remembers how to find a position in the one before:
//
//  1. The fence, the BOM and the shebang go, imports and exports are lifted out, and the rest is made the body of an
//     async function. This needs only tokens, so it serves TypeScript too.
//  2. If that does not parse as JavaScript, esbuild strips its types, or says where it is wrong.
//  3. The syntax tree shows how the program ends, and a `return` is put there.
//
// Parsers recurse on what they read, so this package belongs in the worker, never in the caller's process. It is not
// safe for concurrent use.
package source

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// The names that the script uses for itself. guest/js/modules.js provides the first.
const (
	link        = "__codemode"
	bodyName    = "__codemode_body"
	defaultName = "__codemode_default"
	exportMark  = "__codemode_export"
)

// A Role says what a text is to be.
type Role int

// The roles of a text.
const (
	Program Role = iota // its ending is its value
	Module              // it has exports, or else it is CommonJS
)

// A Unit is a text made ready to run.
type Unit struct {
	// Script evaluates to a function of (link, require, module, exports) that returns the body, an async function.
	Script string

	// Imports are the static imports and re-exports, in order.
	Imports []Import

	// ESM is true if the text had an import or an export statement.
	ESM bool

	text   string
	stages stages
}

// An Import is one statement that names a module.
type Import struct {
	Specifier string `json:"specifier"`

	// Bindings pairs each local name with the name imported, which is "*" for the namespace.
	Bindings [][2]string `json:"bindings"`

	// Exports pairs each name exported again with the name imported. ["*", "*"] stands for `export *`.
	Exports [][2]string `json:"exports"`

	Line   int `json:"line"`
	Column int `json:"column"`
}

// An Error says that a text does not parse. Its line and column are in the text as submitted.
type Error struct {
	Message      string
	Line, Column int
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (line %d, column %d)", e.Message, e.Line, e.Column)
}

// A mistake is an Error at an offset in the latest stage's text.
type mistake struct {
	message string
	offset  int
}

// Prepare makes a text ready to run. Its brackets and operators may nest to the given depth.
func Prepare(text string, role Role, nesting int) (*Unit, *Error) {
	unit := &Unit{text: text, Script: text}
	if wrong := unit.prepare(role, nesting); wrong != nil {
		line, column := unit.Position(wrong.offset)
		return nil, &Error{wrong.message + fenceAdvice(text), line, column}
	}
	return unit, nil
}

func (u *Unit) prepare(role Role, nesting int) *mistake {
	start, end, wrong := unwrap(u.text)
	if wrong != nil {
		return wrong
	}
	scanned, wrong := scan(u.text, start, end, nesting)
	if wrong != nil {
		return wrong
	}
	lifted, wrong := lift(scanned, role)
	if wrong != nil {
		return wrong
	}
	u.Imports, u.ESM = lifted.imports, lifted.esm
	head := "async function " + bodyName + "(){"
	if role == Module && u.ESM {
		head += `"use strict";`
	}
	lifted.edits.erase(u.text, 0, start)
	lifted.edits.insert(start, head)
	if role == Program {
		keepLastExpression(lifted)
	}
	lifted.edits.replace(scanned.end, len(u.text), "\n}")
	u.apply(lifted.edits)

	tree, err := parseScript(u.Script, nesting)
	if isTooDeep(err) {
		return parserMistake(u.Script, err)
	}
	if err != nil || scanned.broken || hasTypeArguments(scanned, tree) {
		if wrong := u.stripTypes(); wrong != nil {
			return wrong
		}
		if scanned.broken {
			return &mistake{"Invalid or unexpected token", len(u.Script)}
		}
		if tree, err = parseScript(u.Script, nesting); err != nil {
			return parserMistake(u.Script, err)
		}
		u.Imports = usedImports(u.Imports, tree, lifted)
	}
	return u.finish(tree, lifted, role)
}

// finish is the last stage: it settles the ending or the exports, and wraps the script.
func (u *Unit) finish(tree *tree, lifted *lifting, role Role) *mistake {
	scanned, wrong := scan(u.Script, 0, len(u.Script), unbounded)
	if wrong != nil {
		return wrong
	}
	body := tree.body(scanned)
	if body == nil {
		return &mistake{"Unexpected end of input", len(u.Script)}
	}
	var changes edits
	head, tail := "(function("+link+"){", ";return "+bodyName+"})"
	if role == Module && u.ESM {
		head = "(function(" + link + ",require){"
	} else if role == Module {
		head = "(function(" + link + ",require,module,exports){"
	}
	if len(u.Imports) > 0 {
		// A `with` over getters gives imports their live bindings.
		head, tail = head+"with("+link+".imports){", ";return "+bodyName+"}})"
	}
	changes.insert(0, head)
	if role == Module && u.ESM {
		head := scanned.tokens[body.first-1].end
		changes.insert(int(head), `"use strict";`+exportCall(lifted, body))
	}
	if role == Program {
		endProgram(&changes, scanned, body, lifted.defaultExport())
	}
	rewriteCalls(&changes, scanned)
	placePatterns(&changes, scanned)
	changes.insert(len(u.Script), tail)
	u.apply(changes)
	return nil
}

// placePatterns puts a statement that does nothing before each declaration that destructures. QuickJS records no
// position for a pattern, and would blame an earlier line for `const { rows } = undefined`.
func placePatterns(changes *edits, s *scanning) {
	for i, t := range s.tokens {
		if t.kind != js.ConstToken && t.kind != js.LetToken {
			continue
		}
		before, after := s.at(i-1).kind, s.at(i+1).kind
		isName := t.kind == js.LetToken && js.IsOperator(before) && !t.newline
		if before != js.OpenParenToken && !isName && (after == js.OpenBraceToken || after == js.OpenBracketToken) {
			changes.insert(int(t.start), ";0;")
		}
	}
}

func (u *Unit) apply(changes edits) {
	script, back := changes.apply(u.Script)
	u.Script, u.stages = script, append(u.stages, back)
}

// Position returns the line and column, in the text as submitted, of an offset in Script.
func (u *Unit) Position(offset int) (line, column int) {
	return position(u.text, u.stages.back(offset))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

// unwrap returns the part of a text that is code: not its BOM, its Markdown fence or its shebang line.
func unwrap(text string) (start, end int, wrong *mistake) {
	start = len(text) - len(strings.TrimPrefix(text, bom))
	if start, end, wrong = unfence(text, start); wrong == nil && strings.HasPrefix(text[start:end], "#!") {
		start += len(firstLine(text[start:end]))
	}
	return start, end, wrong
}
