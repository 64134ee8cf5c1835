package values_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
)

func TestAnArgumentArrivesAsGivenOrIsRefused(t *testing.T) {
	rows := []struct{ code, arrives, refusal string }{
		{`api.edit({id: 1234567890123456789})`, "", "Write 1234567890123456789n"},
		{`api.edit({id: 7, body: {owner: 9_007_199_254_740_993}})`, "", "Write 9007199254740993n"},
		{`api.edit({id: Number(2n ** 60n + 1n)})`, "", "too large to be exact"},
		{`api.edit({id: "1234567890123456789"})`, "", "write 1234567890123456789n"},
		{`m.save({n: 1234567890123456789})`, "", "Write 1234567890123456789n"},
		{`地图.список_заказов({id: -1234567890123456789})`, "", "Write 1234567890123456789n"},
		{`api.edit({id: 1234567890123456789n, body: {owner: 9007199254740993n}})`, `PATCH /users/1234567890123456789 {"owner":9007199254740993}`, ""},
		{`api.edit({id: 10000000000000000, body: {price: 6.02e23 * 2}})`, `PATCH /users/10000000000000000 {"price":1.204e+24}`, ""},
		{`api.edit({id: (await api.repos_get({id: 1})).id})`, "GET /users/1; PATCH /users/1234567890123456800", ""},

		{`api.edit({id: 7, body: {due: null}})`, "", "body.due must be a string, not null"},
		{`api.edit({id: 7, body: {price: null}})`, `PATCH /users/7 {"price":null}`, ""},
		{`api.merge({id: 7, body: {due: null}})`, `PUT /users/7 {"due":null}`, ""},
		{`api.edit({id: 7, tag: null})`, "", "tag is or has a null"},
		{`api.form({id: 7, body: {a: "x", b: null}})`, "", "is or has a null"},
		{`api.form({id: 7, body: {a: ["x", undefined]}})`, "", "is or has a null"},
		{`api.repos_get({id: 7, q: null, tag: null})`, "GET /users/7", ""},
		{`m.save({id: null})`, "", "leave the key out"},
		{`地图.список_заказов({note: null})`, "", "leave the key out"},

		{`api.edit({id: 7, body: {price: NaN}})`, "", "body.price is NaN"},
		{`api.merge({id: 7, body: {due: new Date("soon")}})`, "", "body.due is an invalid Date"},
		{`m.save({texts: [1 / 0]})`, "", "texts[0] is Infinity"},
		{`api.repos_get({id: 7, tag: -Infinity})`, "", "tag is -Infinity"},

		{`m.save({id: await m.say({texts: [String(4100556n + 1n)]})})`, `{"id":"4100557"}`, ""},
		{`m.save({id: await m.say({texts: [[1712000000, 123456].join(".")]})})`, `{"id":"1712000000.123456"}`, ""},
		{`m.save({id: 3.10})`, "", "id must be a string"},
		{`m.save({id: "the start…[cut: 4849 more bytes]"})`, "", "text that was cut"},
		{`m.save({id: await m.say({texts: ["a…[cut: 1 " , "more bytes]"]}).then((text) => text.length + "")})`, `{"id":"22"}`, ""},
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		w := newWorld(t, engine, toolkit.Config{})
		for _, row := range rows {
			text, arrived := w.run(t, "await "+row.code)
			if arrived != row.arrives || !strings.Contains(text, row.refusal) || row.refusal == "" && strings.Contains(text, `"error"`) {
				t.Errorf("%s\nsent %s\nsaid %s", row.code, arrived, text)
			}
		}
	})
}

func TestAReplyThatIsNotTheWholeAnswerSaysSo(t *testing.T) {
	rows := []struct{ code, says, lacks string }{
		{`await api.issues()`, "next page that the program did not read: call it again with page = 2", "limit"},
		{`await api.issues(); await api.issues({state: "closed"})`, "page = 2", "page = 3"},
		{`for (const page of [1, 2]) await api.issues({page})`, "page = 3", "page = 2"},
		{`await Promise.all([3, 2, 1].map((page) => api.issues({page})))`, "result", "next page"},
		{`({total: [{amount: 1}].reduce((s, r) => s + r.price, 0)})`, "result.total is NaN", "warn"},
		{`[1 / 0]`, "result[0] is Infinity", "warn"},
		{`[null, 1e300]`, "1e+300", "JSON shows"},
		{`(await api.latin()).city`, "not the JSON it claims to be: it is not UTF-8", "error"},
		{`await api.empty()`, "not the JSON it claims to be: it is empty", "error"},
		{`await m.say({texts: []})`, `"result":null`, "warn"},
		{`await m.say({texts: ["{}", "{}"]}); await m.say({texts: ["{}"]})`, "a list of one arrives as that item", "error"},
		{`JSON.parse("Too many")`, `\"Too many\" is not valid JSON`, "unexpected token: "},
		{`await hasty.slow()`, "did not answer within 100ms", "result"},
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		w := newWorld(t, engine, toolkit.Config{})
		for _, row := range rows {
			if text, _ := w.run(t, row.code); !strings.Contains(text, row.says) || strings.Contains(text, row.lacks) {
				t.Errorf("%s\nsaid %s", row.code, text)
			}
		}
	})
}

