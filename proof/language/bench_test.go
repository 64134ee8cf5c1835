package language

import (
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/npm"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// BenchmarkImport times warm runs that import a package: offered by the pool, or sent as a module with each request.
func BenchmarkImport(b *testing.B) {
	folder := testbed.Need(b, "CODEMODE_LANGUAGE_PEERS")
	programs := []struct{ name, imports, code string }{
		{"empty", "", "1"},
		{"unused-zod", "zod", "1"},
		{"lodash", "lodash", `import _ from "lodash"; _.sum([1, 2])`},
		{"zod", "zod", `import { z } from "zod"; z.object({ n: z.number() }).parse({ n: 1 })`},
	}
	for _, engine := range []pool.Engine{pool.QuickJS, pool.V8} {
		for _, program := range programs {
			var names []string
			if program.imports != "" {
				names = []string{program.imports}
			}
			b.Run(string(engine)+"/package/"+program.name, func(b *testing.B) {
				repeat(b, pool.Config{Engine: engine, Packages: names, PackageDir: folder}, codemode.Request{Code: program.code})
			})
			b.Run(string(engine)+"/module/"+program.name, func(b *testing.B) {
				bundles, err := npm.Bundle(folder, names)
				if err != nil || len(bundles) == 0 {
					b.Skip("there is no module to send: ", err)
				}
				repeat(b, pool.Config{Engine: engine}, codemode.Request{Code: program.code, Modules: map[string]string{bundles[0].Name: bundles[0].Text}})
			})
		}
	}
}

func repeat(b *testing.B, config pool.Config, request codemode.Request) {
	config.MaxWorkers = 1
	executor := testbed.New(b, config)
	run := func() {
		if result := testbed.Execute(b, executor, request); result.Error != nil {
			b.Fatal(result.Error)
		}
	}
	run()
	for b.Loop() {
		run()
	}
}
