package layout

import (
	"go/ast"
	"go/token"
	"testing"
)

// changesState reports whether the statement before a header's semicolon assigns to something that exists already.
func changesState(node ast.Node) bool {
	var first ast.Stmt
	switch node := node.(type) {
	case *ast.IfStmt:
		first = node.Init
	case *ast.SwitchStmt:
		first = node.Init
	case *ast.TypeSwitchStmt:
		first = node.Init
	}
	switch first := first.(type) {
	case *ast.AssignStmt:
		return first.Tok != token.DEFINE
	case *ast.IncDecStmt:
		return true
	}
	return false
}

func TestNoStateChangesInAHeader(t *testing.T) {
	for _, s := range readSources(t) {
		for node := range ast.Preorder(s.syntax) {
			if changesState(node) {
				t.Errorf("%v: put the assignment on a line of its own, where a reader will see it", positions.Position(node.Pos()))
			}
		}
	}
}