func TestABaseTypeStandsForItsSubtypes(t *testing.T) {
	w := newWorld(t, pool.QuickJS, toolkit.Config{})
	for body, refusal := range map[string]string{`{kind: "Cat", lives: 9}`: "", `{kind: "Pet"}`: "", `{kind: "Cat", livs: 9}`: `Nearest: \"lives\"`, `{kind: "Cat", lives: "x"}`: "lives must be an integer"} {
		text, arrived := w.run(t, "await api.créerDevis({body: "+body+"})")
		if (arrived == "") == (refusal == "") || !strings.Contains(text, refusal) {
			t.Errorf("%s\nsent %s\nsaid %s", body, arrived, text)
		}
	}
	if description := w.Tools(t.Context())[0].Description; !strings.Contains(description, "lives?: number") || !strings.Contains(description, `"Dog"`) {
		t.Error(description)
	}
}

func TestNamesInAnyScript(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		large := codemode.Provider{Name: "größer"} // which the guest reads lazily
		for i := range 200 {
			large.Tools = append(large.Tools, codemode.NewTool(fmt.Sprint("ü/", i), "", func(context.Context, struct{}) (int, error) { return i, nil }))
		}
		w := newWorld(t, engine, toolkit.Config{Providers: []codemode.Provider{large}, InlineTokens: 50_000})
		description := w.Tools(t.Context())[0].Description
		for _, name := range []string{"const 地图", "список_заказов(", "größe_prüfen(", "查询订单v2(", "créerDevis(", "get_заказы(", "get_товары(", "repos_get(", "a/b 😀", "UTC"} {
			if !strings.Contains(description, name) {
				t.Errorf("%s is not declared", name)
			}
		}
		for code, says := range map[string]string{
			`[await 地图.größe_prüfen(), await größer.ü_7(), await größer["ü/8"]()]`: `["größe-prüfen",7,8]`,
			`await api.reposget({id: 1}); await api["repos/get"]({id: 1}); 1`:      `"result":1`,
			`await 地图.список_закзов()`:                                             `Nearest: \"список_заказов\"`,
			`await список_заказов()`:                                               "地图.список_заказов(",
			`(await codemode.search("заказов"))[0].name`:                           "地图.список_заказов",
			`(await codemode.search("订单"))[0].name`:                                "地图.查询订单v2",
		} {
			if text, _ := w.run(t, code); !strings.Contains(text, says) {
				t.Errorf("%s\nsaid %s", code, text)
			}
		}
	})
}

func TestAPatternInAnyFormOfANameStillDenies(t *testing.T) {
	for _, pattern := range []string{"repos/get", "api.repos_get", "api.reposget"} {
		w := newWorld(t, pool.QuickJS, toolkit.Config{Policy: toolkit.Policy{Deny: []string{pattern}}})
		if text, arrived := w.run(t, `await api.repos_get({id: 1})`); arrived != "" || !strings.Contains(text, "deny list") {
			t.Errorf("%s: %s", pattern, text)
		}
	}
}

func TestTheShortestDescriptionFitsAnyAPI(t *testing.T) {
	for _, count := range []int{0, 30, 500} {
		config := toolkit.Config{InlineTokens: 1}
		for i := range count {
			tool := codemode.NewTool("list_things", "", func(context.Context, struct{}) (int, error) { return 0, nil })
			config.Providers = append(config.Providers, codemode.Provider{Name: fmt.Sprint("server", i), Description: "Long advice.", Tools: []codemode.Tool{tool}})
		}
		text := newWorld(t, pool.QuickJS, config).Tools(t.Context())[0].Description
		if len(text) > 1024 || !strings.Contains(text, "`search`") || count < 100 && !strings.Contains(text, "hasty") {
			t.Errorf("%d bytes: %s", len(text), text)
		}
	}
}
