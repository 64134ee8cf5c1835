package source

import (
	"errors"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// A tree is a script that declares the body function, and perhaps helpers that esbuild put before it.
type tree struct{ *js.AST }

// A block is a list of statements, with the tokens between its braces.
type block struct {
	statements  []js.IStmt
	scope       *js.Scope
	first, last int // its first token, and its closing brace
}

func parseScript(script string, nesting int) (*tree, error) {
	// The scanner holds brackets and operators to the limit itself. These catch what else nests, such as `else if`.
	js.NestedStmtLimit, js.NestedExprLimit = 2*nesting+16, 2*nesting+16
	ast, err := parseStatements(script)
	return &tree{ast}, err
}

func parseStatements(text string) (*js.AST, error) {
	return js.Parse(parse.NewInputString(text), js.Options{Inline: true})
}

// parserDepth is the parser's own limit on an expression's tree, in which each link of a chain such as a + b + c is
// a level. It cannot be set.
const parserDepth = 1000

func isTooDeep(err error) bool {
	failure, ok := errors.AsType[*parse.Error](err)
	return ok && strings.HasPrefix(failure.Message, "too many nested")
}

func parserMistake(script string, err error) *mistake {
	failure, ok := errors.AsType[*parse.Error](err)
	if !ok {
		return &mistake{err.Error(), 0}
	}
	offset := engine.OffsetAt(script, failure.Line, failure.Column, func(rune) int { return 1 })
	if isTooDeep(err) {
		return tooDeep(min(js.NestedExprLimit/2-8, parserDepth), offset)
	}
	return &mistake{failure.Message, offset}
}

// body finds the body function, which ends the script. It returns nil if it is not there.
func (t *tree) body(s *scanning) *block {
	for _, statement := range slices.Backward(t.List) {
		if function, ok := statement.(*js.FuncDecl); ok && nameOf(function.Name) == bodyName {
			for i := range s.tokens {
				if s.textOf(i) == bodyName {
					open := i + len([]string{bodyName, "(", ")"})
					return newBlock(&function.Body, s, open)
				}
			}
		}
	}
	return nil
}

func newBlock(node *js.BlockStmt, s *scanning, open int) *block {
	statements := slices.DeleteFunc(slices.Clone(node.List), func(statement js.IStmt) bool {
		switch statement.(type) {
		case *js.EmptyStmt, *js.Comment:
			return true
		}
		return false
	})
	return &block{statements: statements, scope: &node.Scope, first: open + 1, last: s.closing(open)}
}

func (b *block) declares(name string) bool { return hasVariable(b.scope.Declared, name) }

// free reports whether the script uses a name that it does not declare.
func (t *tree) free(name string) bool { return hasVariable(t.Undeclared, name) }

func hasVariable(variables js.VarArray, name string) bool {
	return slices.ContainsFunc(variables, func(variable *js.Var) bool { return string(variable.Name()) == name })
}

// nameOf returns the name of an expression that is a variable, or "".
func nameOf(node js.INode) string {
	if variable, ok := node.(*js.Var); ok && variable != nil {
		return string(variable.Name())
	}
	return ""
}

// A counter counts the uses of one variable in the part of a tree that it walks.
type counter struct {
	variable *js.Var
	uses     int
}

func (c *counter) Enter(node js.INode) js.IVisitor {
	if variable, ok := node.(*js.Var); ok && variable != nil && resolve(variable) == resolve(c.variable) {
		c.uses++
	}
	return c
}

func (c *counter) Exit(js.INode) {}

func resolve(variable *js.Var) *js.Var {
	for variable.Link != nil {
		variable = variable.Link
	}
	return variable
}

// isUsed reports whether anything but the function itself mentions it.
func isUsed(function *js.FuncDecl) bool {
	own := counter{variable: function.Name}
	js.Walk(&own, &function.Params)
	js.Walk(&own, &function.Body)
	return int(resolve(function.Name).Uses) > own.uses+1
}
