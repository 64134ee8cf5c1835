package contract

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func install(t *testing.T) (folder string) {
	t.Helper()
	folder = t.TempDir()
	for name, text := range map[string]string{
		"counter/index.js":        `const step = require("step"); let n = 0; exports.next = () => (n += step); exports.sep = require("path").sep`,
		"underscore/index.js":     `const before = globalThis._; globalThis._ = 0; exports.before = typeof before`,
		"step/index.js":           `module.exports = 2`,
		"@shop/dual/package.json": `{"exports": {".": {"import": "./a.mjs", "require": "./a.cjs"}}}`,
		"@shop/dual/a.mjs":        `export default class Price { static zero = () => new Price() }; export const fail = () => { throw new Error("inside") }`,
		"@shop/dual/a.cjs":        `module.exports = class Price {}`,
		"files/index.js":          `import fs from "node:fs"; export default fs`,
		"incomplete/index.js":     `import "absent"`,
	} {
		path := filepath.Join(folder, "node_modules", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestPackages(t *testing.T) {
	config := pool.Config{MaxWorkers: 1, PackageDir: install(t), Packages: []string{"counter", "@shop/dual", "counter"}}
	each(t, config, func(t *testing.T, e executor) {
		if names := e.(interface{ Packages() []string }).Packages(); !slices.Equal(names, []string{"@shop/dual", "counter"}) {
			t.Errorf("the packages are %q", names)
		}
		for range 2 { // what one run does to a package, the next does not see
			const code = `import counter, { next } from "counter"; const seen = [next(), next(), counter.next()]; counter.next = () => 0; next.mark ??= 0; [seen, next.mark++]`
			testbed.WantValue(t, testbed.Run(t, e, code), "[[2,4,6],0]")
		}
		testbed.WantValue(t, testbed.Run(t, e, `import Price from "@shop/dual"; [Price.name, require("@shop/dual").name]`), `["Price","Price"]`)
		testbed.WantError(t, testbed.Run(t, e, `import "step"`), codemode.KindThrow, "Available modules: @shop/dual, counter, node:")
		testbed.WantError(t, testbed.Run(t, e, `import "counter/next"`), codemode.KindThrow, `Import from "counter" itself`)

		failed := testbed.Run(t, e, "import { fail } from '@shop/dual'\nfail()")
		if failed.Error == nil || failed.Error.Line != 2 {
			t.Errorf("wanted an error on line 2, got %s", testbed.Show(failed))
		}

		// A request's module comes before a package, but not within one.
		modules := map[string]string{"@shop/dual": "export default 1", "path": "exports.sep = '|'"}
		const code = `import own from "@shop/dual"; import { sep } from "counter"; [own, require("@shop/dual").default, sep]`
		testbed.WantValue(t, testbed.Execute(t, e, codemode.Request{Code: code, Modules: modules}), `[1,1,"/"]`)
	})
}

func TestAPackageMayLookAtTheNameThatItIsLoadedFor(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		kept, err := durable.New(testbed.New(t, pool.Config{Engine: engine, PackageDir: install(t), Packages: []string{"underscore"}}), durable.Config{})
		if err != nil {
			t.Fatal(err)
		}
		for _, code := range []string{`const _ = require("underscore")`, `const { default: _ } = await import("underscore")`} {
			testbed.WantValue(t, testbed.Execute(t, kept, codemode.Request{Code: code + "; _.before", Session: fmt.Sprint(len(code))}), `"undefined"`)
		}
	})
}

func TestAPackageThatCannotBeOfferedIsRefusedAtOnce(t *testing.T) {
	folder := install(t)
	for name, cause := range map[string]string{
		"absent": "not found in node_modules", "counter@2": "without a version", "./counter": "not a package's name", "": "not a package's name",
		"counter/../step": "not a package's name", "node:fs": "a module of Node", "files": `imports Node's "node:fs"`, "incomplete": `Could not resolve "absent"`,
	} {
		_, err := pool.New(pool.Config{PackageDir: folder, Packages: []string{name}})
		testbed.WantFault(t, err, codemode.FaultInvalidRequest, cause)
	}
}

func TestAChangedModuleIsCompiledAgain(t *testing.T) {
	each(t, pool.Config{MaxWorkers: 1}, func(t *testing.T, e executor) {
		for _, value := range []string{"1", "2", "1"} {
			request := codemode.Request{Code: `require("m")`, Modules: map[string]string{"m": "module.exports = " + value}}
			testbed.WantValue(t, testbed.Execute(t, e, request), value)
		}
	})
}
