package argcheck_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/schema/argcheck"
)

// Each schema is followed by arguments, with what is wrong with them after =>, or what is sent in their place after ->.
const cases = `
{"properties":{"path":{"type":"string"},"dryRun":{"type":"boolean"},"edits":{"items":{"properties":{"oldText":{}}}}},"required":["path"]}
	{"path":"a","dryRun":true,"edits":[{"oldText":1}]}
	{"path":"a","dry_run":true} => the argument has the unknown key "dry_run". Nearest: "dryRun"
	{"Path":"a"} => unknown key "Path". Nearest: "path"
	{"path":"a","edits":[{},{"old_text":""}]} => edits[1] has the unknown key "old_text"
	{"path":"a","dryRun":"true"} => dryRun must be a boolean, not "true"
	{"path":"a","dryRun":null} -> {"path":"a"}
	{ "dryRun" : null , "path":"a"} -> { "path":"a"}
	{"path":null} => path must be a string, not null
	{"file":"a"} => unknown key "file". Nearest: "path", which is required
	{"dry_run":true} => unknown key "dry_run". Nearest: "dryRun", "path", "edits". It also lacks the key "path"
	null => lacks the key "path"
	"a" => it takes one object: { path, dryRun, edits }
{"properties":{}}
	{"any":1}
{"properties":{},"additionalProperties":false}
	{"any":1} => unknown key "any"
{"properties":{"a":{}},"additionalProperties":true}
	{"b":1}
{"properties":{"a":{}},"additionalProperties":{"type":"integer"}}
	{"b":1.0,"c":12345678901234567890}
	{"b":1.5} => b must be an integer, not 1.5
{"properties":{"a":false},"patternProperties":{"^x-":{"type":"string"}}}
	{"x-b":""}
	{"y":""} => unknown key "y"
	{"a":1} => a is not allowed
{"allOf":[{"$ref":"#/$defs/a~1b"},{"properties":{"c":{}}}],"$defs":{"a/b":{"properties":{"a":{"enum":["x",2]}}}}}
	{"a":2.0,"c":1}
	{"a":"y"} => a must be "x" or 2, not "y"
	{"d":1} => unknown key "d"
{"oneOf":[{"properties":{"kind":{"const":"a"},"n":{"minimum":1}},"required":["kind"]},{"properties":{"kind":{"const":"b"},"s":{"maxLength":1}},"required":["kind","s"]}]}
	{"kind":"b","s":"😀"}
	{"kind":"b"} => lacks the key "s"
	{"s":"ab","kind":"b"} => s must have at most 1 character, not 2
	{"kind":"a","n":0} => n must be at least 1, not 0
	{"kind":"a","m":0} => unknown key "m"
{"properties":{"a":{},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}],"if":{},"then":{"properties":{"c":{}}}}
	{"b":1,"c":1}
	{} => lacks the key "a"
{"properties":{"v":{"anyOf":[{"properties":{"k":{}},"type":"object"},{"type":"null"}]},"w":{"type":"string","nullable":true}}}
	{"v":null,"w":null}
	{"v":1} => v must be an object or null, not 1
	{"v":{"j":1}} => v has the unknown key "j"
{"properties":{"name":{"pattern":"^[a-z]+$"},"children":{"type":"array","maxItems":1,"items":{"$ref":"#"}}}}
	{"children":[{"children":[{"name":"a"}]}]}
	{"children":[{"children":[{"name":"A"}]}]} => children[0].children[0].name must match
	{"children":[{},{}]} => at most 1 item
{"properties":{"old":{"items":[{"type":"string"}],"additionalItems":false},"new":{"prefixItems":[{}],"items":{"exclusiveMaximum":3}}}}
	{"old":["a"],"new":[9,2]}
	{"old":["a",1]} => old[1] is not allowed
	{"new":[9,3]} => new[1] must be less than 3
{"$ref":"#","anyOf":[{"$ref":"#"}],"required":true,"properties":{"a":{"$ref":"https://example.com/a"},"b":{"type":"str","pattern":"(?=x)"},"c":7}}
	{"a":1,"b":"y","c":1}
	{"d":1} => unknown key "d"
{"allOf":[{"$ref":"base.json"},{"properties":{"a":{"anyOf":[{"type":"string","nullable":true},{"type":"number"}]}}}]}
	{"a":null,"fromBase":1}
	{"a":true} => a must be a string or a number
{"properties":{"a\"":{"type":"string"},"b":{"type":"string"},"c":{"type":["string","null"]},"d":{"items":{"$ref":"#"}}},"additionalProperties":{"type":"string"}}
	{"a\"":null,"b":null} -> {}
	{"a\"":null,"b":null,"c":null} -> {"c":null}
	{"c":null,"a\"":null,"b":null,"d":[{"b":null},{"b":"null"}]} -> {"c":null,"d":[{},{"b":"null"}]}
	{"other":null} => other must be a string, not null
{"anyOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"a":{"type":"null"}}}]}
	{"a":null}
{"anyOf":[{"properties":{"a":{"type":"string"},"b":{"const":1}}},{"properties":{"a":{},"b":{},"c":{"type":"string"}}}]}
	{"a":null,"b":2,"c":null} -> {"a":null,"b":2}
{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"a":{"$ref":"#/definitions/list","maxItems":1}},"definitions":{"list":{"type":"array"}}}
	{"a":[1,2]}
	{"a":1} => a must be an array
{"properties":{"a":{"$ref":"#/$defs/list","maxItems":1}},"$defs":{"list":{"type":"array"}}}
	{"a":[1,2]} => at most 1 item
{"$id":"https://a.example/x/root.json","properties":{"a":{"$ref":"item.json"},"b":{"$ref":"#n"},"c":{"$ref":"/x/item.json#n"}},"$defs":{"item":{"$id":"item.json","$ref":"#/$defs/n","$defs":{"n":{"$anchor":"n","type":"string"}}},"n":{"$anchor":"n","type":"number"}}}
	{"a":"","b":1,"c":""}
	{"a":1} => a must be a string
	{"b":""} => b must be a number
	{"c":1} => c must be a string
{"properties":{"a":{}},"dependentRequired":{"b":["c"]},"if":{"properties":{"d":{"const":1}}},"then":{"patternProperties":{"^x":{}}}}
	{"a":1,"b":1,"c":1,"d":1,"x1":1}
	{"e":1} => unknown key "e"
{"properties":{"a":{"enum":[[1,{"k":"é"}],true]}}}
	{"a":[1.0,{"k":"\u00e9"}]}
	{"a":[1,{}]} => a must be [1,{"k":"é"}] or true, not an array
{"type":"integer"}
	3
	"3" => the argument must be an integer, not "3"
{
	{"a":1}`

