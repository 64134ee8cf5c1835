package worker

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/source"
	"github.com/codemode/codemode/internal/workerproto"
)

// A module is something that the guest can import, other than a built-in one.
type module struct {
	name, text string
	isPackage  bool
}

// A plan is what guest/js/core/modules.js must know of a module before it compiles it.
type plan struct {
	Kind    string          `json:"kind"`
	Key     string          `json:"key"` // the same for the same text
	Package bool            `json:"package"`
	Awaits  bool            `json:"awaits"`
	Imports []source.Import `json:"imports"`
	Exports []source.Export `json:"exports"`
	Mistake string          `json:"mistake"`
	Line    int             `json:"line"`
	Column  int             `json:"column"`
}

const packageNesting = 1000

var extensions = []string{"", ".js", ".mjs", ".cjs", ".ts", ".json", "/index.js", "/index.ts"}

// index returns the run's modules by their paths. It depends only on the request and the pool's packages.
func (r *run) index() map[string]*module {
	if r.modules != nil {
		return r.modules
	}
	r.modules = make(map[string]*module, len(r.Modules))
	for _, entry := range r.packages {
		r.modules[entry.Name] = &module{name: entry.Name, text: entry.Text, isPackage: true}
	}
	for _, entry := range slices.Backward(r.Modules) { // so that the first of "./a.js" and "a.js" stays
		r.modules[pathOf(entry.Name)] = &module{name: entry.Name, text: entry.Text}
	}
	return r.modules
}

func pathOf(name string) string { return strings.TrimPrefix(name, "./") }

func (m *module) isJSON() bool { return strings.HasSuffix(m.name, ".json") && !m.isPackage }

func (r *run) options(live bool) source.Options {
	return source.Options{Nesting: r.Nesting, QuickJS: r.engine.Name() == "quickjs", LiveImports: live}
}

// prepare makes a program ready for this worker's engine.
func (r *run) prepare(code string, role source.Role) (*source.Unit, *source.Error) {
	return source.Prepare(code, role, r.options(false))
}

func (r *run) prepareModule(m *module, live bool) unitEntry {
	options := r.options(live)
	if m.isPackage { // the operator chose it, so a run's limit does not apply
		options.Nesting = packageNesting
		return preparedPackages.get(m.text, source.Module, options)
	}
	return prepared.get(m.text, source.Module, options)
}

// unitOf returns what the guest compiles for the program or a module, or nil if there is no such script.
func (r *run) unitOf(name string, live bool) *source.Unit {
	var unit *source.Unit
	switch m := r.index()[pathOf(name)]; {
	case name == programName && !live:
		unit, _ = r.preparedProgram()
	case name == programName:
		unit = prepared.get(r.Code, source.Program, r.options(true)).unit
	case m != nil && !m.isJSON():
		unit = r.prepareModule(m, live).unit
	}
	return unit
}

// resolve takes the importing module's name, a specifier and whether it is for require. It returns a module's name,
// or undefined.
//
// The map's names are read as paths: "./b" in "lib/a.js" finds "lib/b.js", and "./a.js" and "a.js" are the same.
func (r *run) resolve(args []engine.Value) (engine.Value, error) {
	referrer, specifier := string(args[0].Data), string(args[1].Data)
	if args[1].Kind == engine.Oversized || len(specifier) > longestName {
		return nothing, nil
	}
	if from := r.index()[referrer]; from != nil && from.isPackage {
		return nothing, nil // a bundle lacks only Node's modules, which no module of the request may stand in for
	}
	specifier = strings.TrimPrefix(specifier, "npm:")
	if strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../") {
		specifier = path.Join(path.Dir(referrer), specifier)
	}
	for _, extension := range extensions {
		found := r.index()[specifier+extension]
		if found != nil && !found.isPackage {
			return engine.StringOf(found.name), nil
		}
	}
	if len(args) > 2 && args[2].Number != 0 && r.index()[specifier+workerproto.RequireSuffix] != nil {
		specifier += workerproto.RequireSuffix
	}
	if r.index()[specifier] == nil {
		return nothing, nil
	}
	return engine.StringOf(specifier), nil
}

// moduleNames returns the names of the modules, each after a comma and a space.
func (r *run) moduleNames([]engine.Value) (engine.Value, error) {
	const shown = 50
	index := r.index()
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(index)), func(key string) bool {
		name, isForRequire := strings.CutSuffix(key, workerproto.RequireSuffix)
		return isForRequire && index[key].isPackage && index[name] != nil
	})
	var list strings.Builder
	for i, key := range keys {
		if i == shown {
			list.WriteString(", …")
			break
		}
		list.WriteString(", " + names.Shorten(index[key].name))
	}
	return engine.StringOf(list.String()), nil
}

// modulesKey returns a text that changes when a session's run brings other modules than the last did.
func (r *run) modulesKey([]engine.Value) (engine.Value, error) {
	digest := sha256.New()
	for _, entry := range r.Modules {
		fmt.Fprintf(digest, "%d %d %s%s", len(entry.Name), len(entry.Text), entry.Name, entry.Text)
	}
	return engine.StringOf(hex.EncodeToString(digest.Sum(nil))), nil
}

// plan takes a name that resolve returned, or a built-in module's, and returns the JSON of a plan.
func (r *run) plan(args []engine.Value) (engine.Value, error) {
	text, err := json.Marshal(r.planOf(r.index()[pathOf(string(args[0].Data))]))
	return engine.TextOf(text), err
}

func (r *run) planOf(m *module) plan {
	switch {
	case m == nil:
		return plan{Kind: "builtin"}
	case m.isJSON():
		return plan{Kind: "json"}
	}
	entry := r.prepareModule(m, false)
	unit, mistake := entry.unit, entry.mistake
	if mistake != nil {
		return plan{Mistake: inModule(mistake.Message, m.name), Line: mistake.Line, Column: mistake.Column}
	}
	result := plan{Kind: "common", Key: entry.digest, Package: m.isPackage, Awaits: unit.Awaits, Imports: unit.Imports, Exports: unit.Exports}
	if unit.ESM {
		result.Kind = "esm"
	}
	return result
}

func inModule(message, name string) string { return message + " in the module " + names.Shorten(name) }

// script takes a module's name, or "" for the program, and whether its imports are to be live. It returns the script,
// or the text of a JSON module.
func (r *run) script(args []engine.Value) (engine.Value, error) {
	name, live := string(args[0].Data), args[1].Number != 0
	if m := r.index()[pathOf(name)]; m != nil && m.isJSON() {
		return engine.StringOf(strings.TrimPrefix(m.text, "\uFEFF")), nil
	}
	if name == "" && r.Session { // whose imports are globals, and always live
		return nothing, nil
	}
	if name == "" {
		name = programName
	}
	if unit := r.unitOf(name, live); unit != nil {
		return engine.StringOf(unit.Script), nil
	}
	return nothing, nil
}

// refusal takes the engine's message for a script that it did not compile, and the frame that it blames. It returns
// the JSON of a better message and frame.
func (r *run) refusal(args []engine.Value) (engine.Value, error) {
	message, stack := string(args[0].Data), string(args[1].Data)
	f, _ := parseFrame(stack)
	name, unit := r.scriptOf(f.file)
	if unit != nil {
		mistake := unit.Refusal(message, r.engine.Position(unit.Script, f.line, f.column))
		message, stack = mistake.Message, frame{file: name, line: mistake.Line, column: mistake.Column}.String()
	}
	if unit != nil && name != programName {
		message = inModule(message, name)
	}
	text, err := json.Marshal([]string{message, stack})
	return engine.TextOf(text), err
}
