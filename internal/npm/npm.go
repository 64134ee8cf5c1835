// Package npm bundles installed npm packages into modules that a guest can import. It only reads files: it downloads
// nothing, and runs none of a package's code.
package npm

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/codemode/codemode/internal/workerproto"
)

// mostBytes bounds all bundles together, which each worker holds.
const mostBytes = 32 << 20

// Bundle returns a module for each package, found as Node would find it from a folder. A name may have a subpath, as
// lodash/fp does. Where require must get something other than import does, a second module has that.
func Bundle(folder string, names []string) ([]workerproto.Source, error) {
	if len(names) == 0 {
		return nil, nil
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	var modules []workerproto.Source
	size := 0
	for _, name := range names {
		bundled, err := bundlePackage(folder, name)
		if err != nil {
			return nil, fmt.Errorf("package %q: %w", name, err)
		}
		for _, module := range bundled {
			size += len(module.Text)
		}
		if size > mostBytes {
			return nil, fmt.Errorf("package %q: with it, the packages come to more than %d MiB", name, mostBytes>>20)
		}
		modules = append(modules, bundled...)
	}
	return modules, nil
}

func checkName(name string) error {
	parts := strings.Split(name, "/")
	switch {
	case strings.HasPrefix(name, "node:"):
		return errors.New("that is a module of Node, and not a package")
	case strings.LastIndex(name, "@") > 0:
		return errors.New("name it without a version: the one that is installed is used")
	case slices.Contains(parts, "") || slices.Contains(parts, "..") || strings.HasPrefix(name, ".") || strings.ContainsAny(name, `\:#*`):
		return errors.New("that is not a package's name, such as lodash or @scope/name; offer a file as a module")
	}
	return nil
}

func bundlePackage(folder, name string) ([]workerproto.Source, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	imported, err := build(folder, name, api.ResolveJSImportStatement, api.FormatESModule)
	if err == nil && !imported.esm { // as an ES module it would have no names but default
		imported, err = build(folder, name, api.ResolveJSImportStatement, api.FormatCommonJS)
	}
	if err != nil {
		return nil, err
	}
	modules := []workerproto.Source{{Name: name, Text: imported.text}}
	if !imported.esm || !slices.Contains(imported.exports, "default") {
		return modules, nil // require can take the same
	}
	// The package's CommonJS build may export what is here the default. If it has none that works, require goes without.
	required, err := build(folder, name, api.ResolveJSRequireCall, api.FormatCommonJS)
	if err == nil && !required.esm {
		modules = append(modules, workerproto.Source{Name: name + workerproto.RequireSuffix, Text: required.text})
	}
	return modules, nil
}

// A bundle is a package and its dependencies in one text.
type bundle struct {
	text    string
	esm     bool // its entry point is an ES module
	exports []string
}

// A metafile is what is needed of esbuild's account of a build.
type metafile struct {
	Inputs  map[string]struct{ Format string }
	Outputs map[string]struct {
		EntryPoint string
		Exports    []string
		Imports    []struct{ Path, Kind string }
	}
}

func build(folder, name string, kind api.ResolveKind, format api.Format) (bundle, error) {
	built := api.Build(optionsFor(folder, name, kind, format))
	if len(built.Errors) > 0 {
		return bundle{}, describe(built.Errors[0])
	}
	if len(built.OutputFiles) != 1 {
		return bundle{}, errors.New("it has more than JavaScript")
	}
	var meta metafile
	if err := json.Unmarshal([]byte(built.Metafile), &meta); err != nil {
		return bundle{}, err
	}
	result := bundle{text: string(built.OutputFiles[0].Contents)}
	for _, output := range meta.Outputs {
		result.esm, result.exports = meta.Inputs[output.EntryPoint].Format == "esm", output.Exports
		for _, needed := range output.Imports {
			// One that is required may be optional, or needed by only a part of the package.
			if needed.Kind == "import-statement" && isNodeModule(needed.Path) && !isAvailable(needed.Path) {
				return bundle{}, fmt.Errorf("it imports Node's %q, which programs do not have", needed.Path)
			}
		}
	}
	return result, nil
}

func describe(message api.Message) error {
	if message.Location == nil {
		return errors.New(message.Text)
	}
	return fmt.Errorf("%s (%s:%d)", message.Text, message.Location.File, message.Location.Line)
}

// optionsFor prefers a package's builds for workers and browsers, whose globals are the ones that a guest has.
func optionsFor(folder, name string, kind api.ResolveKind, format api.Format) api.BuildOptions {
	return api.BuildOptions{
		AbsWorkingDir:    folder,
		EntryPoints:      []string{"package"},
		Outfile:          "bundle.js", // it is not written
		Bundle:           true,
		Metafile:         true,
		Format:           format,
		Platform:         api.PlatformBrowser,
		Conditions:       []string{"worker"},
		MainFields:       []string{"browser", "main", "module"},
		Define:           map[string]string{"process.env.NODE_ENV": `"production"`, "global": "globalThis"},
		TsconfigRaw:      "{}",
		KeepNames:        true,
		MinifyWhitespace: true,
		LineLimit:        500,
		LegalComments:    api.LegalCommentsNone,
		LogLevel:         api.LogLevelSilent,
		Plugins:          []api.Plugin{resolver(folder, name, kind)},
	}
}
