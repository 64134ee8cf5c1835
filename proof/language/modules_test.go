package language

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// compareWithNode runs each case of a file in Node, as a module, and twice on one worker of each engine: the second
// run reads compiled code. Where Node throws, only the error's name is compared. The global seen is an empty array.
func compareWithNode(t *testing.T, file string, config pool.Config) {
	t.Helper()
	cases := testbed.ReadCases(t, file)
	var folders []map[string]string
	for _, c := range cases {
		files := map[string]string{"main.mjs": c.Code}
		maps.Copy(files, c.Request(t).Modules)
		folders = append(folders, files)
	}
	var outcomes []struct {
		Result         json.RawMessage
		Error, Message string
	}
	node(t, "modules.mjs", folders, &outcomes)
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config.Engine, config.MaxWorkers = engine, 1
		executor := testbed.New(t, config)
		for i, c := range cases {
			t.Run(c.Name, func(t *testing.T) {
				request, want := c.Request(t), outcomes[i]
				request.Providers = []codemode.Provider{{Name: "tools", Prelude: "globalThis.seen = []"}}
				if _, fails := c.Want("fails"); fails != (want.Error != "") {
					t.Fatalf("in Node: %s %s %s", want.Result, want.Error, want.Message)
				}
				for range 2 {
					result := testbed.Execute(t, executor, request)
					if want.Error == "" {
						testbed.WantValue(t, result, string(want.Result))
					} else if result.Error == nil || result.Error.Name != want.Error {
						t.Errorf("wanted %s: %s\ngot %s", want.Error, want.Message, testbed.Show(result))
					}
				}
			})
		}
	})
}

func TestModulesAgreeWithNode(t *testing.T) {
	compareWithNode(t, "testdata/modules.txt", pool.Config{})
}

func TestPackagesAgreeWithNode(t *testing.T) {
	compareWithNode(t, "testdata/packages.txt", pool.Config{
		PackageDir: testbed.Need(t, "CODEMODE_LANGUAGE_PEERS"),
		Packages:   []string{"lodash", "lodash/get.js", "date-fns", "luxon", "zod", "papaparse", "yaml", "cheerio", "jsonpath-plus"},
	})
}
