package mcp_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/providers/mcp"
)

var jsonValue = regexp.MustCompile(`:("[^"]*"|\d+|true|\[\]|\{\})`)

// damage replaces one value of a message by one of another type, or cuts the message short.
func damage(random *rand.Rand, text string) string {
	if random.IntN(8) == 0 {
		return text[:random.IntN(len(text))]
	}
	others := []string{"null", "[]", "{}", `""`, "-1", "1e999", "true", "[null]", `"\ud83d"`, "NaN", "\"\xe9\""}
	values := jsonValue.FindAllStringSubmatchIndex(text, -1)
	at := values[random.IntN(len(values))]
	return text[:at[2]] + others[random.IntN(len(others))] + text[at[3]:]
}

func TestADamagedAnswerEndsItsCallAtOnce(t *testing.T) {
	t.Parallel()
	results := map[string]string{
		"server/discover": `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"resources":{}},"instructions":"a"}`,
		"tools/list": `{"ttlMs":9999,"tools":[{"name":"write","description":"a","annotations":{},"outputSchema":{},
			"inputSchema":{"type":"object","properties":{"a":{"type":"string","x-mcp-header":"A"},"b":{}},"$defs":{}}}]}`,
		"tools/call": `{"resultType":"task","taskId":"t","pollIntervalMs":1}`,
		"tasks/get":  `{"status":"completed","result":{"content":[{"type":"text","text":"1"},{"type":"resource","resource":{}}],"structuredContent":{}}}`,
	}
	methods := []string{"server/discover", "tools/list", "tools/call", "tasks/get"}
	succeeded := 0
	for seed := range 120 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		damaged := false
		f := &fake{stateless: true, quirk: func(x *exchange) bool {
			answer := x.result(results[x.Method])
			if x.Method == methods[seed%len(methods)] && !damaged {
				answer, damaged = damage(random, answer), true
			}
			x.w.Header().Set("Connection", "close")
			return results[x.Method] != "" && x.ok(answer)
		}}
		servers := mcp.Start([]*mcp.Server{f.start(t)}, mcp.Options{OAuthFile: t.TempDir() + "/oauth.json"})
		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		var reply json.RawMessage
		tool, err := servers.Providers()[0].Find(ctx, "write")
		if err == nil {
			reply, err = tool.Call(ctx, []json.RawMessage{[]byte(`{"a":"b"}`)})
		}
		if err == nil {
			succeeded++
		}
		if ctx.Err() != nil || f.count("write") > 1 || err == nil && !json.Valid(reply) {
			t.Errorf("seed %d gave %s, %v, after %d calls", seed, reply, err, f.count("write"))
		}
		cancel()
		_ = servers.Close()
	}
	if succeeded < 30 || succeeded > 110 {
		t.Errorf("%d of 120 calls succeeded, so the damage tests little", succeeded)
	}
}
