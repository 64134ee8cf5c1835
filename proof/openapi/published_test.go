// These tests prove providers/openapi against a real API, a validator and published descriptions.
package openapi_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/openapi"
	"github.com/codemode/codemode/typegen"
)

func peer(t *testing.T, path string) string {
	return filepath.Join(testbed.Need(t, "CODEMODE_OPENAPI_PEERS"), path)
}

const github = "@octokit/openapi/generated/api.github.com.json"

// load fails the test if any part of the description is left out.
func load(t *testing.T, config openapi.Config) codemode.Provider {
	t.Helper()
	config.OnWarning = func(message string) {
		if strings.Contains(message, "left out") {
			t.Errorf("%s: %s", config.Spec, message)
		}
	}
	provider, err := openapi.Load(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

// countOperations counts without the code under test.
func countOperations(t *testing.T, path string) (count int) {
	var spec struct {
		Paths map[string]map[string]json.RawMessage
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, item := range spec.Paths {
		var ref string
		if json.Unmarshal(item["$ref"], &ref) == nil {
			item = spec.Paths[strings.ReplaceAll(strings.TrimPrefix(ref, "#/paths/"), "~1", "/")]
		}
		for _, method := range strings.Fields("get put post delete options head patch trace") {
			if item[method] != nil {
				count++
			}
		}
	}
	return count
}

func TestEveryExampleLoadsAndCompiles(t *testing.T) {
	examples, _ := filepath.Glob(peer(t, "@readme/oas-examples/*/json/*.json"))
	if len(examples) < 60 {
		t.Fatalf("there are only %d examples", len(examples))
	}
	workshop, _ := filepath.Glob(peer(t, "@readme/oas-examples/*/json/*/*.json"))
	inYAML, _ := filepath.Glob(peer(t, "@readme/oas-examples/*/yaml/*.yaml"))
	var providers []codemode.Provider
	for _, path := range append(append(examples, workshop...), inYAML...) {
		provider := load(t, openapi.Config{Name: fmt.Sprint("api", len(providers)), Spec: path})
		providers = append(providers, provider)
		if filepath.Ext(path) == ".json" && len(provider.Tools) != countOperations(t, path) {
			t.Errorf("%s has %d operations, and %d tools", path, countOperations(t, path), len(provider.Tools))
		}
	}
	t.Logf("%d in JSON, %d in YAML", len(examples)+len(workshop), len(inYAML))
	providers = append(providers, load(t, openapi.Config{Name: "pets", Spec: peer(t, "@readme/oas-examples/3.0/yaml/petstore.yaml")}))
	testbed.TypeCheck(t, typegen.Declarations(providers...), "testdata/petstore.mts")
}

func TestGitHubLoadsAndCompiles(t *testing.T) {
	provider := load(t, openapi.Config{Name: "github", Spec: peer(t, github)})
	if want := countOperations(t, peer(t, github)); len(provider.Tools) != want {
		t.Errorf("there are %d tools for %d operations", len(provider.Tools), want)
	}
	declarations := typegen.Declarations(provider)
	t.Logf("%d tools, declared in %d bytes", len(provider.Tools), len(declarations))
	if n := strings.Count(declarations, "_simple_user = "); n > 2 { // and nullable_simple_user
		t.Errorf("a user is declared %d times", n)
	}
	testbed.TypeCheck(t, declarations, "testdata/github.mts")
}
