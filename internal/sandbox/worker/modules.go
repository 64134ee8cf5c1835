package worker

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/source"
	"github.com/codemode/codemode/internal/workerproto"
)

// A module is an entry of the request's module map that the guest has asked for. Its exported fields are the plan
// that guest/js/core/modules.js reads.
type module struct {
	script string
	unit   *source.Unit // nil for JSON, and for a mistake

	JSON    bool            `json:"json"`
	ESM     bool            `json:"esm"`
	Imports []source.Import `json:"imports"`
	Mistake string          `json:"mistake"`
	Line    int             `json:"line"`
	Column  int             `json:"column"`
}

var extensions = []string{"", ".js", ".mjs", ".cjs", ".ts", ".json", "/index.js", "/index.ts"}

// resolve takes the importing module's name and a specifier, and returns the name in the map, or undefined.
//
// The map's names are read as paths: "./b" in "lib/a.js" finds "lib/b.js", and "./a.js" and "a.js" are the same.
func (r *run) resolve(args []engine.Value) (engine.Value, error) {
	referrer, specifier := string(args[0].Data), string(args[1].Data)
	if args[1].Kind == engine.Oversized || len(specifier) > longestName {
		return nothing, nil
	}
	if strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../") {
		specifier = path.Join(path.Dir(referrer), specifier)
	}
	for _, extension := range extensions {
		for _, entry := range r.Modules {
			if strings.TrimPrefix(entry.Name, "./") == specifier+extension {
				return engine.StringOf(entry.Name), nil
			}
		}
	}
	return nothing, nil
}

// moduleNames returns the map's names, each after a comma and a space.
func (r *run) moduleNames([]engine.Value) (engine.Value, error) {
	const shown = 50
	var list strings.Builder
	for _, entry := range r.Modules[:min(len(r.Modules), shown)] {
		list.WriteString(", " + names.Shorten(entry.Name))
	}
	if len(r.Modules) > shown {
		list.WriteString(", …")
	}
	return engine.StringOf(list.String()), nil
}

// script takes a name, prepares that module, and returns its script. It returns undefined if the map has no such name.
func (r *run) script(args []engine.Value) (engine.Value, error) {
	name := string(args[0].Data)
	i := slices.IndexFunc(r.Modules, func(entry workerproto.Source) bool { return entry.Name == name })
	if i < 0 {
		return nothing, nil
	}
	prepared := &module{JSON: strings.HasSuffix(name, ".json")}
	if prepared.JSON {
		prepared.script = strings.TrimPrefix(r.Modules[i].Text, "\uFEFF")
	} else if unit, mistake := source.Prepare(r.Modules[i].Text, source.Module, r.Nesting); mistake != nil {
		prepared.Mistake, prepared.Line, prepared.Column = mistake.Message+" in the module "+name, mistake.Line, mistake.Column
	} else {
		prepared.script, prepared.unit, prepared.ESM, prepared.Imports = unit.Script, unit, unit.ESM, unit.Imports
	}
	if r.modules == nil {
		r.modules = map[string]*module{}
	}
	r.modules[name] = prepared
	return engine.StringOf(prepared.script), nil
}

// plan takes the name of a module whose script has been asked for.
func (r *run) plan(args []engine.Value) (engine.Value, error) {
	text, err := json.Marshal(r.modules[string(args[0].Data)])
	return engine.TextOf(text), err
}
