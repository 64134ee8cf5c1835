// Package syntax reads JavaScript and TypeScript just far enough to edit them.
//
// It builds no tree. One pass over a text yields an [Outline]: the edits that turn what the engines lack into what they
// have, and what the top level imports, exports, declares and ends in. No edit renames anything.
//
// The grammar is a superset of the language's. Operator precedence, redeclarations, labels, regular expressions and
// the rules of strict mode are left to the engine, which parses the result.
package syntax

// The names that edited code uses for itself.
const (
	// Link is the object through which it reaches the guest's library: see Link in guest/js/core/link.js.
	Link = "__codemode"

	// DefaultName holds a default export that has no name.
	DefaultName = "__codemode_default"
)

// Options say how to read a text.
type Options struct {
	TypeScript bool

	// AwaitIsName reads the top level as a script's, where await is an ordinary name.
	AwaitIsName bool

	// Program lets the last statement be an object literal or an anonymous function, without parentheses.
	Program bool

	// Session turns top-level declarations into assignments to globals.
	Session bool

	// QuickJS makes up for what that engine lacks. It rewrites `using` declarations, jumps to the first of several
	// labels, get before a line break and a field or a parameter named async. It also puts [engine.PatternMark] before each
	// declaration that destructures.
	QuickJS bool

	// Nesting is how deep brackets may nest.
	Nesting int

	// Watch holds the names whose uses are wanted in [Outline.References]. Nil spares the work of tracking scopes.
	Watch map[string]bool
}

// An Outline is what one pass finds. All offsets are in bytes of the text.
type Outline struct {
	Edits Edits

	Imports []Import
	Exports []Export

	// ESM is true if the text has an import or an export statement.
	ESM bool

	// Declared are the names that the top level declares, imports aside.
	Declared []Declaration

	// References are the uses of watched names that no inner scope declares.
	References []Reference

	// Variables are the watched names that are declared in any scope, other than as a class.
	Variables map[string]bool

	// Evals are the argument lists of direct calls of eval, without their parentheses.
	Evals []Span

	// Ambiguities are the places where JavaScript's a < b > (c) may have been meant as a call with type arguments.
	Ambiguities []Ambiguity

	// Hoisted is code to run before the first statement, after the directives, which end at BodyStart.
	Hoisted   []string
	BodyStart int

	// Tail is the functions that end the top level, after the last statement that is anything else.
	Tail []Statement

	// Statements counts those of the top level. Acts is true if any is more than a declaration.
	Statements int
	Acts       bool

	// End is where the last token ends.
	End int

	Traits

	// Disposal is the code to put around the top level, if that has a `using` declaration that was rewritten.
	Disposal Wrapper
}

// Traits are what a text has anywhere.
type Traits struct {
	Awaits     bool // at its top level
	NamesAwait bool // it has a variable or a label called await
	Returns    bool // at its top level
	Decorated  bool // it has a decorator or an accessor field
}

// A Span is a part of the text.
type Span struct{ Start, End int }

// A Wrapper is code to put before and after other code.
type Wrapper struct{ Open, Close string }

// An Import is one statement that names a module.
type Import struct {
	Specifier string
	Offset    int

	// Bindings pairs each local name with the name imported, which is "*" for the namespace.
	Bindings [][2]string

	// Exports pairs each name exported again with the name imported. ["*", "*"] stands for `export *`.
	Exports [][2]string
}

// An Export gives a local name to other modules.
type Export struct {
	Name, Local string
	Offset      int
}

// A Binding is a way to declare a name.
type Binding uint8

// The ways to declare a name.
const (
	Var Binding = iota
	Let
	Const
	Using
	Function
	Class
	parameter
)

// A Declaration is a name where it is declared.
type Declaration struct {
	Name    string
	Binding Binding
	Offset  int
}

// A Reference is a name where it is used.
type Reference struct {
	Name string
	Span

	Assigned    bool
	Shorthand   bool // it is also a key, as in { name }
	Constructed bool // it follows new
	Declared    bool // the top level declares it

	scope int
}

// An Ambiguity is text between angle brackets that reads both as operands and as types.
type Ambiguity struct {
	Span
	Names []string // that it mentions; of a.b, only "a."
	List  bool     // it has a comma
}

// A StatementKind tells statements apart as far as a program's ending depends on it.
type StatementKind uint8

// The kinds of statements.
const (
	OtherStatement StatementKind = iota
	ExpressionStatement
	FunctionDeclaration
	FunctionVariable // one variable that holds a function, as in const main = () => {}
	otherDeclaration
	noStatement // an empty one, a type, an import or a list of exports
)

// A Statement is one of the top level. The span of an expression statement leaves out the semicolon.
type Statement struct {
	Kind StatementKind
	Name string
	Span

	// Literal is true of an expression that is a function, written out.
	Literal bool
}

// An Error says where a text stops making sense.
type Error struct {
	Message string
	Offset  int

	// Previous is the token before the offset.
	Previous string

	// InTemplate is true within a template's ${…}, outside any function there.
	InTemplate bool

	// Final is true if the text is refused whatever an engine makes of it.
	Final bool
}
