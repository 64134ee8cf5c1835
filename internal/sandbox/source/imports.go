package source

import (
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/source/syntax"
)

// An Import is one statement that names a module.
type Import struct {
	Specifier string `json:"specifier"`

	// Bindings pairs each local name with the name imported, which is "*" for the namespace.
	Bindings [][2]string `json:"bindings"`

	// Exports pairs each name exported again with the name imported. ["*", "*"] stands for `export *`.
	Exports [][2]string `json:"exports"`

	// Optional says that the names may be types, so that neither they nor the module need exist.
	Optional bool `json:"optional"`

	Line   int `json:"line"`
	Column int `json:"column"`
}

// imports returns what the text needs of other modules. In TypeScript, a name that is not used as a value is a type,
// and a statement that imports only types is dropped. A session keeps them if they exist, as a later run may use them.
func (d *draft) imports() []Import {
	used := d.usedImports()
	var imports []Import
	positions := newLocator(d.text)
	for _, found := range d.Imports {
		values := Import{Specifier: found.Specifier, Exports: found.Exports}
		values.Line, values.Column = positions.at(found.Offset)
		types := values
		types.Optional = true
		for _, pair := range found.Bindings {
			if used[pair[0]] || !d.reading.TypeScript {
				values.Bindings = append(values.Bindings, pair)
			} else {
				types.Bindings = append(types.Bindings, pair)
			}
		}
		if len(values.Bindings) > 0 || len(types.Bindings) == 0 {
			imports = append(imports, values)
		}
		if len(types.Bindings) > 0 && d.role == Session {
			imports = append(imports, types)
		}
	}
	return imports
}

func (d *draft) usedImports() map[string]bool {
	if len(d.Imports) == 0 || !d.reading.TypeScript {
		return nil
	}
	used := map[string]bool{}
	for _, use := range d.References {
		used[use.Name] = used[use.Name] || !use.Declared
	}
	declared := d.declaredNames()
	for _, found := range d.Exports {
		used[found.Local] = used[found.Local] || !declared[found.Local]
	}
	return used
}

// bindImports edits the uses of imported names where that is needed, and returns the code that declares them.
func (d *draft) bindImports(imports []Import) string {
	if d.role == Session {
		return link + ".session.begin(" + link + ".imports);"
	}
	if len(imports) == 0 {
		return ""
	}
	var names []string
	d.imported = map[string]bool{}
	for _, found := range imports {
		for _, pair := range found.Bindings {
			if !d.imported[pair[0]] || d.role == Module { // where a second import of a name is the engine's to refuse
				names = append(names, pair[0])
			}
			d.imported[pair[0]] = true
		}
	}
	for _, use := range d.References {
		if d.imported[use.Name] && !use.Declared && (use.Assigned || d.LiveImports) {
			d.Edits.Replace(use.Span, d.liveUse(use))
		}
	}
	if !d.LiveImports {
		return "const{" + strings.Join(names, ",") + "}=" + link + ".imports;"
	}
	return d.showToEval(names)
}

// liveUse returns what stands for a use of an imported name. A read is a call, so that a function gets no receiver.
func (d *draft) liveUse(use syntax.Reference) string {
	text := link + ".live." + use.Name + "()"
	switch {
	case use.Assigned:
		text = link + ".imports." + use.Name
	case use.Constructed:
		text = "(" + text + ")"
	}
	if use.Shorthand {
		return use.Name + ":" + text
	}
	return text
}

// readLocal returns an expression for the value of a top-level name.
func (d *draft) readLocal(name string) string {
	if d.LiveImports && d.imported[name] && !d.declaredNames()[name] {
		return d.liveUse(syntax.Reference{Name: name})
	}
	return name
}

// showToEval declares live imports as variables too, which are brought up to date before each direct eval.
func (d *draft) showToEval(names []string) string {
	if len(d.Evals) == 0 || len(names) == 0 {
		return ""
	}
	const refresh = link + "_refresh"
	for _, arguments := range d.Evals {
		d.Edits.After(arguments.Start, refresh+"(")
		d.Edits.Before(arguments.End, ")")
	}
	var code strings.Builder
	code.WriteString("var " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ",") + ";function " + refresh + "(){")
	for _, name := range names {
		code.WriteString("try{" + name + "=" + link + ".imports." + name + "}catch{}")
	}
	return code.String() + "return arguments[0]}"
}
