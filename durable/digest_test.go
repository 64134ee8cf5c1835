package durable

import (
	"testing"

	"github.com/codemode/codemode/internal/jsonx"
)

func TestValueDigest(t *testing.T) {
	for _, same := range [][2]string{
		{`[{"a":1,"b":{"c":[],"d":{}}}]`, ` [ {"b": {"d":{}, "c":[]}, "a":1} ]`},
		{`{"}":"\\","\"":",]"}`, `{"\"":",]","}":"\\"}`},
		{`not JSON`, `not JSON`},
	} {
		if jsonx.Digest([]byte(same[0])) != jsonx.Digest([]byte(same[1])) {
			t.Errorf("%s and %s differ", same[0], same[1])
		}
	}
	seen := map[string]string{}
	for _, text := range []string{
		``, `[]`, `[[]]`, `[{}]`, `[null]`, `[1,2]`, `[2,1]`, `[12]`, `[[1],2]`, `[[1,2]]`, `["1",2]`, `["1,2"]`, `1`, `"1"`,
		`[9007199254740993]`, `[9007199254740992]`, `["\ud800"]`, `["\ud801"]`,
		`{"a":1,"b":2}`, `{"a":2,"b":1}`, `{"a":{"b":2}}`, `{"a":1}`, `{"a":1,"b":null}`,
	} {
		digest := jsonx.Digest([]byte(text))
		if other, taken := seen[digest]; taken {
			t.Errorf("%s and %s are the same", text, other)
		}
		seen[digest] = text
	}
}
