package source

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

func (l *lifting) exportStatement(first int) *mistake {
	l.next = first + 1
	typeOnly := (l.peek(1) == js.OpenBraceToken || l.peek(1) == js.MulToken) && l.takeType()
	switch {
	case l.take(js.DefaultToken):
		return l.exportDefault(first)
	case l.take(js.MulToken):
		pair := [2]string{"*", "*"}
		if l.take(js.AsToken) {
			var wrong *mistake
			if pair[0], wrong = l.name(); wrong != nil {
				return wrong
			}
		}
		if !l.take(js.FromToken) {
			return l.expect(`"from"`)
		}
		return l.specifier(first, Import{Exports: [][2]string{pair}}, !typeOnly)
	case l.take(js.OpenBraceToken):
		pairs, wrong := l.list()
		switch {
		case wrong != nil:
			return wrong
		case l.take(js.FromToken):
			return l.specifier(first, Import{Exports: pairs}, !typeOnly)
		case !typeOnly:
			l.exports = append(l.exports, pairs...)
		}
		return l.eraseStatement(first)
	}
	switch l.textOf(l.next) {
	case "const", "let", "var", "function", "async", "class", "abstract", "enum", "namespace":
		if l.role == Module {
			// Only a syntax tree can tell what a declaration binds. The mark shows it which ones to look at.
			l.rewrite(first, ";"+exportMark+";")
			return nil
		}
	case "type", "interface", "declare":
	default:
		return l.expect("a declaration")
	}
	l.rewrite(first, ";")
	return nil
}

func (l *lifting) exportDefault(first int) *mistake {
	if l.defaultExport() != "" {
		return &mistake{`Multiple exports with the same name "default"`, int(l.at(first).start)}
	}
	keyword := l.next
	if l.peek(0) == js.AsyncToken && !l.at(keyword+1).newline || l.textOf(keyword) == "abstract" {
		keyword++
	}
	local := defaultName
	switch l.at(keyword).kind {
	case js.InterfaceToken:
		l.rewrite(first, ";")
		return nil
	case js.FunctionToken, js.ClassToken:
		l.rewrite(first, ";")
		if l.at(keyword+1).kind == js.MulToken {
			keyword++
		}
		if after := l.at(keyword + 1).kind; js.IsIdentifier(after) && after != js.ImplementsToken {
			local = l.textOf(keyword + 1)
		} else {
			l.edits.insert(int(l.at(keyword).end), " "+defaultName)
		}
	default:
		l.rewrite(first, ";const "+defaultName+"=")
	}
	l.exports = append(l.exports, [2]string{"default", local})
	return nil
}

// defaultExport returns the local name of the default export, or "".
func (l *lifting) defaultExport() string {
	if i := slices.IndexFunc(l.exports, func(pair [2]string) bool { return pair[0] == "default" }); i >= 0 {
		return l.exports[i][1]
	}
	return ""
}

// exportCall returns the statement that hands the loader a getter for each of a module's own exports.
func exportCall(lifted *lifting, body *block) string {
	exports := slices.DeleteFunc(slices.Clone(lifted.exports), func(pair [2]string) bool {
		return !body.declares(pair[1]) && !lifted.binds(pair[1]) // it was a type
	})
	marked := false
	for _, statement := range body.statements {
		if marked {
			for _, name := range declaredBy(statement) {
				exports = append(exports, [2]string{name, name})
			}
		}
		expression, _ := statement.(*js.ExprStmt)
		marked = expression != nil && nameOf(expression.Value) == exportMark
	}
	var call strings.Builder
	call.WriteString("let " + exportMark + ";" + link + ".export({__proto__:null")
	for _, pair := range exports {
		call.WriteString(",[" + quote(pair[0]) + "]:()=>" + pair[1])
	}
	return call.String() + "});"
}

func (l *lifting) binds(local string) bool {
	return slices.ContainsFunc(l.imports, func(found Import) bool {
		return slices.ContainsFunc(found.Bindings, func(pair [2]string) bool { return pair[0] == local })
	})
}

func declaredBy(node js.INode) (names []string) {
	switch node := node.(type) {
	case *js.Var:
		if node != nil {
			names = []string{string(node.Name())}
		}
	case *js.FuncDecl:
		return declaredBy(node.Name)
	case *js.ClassDecl:
		return declaredBy(node.Name)
	case *js.VarDecl:
		for _, element := range node.List {
			names = append(names, declaredBy(element.Binding)...)
		}
	case *js.BindingArray:
		for _, element := range node.List {
			names = append(names, declaredBy(element.Binding)...)
		}
		names = append(names, declaredBy(node.Rest)...)
	case *js.BindingObject:
		for _, item := range node.List {
			names = append(names, declaredBy(item.Value.Binding)...)
		}
		names = append(names, declaredBy(node.Rest)...)
	}
	return names
}

// rewriteCalls sends import() to the loader. A method that is called import stays.
func rewriteCalls(changes *edits, s *scanning) {
	for i, t := range s.tokens {
		if t.kind != js.ImportToken || s.at(i+1).kind != js.OpenParenToken {
			continue
		}
		after := s.at(s.closing(i+1) + 1)
		if after.kind != js.OpenBraceToken || after.newline && s.at(i+2).kind == js.StringToken {
			changes.replace(int(t.start), int(t.end), link+".import")
		}
	}
}
