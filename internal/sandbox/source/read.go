package source

import (
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/source/syntax"
)

// read outlines the text as the first of these that it is: JavaScript, TypeScript, or JavaScript with a variable
// called await. So JavaScript is never taken for anything else, but for what hasTypeArguments finds.
func (d *draft) read() *syntax.Error {
	plain := syntax.Options{
		Program: d.role != Module,
		Session: d.role == Session,
		QuickJS: d.QuickJS,
		Nesting: d.Nesting,
	}
	typed, script := plain, plain
	typed.TypeScript = true
	script.AwaitIsName = true

	wrong := d.readAs(plain)
	if wrong == nil {
		if d.hasTypeArguments() {
			_ = d.readAs(typed) // if it is not TypeScript after all, the first reading stands
		}
		return nil
	}
	typedWrong := d.readAs(typed)
	if typedWrong == nil {
		return nil
	}
	if strings.Contains(d.text, "await") && d.readAs(script) == nil && !(d.role == Module && d.ESM) {
		return nil
	}
	if typedWrong.Offset > wrong.Offset || typedWrong.Offset == wrong.Offset && typedWrong.Final || isNamespace(typedWrong) {
		return typedWrong
	}
	return wrong
}

func isNamespace(wrong *syntax.Error) bool { return wrong.Message == syntax.NoNamespaces }

// readAs outlines the text, and does so again if the uses of some names turn out to matter.
func (d *draft) readAs(options syntax.Options) *syntax.Error {
	outline, wrong := syntax.Parse(d.text, d.code, options)
	if wrong != nil {
		return wrong
	}
	options.Watch = d.namesToWatch(outline)
	if len(options.Watch) > 0 {
		outline, wrong = syntax.Parse(d.text, d.code, options)
	}
	d.Outline, d.reading = outline, options
	return wrong
}

func (d *draft) namesToWatch(outline *syntax.Outline) map[string]bool {
	names := map[string]bool{}
	for _, found := range outline.Imports {
		for _, pair := range found.Bindings {
			names[pair[0]] = true
		}
	}
	for _, found := range outline.Ambiguities {
		for _, name := range found.Names {
			names[strings.TrimSuffix(name, ".")] = true
		}
	}
	if d.role == Module {
		for _, found := range outline.Exports {
			names[found.Local] = true
		}
		return names
	}
	for _, statement := range outline.Tail {
		if statement.Kind == syntax.FunctionDeclaration || statement.Kind == syntax.FunctionVariable {
			names[statement.Name] = true
		}
	}
	return names
}

// hasTypeArguments looks for the one piece of TypeScript that is also JavaScript: f<T>(x), read as f < T > (x).
//
// It is taken for a call only if it makes no sense as comparisons: it mentions no variable, and is not all numbers.
// With a comma, as in f(a<b, c>(d)), it must also mention what can only be a type, since a variable may be a global.
func (d *draft) hasTypeArguments() bool {
	return slices.ContainsFunc(d.Ambiguities, func(found syntax.Ambiguity) bool {
		inside := d.text[found.Start+len("<") : found.End-len(">")]
		switch {
		case slices.ContainsFunc(found.Names, d.isTypeKeyword):
			return true
		case slices.ContainsFunc(found.Names, d.isValue):
			return false
		case len(found.Names) == 0:
			return strings.ContainsAny(inside, "\"'{[")
		}
		return !found.List || slices.ContainsFunc(found.Names, looksLikeType)
	})
}

func (d *draft) isTypeKeyword(name string) bool {
	return syntax.IsTypeKeyword(name) && !d.Variables[name]
}

func (d *draft) isValue(name string) bool {
	switch name {
	case "Infinity", "NaN", "Math.", "Number.", "this", "this.", "arguments.":
		return true
	}
	return d.Variables[strings.TrimSuffix(name, ".")]
}

// looksLikeType reports whether a name is written as Row and T are, and not as limit or MAX_ROWS.
func looksLikeType(name string) bool {
	isCapital := 'A' <= name[0] && name[0] <= 'Z'
	return isCapital && (len(name) == 1 || strings.ToUpper(name) != name)
}
