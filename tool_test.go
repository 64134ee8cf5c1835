package codemode_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
)

type part struct {
	ID    int64  `json:"id"`
	Parts []part `json:"parts,omitempty"`
}

type input struct {
	Path   string          `json:"path" jsonschema:"where to write"`
	DryRun bool            `json:"dryRun,omitempty"`
	Data   codemode.Bytes  `json:"data,omitempty"`
	Root   *part           `json:"root,omitempty"`
	When   time.Time       `json:"when,omitzero"`
	Raw    json.RawMessage `json:"raw,omitempty"`
	Any    any             `json:"any,omitempty"`
}

func TestTypedToolChecksItsArgument(t *testing.T) {
	tool := codemode.NewTool("write", "", func(_ context.Context, in input) (input, error) { return in, nil })
	for args, want := range map[string]string{
		`[{"path":"<a>"}]`: `{"path":"<a>"}`,
		`[{"path":"a","data":{"__codemode_binary_v1__":"ArrayBuffer","data":"AQ=="}}]`: `{"path":"a","data":{"__codemode_binary_v1__":"Uint8Array","data":"AQ=="}}`,
		`[{"path":"a","root":{"id":9007199254740993,"parts":[{"id":1}]}}]`:             `{"path":"a","root":{"id":9007199254740993,"parts":[{"id":1}]}}`,
		`[{"path":"a","raw":{"x":1},"any":9007199254740993}]`:                          `{"path":"a","raw":{"x":1},"any":9007199254740993}`,
		`[{"path":"a","dry_run":true}]`:                                                `unknown key "dry_run". Nearest: "dryRun"`,
		`[{"Path":"a"}]`:                                                               `unknown key "Path". Nearest: "path"`,
		`[]`:                                                                           `lacks the key "path"`,
		`[{"path":null}]`:                                                              `path must be a string, not null`,
		`[{"path":1}]`:                                                                 `path must be a string, not 1`,
		`["a"]`:                                                                        `the argument must be an object, not "a"`,
		`[{"path":"a"},2]`:                                                             `takes one argument, not 2`,
		`[{"path":"a","root":{"id":1.5}}]`:                                             `root.id must be an integer`,
		`[{"path":"a","root":{"id":1,"parts":[{"idd":1}]}}]`:                           `unknown key "idd"`,
		`[{"path":"a","data":"AQ=="}]`:                                                 `data must be bytes`,
	} {
		var list []json.RawMessage
		if err := json.Unmarshal([]byte(args), &list); err != nil {
			t.Fatal(err)
		}
		reply, err := tool.Call(t.Context(), list)
		if succeeds := want[0] == '{'; succeeds && string(reply) != want || !succeeds && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s, %v; wanted %s", args, reply, err, want)
		}
	}
	for _, part := range []string{`"required":["path"]`, `"description":"where to write"`, `"format":"date-time"`, `"additionalProperties":false`} {
		if !strings.Contains(string(tool.InputSchema), part) {
			t.Errorf("the schema lacks %s: %s", part, tool.InputSchema)
		}
	}
}

func TestDecodeDoesNotHideAFailure(t *testing.T) {
	failure := &codemode.Error{Kind: codemode.KindThrow, Name: "Error", Message: "no"}
	var n int
	if err := (codemode.Result{Error: failure}).Decode(&n); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestResultSurvivesJSON(t *testing.T) {
	const text = `{"result":null,"logs":[],"stats":{"engine":"v8","durationMs":1.9,"toolCalls":1}}`
	var result codemode.Result
	err := json.Unmarshal([]byte(text), &result)
	if again, _ := json.Marshal(result); err != nil || string(again) != text || result.Stats.Duration != 1900*time.Microsecond {
		t.Errorf("%s, %v", again, err)
	}
}
