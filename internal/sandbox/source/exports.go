package source

import (
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/source/syntax"
)

// An Export is a name that a module gives to one of its own variables.
type Export struct {
	Name string `json:"name"`

	// Getter is the variable's place among the functions that the script hands to link.export.
	Getter int `json:"getter"`

	// Mutable is true if the variable may change once the module has run.
	Mutable bool `json:"mutable"`
}

func (d *draft) declaredNames() map[string]bool {
	declared := map[string]bool{syntax.DefaultName: true}
	for _, found := range d.Declared {
		declared[found.Name] = true
	}
	return declared
}

// checkExports refuses a name that is exported twice, or that JavaScript does not declare.
func (d *draft) checkExports() *syntax.Error {
	if !d.ESM {
		return nil
	}
	known, exported := d.declaredNames(), map[string]bool{}
	twice := func(name string, offset int) *syntax.Error {
		return refusal(offset, fmt.Sprintf("Multiple exports with the same name %q", name))
	}
	for _, found := range d.Imports {
		for _, pair := range found.Bindings {
			known[pair[0]] = true
		}
		for _, pair := range found.Exports {
			if exported[pair[0]] && pair[0] != "*" {
				return twice(pair[0], found.Offset)
			}
			exported[pair[0]] = true
		}
	}
	for _, found := range d.Exports {
		switch {
		case !known[found.Local] && d.reading.TypeScript: // a type
			continue
		case !known[found.Local] && d.role == Module:
			return refusal(found.Offset, fmt.Sprintf("Export '%s' is not defined", found.Local))
		case exported[found.Name]:
			return twice(found.Name, found.Offset)
		}
		exported[found.Name] = true
	}
	return nil
}

// exports fills in a module's exports, and returns a getter for each variable. To export an imported name is to export
// the other module's variable, so that becomes part of the import.
func (d *draft) exports(unit *Unit) string {
	type origin struct {
		statement *Import
		name      string
	}
	origins := map[string]origin{}
	for i := range unit.Imports {
		for _, pair := range unit.Imports[i].Bindings {
			origins[pair[0]] = origin{&unit.Imports[i], pair[1]}
		}
	}
	declared, mutable := d.declaredNames(), d.mutableNames()
	places := map[string]int{}
	var getters strings.Builder
	for _, found := range d.Exports {
		if !declared[found.Local] {
			if from, ok := origins[found.Local]; ok {
				from.statement.Exports = append(from.statement.Exports, [2]string{found.Name, from.name})
			}
			continue
		}
		if _, ok := places[found.Local]; !ok {
			places[found.Local] = len(places)
			getters.WriteString("()=>" + found.Local + ",")
		}
		unit.Exports = append(unit.Exports, Export{found.Name, places[found.Local], mutable[found.Local]})
	}
	return getters.String()
}

func (d *draft) mutableNames() map[string]bool {
	mutable := map[string]bool{}
	for _, use := range d.References {
		mutable[use.Name] = mutable[use.Name] || use.Assigned
	}
	if len(d.Evals) > 0 {
		for _, found := range d.Declared {
			mutable[found.Name] = found.Binding != syntax.Const
		}
	}
	return mutable
}
