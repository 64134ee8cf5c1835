package mcp_test

import (
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/mcp"
)

const blocks = `const texts = (...all) => all.map((text) => ({type: "text", text})), image = {type: "image", data: ""};`

func TestTheValueOfAResult(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		r := startOn(t, engine, mcp.Options{}, local(""))
		for result, want := range map[string]string{
			`{content: texts('{"id":1}', '{\n"id": 2}')}`:                                `[{"id":1},{"id":2}]`,
			`{content: texts("1", "2")}`:                                                 `[1,2]`,
			`{content: texts('{"title":"Plan"}', "# Plan")}`:                             `"{\"title\":\"Plan\"}\n# Plan"`,
			`{content: texts("3.1", "3.10")}`:                                            `"3.1\n3.10"`,
			`{content: texts("the body"), structuredContent: {}}`:                        `"the body"`,
			`{content: [], structuredContent: {}}`:                                       `{}`,
			`{resultType: "complete", content: [], structuredContent: null}`:             `null`,
			`{resultType: "odd", content: []}`:                                           `!the unknown type "odd"`,
			`{isError: true, content: [{type: "resource", resource: {text: "locked"}}]}`: "!locked",
		} {
			r.run(blocks+`await m.reply(`+result+`)`, want)
		}

		say := blocks + `const say = (text) => m.reply({content: texts(text)});`
		r.run(say+`const kept = ["3.10", "4721e83", "1e999", "1.0", "-0", "0.0", "1E5", "1e21", " 7", "7\n", "007", "0.10000000000000001"];
			(await Promise.all(kept.map(say))).filter((value, i) => value !== kept[i])`, `[]`)
		r.run(say+`const parsed = [3.1, 0, -7, 1e21, 1.5e-7, true, null, "quoted"];
			(await Promise.all(parsed.map((value) => say(JSON.stringify(value))))).filter((value, i) => value !== parsed[i])`, `[]`)
		r.run(say+`String(await say("12345678901234567891"))`, `"12345678901234567891"`)
	})
}

func TestALogSaysWhatTheValueLeavesOut(t *testing.T) {
	t.Parallel()
	r := start(t, mcp.Options{}, local(""))
	for content, want := range map[string]string{
		`texts("the body of the file")`:      `m.reply returned text content besides its value. codemode.raw("m.reply", input)`,
		`[image]`:                            "image content",
		`texts('{"name": "b.txt"}')`:         "text content",
		`texts('{ "name": "\\u0061.txt" }')`: "",
		`texts("a.txt")`:                     "",
	} {
		result := r.run(blocks+`await m.reply({structuredContent: {name: "a.txt"}, content: `+content+`})`, `{"name":"a.txt"}`)
		logs := strings.Join(testbed.LogTexts(result), "")
		if !strings.Contains(logs, want) || want == "" && logs != "" {
			t.Errorf("%s logged %q", content, logs)
		}
	}
	for range 2 {
		looped := r.run(blocks+`for (let i = 0; i < 5; i++) await m.reply({structuredContent: {i}, content: [image]}); 1`, `1`)
		if len(looped.Logs) != 1 {
			t.Errorf("each run should be told once: %q", testbed.LogTexts(looped))
		}
	}
	r.run(`await __callTool("m", "`+dispatch.RawPrefix+`reply", {isError: true, content: []})`, `{"isError":true,"content":[]}`)
}

func TestAnErrorKeepsItsFields(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		r := startOn(t, engine, mcp.Options{}, local(""))
		const fields = `.catch(({message, data, code}) => ({message, data, code}))`
		r.run(blocks+`await m.reply({isError: true, content: texts("Request failed"), structuredContent: {retryAfter: 30}})`+fields,
			`{"message":"Request failed","data":{"retryAfter":30}}`)
		r.run(`await m.reject({code: -32602, message: "Invalid params", data: {field: "owner"}})`+fields,
			`{"message":"Server \"m\" failed the call: Invalid params","data":{"field":"owner"},"code":-32602}`)
	})
}

func TestAServerGetsPlainJSON(t *testing.T) {
	t.Parallel()
	r := start(t, mcp.Options{}, local(""))
	code := `await m.reply({structuredContent: {at: new Date(0), gone: undefined}})`
	testbed.WantValue(t, r.execute(codemode.Request{Code: code, RichValues: true}), `{"at":"1970-01-01T00:00:00.000Z"}`)
	r.run(`await m.reply(1)`, "!which was not called")
}