func TestCheck(t *testing.T) {
	var schema *argcheck.Schema
	for line := range strings.Lines(cases[1:]) {
		if line[0] != '\t' {
			schema = argcheck.Compile([]byte(line))
			continue
		}
		argument, want, wrong := strings.Cut(strings.TrimSpace(line), " => ")
		argument, changed, _ := strings.Cut(argument, " -> ")
		sent, err := schema.Check(t.Context(), []json.RawMessage{[]byte(argument)}, argcheck.Reading{DropsNulls: true})
		if wrong && (err == nil || !strings.Contains(err.Error(), want)) || !wrong && string(sent) != cmp.Or(changed, argument) {
			t.Errorf("%s\ngot %s, %v", line, sent, err)
		}
	}
}

func TestUnionsCannotMultiplyWithoutEnd(t *testing.T) {
	schema := argcheck.Compile([]byte(`{"anyOf":[{"properties":{"a":{"$ref":"#"}},"type":"object"},{"properties":{"a":{"$ref":"#"}},"type":"object"}]}`))
	argument := strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100)
	if _, err := schema.Check(t.Context(), []json.RawMessage{[]byte(argument)}, argcheck.Reading{DropsNulls: true}); err == nil || !strings.Contains(err.Error(), "too many readings") {
		t.Errorf("got %v", err)
	}
}

func TestUnknownKeysDoNotEachReadTheWholeSchema(t *testing.T) {
	keys := func(prefix string, n int) string {
		members := make([]string, n)
		for i := range members {
			members[i] = fmt.Sprintf(`"%s%d":{}`, prefix, i)
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	schema, began := argcheck.Compile([]byte(`{"properties":`+keys("known", 1000)+`}`)), time.Now()
	if _, err := schema.Check(t.Context(), []json.RawMessage{[]byte(keys("wrong", 20_000))}, argcheck.Reading{DropsNulls: true}); err == nil || time.Since(began) > 10*time.Second {
		t.Errorf("got %v after %v", err, time.Since(began))
	}
}

func TestACheckEndsWithItsRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	schema := argcheck.Compile([]byte(`{"items":{"type":"object"}}`))
	args := []json.RawMessage{[]byte("[" + strings.Repeat("{},", 100_000) + "{}]")}
	allocations := testing.AllocsPerRun(1, func() {
		if _, err := schema.Check(ctx, args, argcheck.Reading{DropsNulls: true}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	if allocations > 1000 {
		t.Errorf("it went on for %v allocations", allocations)
	}
}

// liveHeap is a context that measures the heap when the check looks at it.
type liveHeap struct {
	context.Context
	polls int
	peak  uint64
}

func (l *liveHeap) Err() error {
	if l.polls%16 == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		l.peak = max(l.peak, stats.HeapAlloc)
	}
	l.polls++
	return nil
}

func TestACheckBuildsNoTree(t *testing.T) {
	schema := argcheck.Compile([]byte(`{"items":{"properties":{"a":{"type":"integer"}}}}`))
	argument := []byte("[" + strings.Repeat(`{"a":1},`, 1<<17) + "{}]")
	before, during := &liveHeap{Context: t.Context()}, &liveHeap{Context: t.Context()}
	_ = before.Err()
	if _, err := schema.Check(during, []json.RawMessage{argument}, argcheck.Reading{DropsNulls: true}); err != nil || during.polls < 32 {
		t.Fatalf("got %v, after %d looks at the context", err, during.polls)
	}
	if during.peak > before.peak+uint64(len(argument)) {
		t.Errorf("the heap grew from %d to %d bytes, for %d of text", before.peak, during.peak, len(argument))
	}
}
