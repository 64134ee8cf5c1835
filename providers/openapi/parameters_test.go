package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/codemode/codemode/providers/openapi"
)

// The expected texts are those of the table of style examples in OpenAPI 3.1.1.
func TestStyles(t *testing.T) {
	s := serve(t, nil)
	values := []string{`"blue"`, `["blue","black"]`, `{"R":100,"G":200}`}
	for declared, texts := range map[string][3]string{
		"in: path":                                          {"blue", "blue,black", "R,100,G,200"},
		"in: path, explode: true":                           {"blue", "blue,black", "R=100,G=200"},
		"in: path, style: label":                            {".blue", ".blue,black", ".R,100,G,200"},
		"in: path, style: label, explode: true":             {".blue", ".blue.black", ".R=100.G=200"},
		"in: path, style: matrix":                           {";c=blue", ";c=blue,black", ";c=R,100,G,200"},
		"in: path, style: matrix, explode: true":            {";c=blue", ";c=blue;c=black", ";R=100;G=200"},
		"in: query":                                         {"c=blue", "c=blue&c=black", "R=100&G=200"},
		"in: query, explode: false":                         {"c=blue", "c=blue,black", "c=R,100,G,200"},
		"in: query, style: spaceDelimited":                  {"c=blue", "c=blue%20black", "c=R%20100%20G%20200"},
		"in: query, style: pipeDelimited":                   {"c=blue", "c=blue%7Cblack", "c=R%7C100%7CG%7C200"},
		"in: query, style: deepObject, explode: true":       {"c=blue", "c%5B%5D=blue&c%5B%5D=black", "c%5BR%5D=100&c%5BG%5D=200"},
		"in: query, content: {application/json: {}}":        {"c=%22blue%22", "c=%5B%22blue%22%2C%22black%22%5D", "c=%7B%22R%22%3A100%2C%22G%22%3A200%7D"},
		"in: header":                                        {"blue", "blue,black", "R,100,G,200"},
		"in: header, explode: true":                         {"blue", "blue,black", "R=100,G=200"},
		"in: header, content: {application/json: {}}":       {`"blue"`, `["blue","black"]`, `{"R":100,"G":200}`},
		"in: cookie":                                        {"c=blue", "c=blue; c=black", "R=100; G=200"},
		"in: cookie, explode: false":                        {"c=blue", "c=blue,black", "c=R,100,G,200"},
		"in: query, style: spaceDelimited, explode: 'true'": {"c=blue", "c=blue&c=black", "R=100&G=200"},
	} {
		path := "/"
		if strings.HasPrefix(declared, "in: path") {
			path = "/{c}"
		}
		a := load(t, fmt.Sprintf(`paths: {"%s": {get: {operationId: op, parameters: [{name: c, %s}]}}}`, path, declared), openapi.Config{BaseURL: s.URL})
		for i, value := range values {
			a.must("op", `{"c":`+value+`}`)
			r := s.last(t)
			if got := strings.TrimLeft(r.RequestURI, "/?") + r.Header.Get("C") + r.Header.Get("Cookie"); got != texts[i] {
				t.Errorf("%s: %s was sent as %s, not %s", declared, value, got, texts[i])
			}
		}
	}
}

func TestCollectionFormats(t *testing.T) {
	s := serve(t, nil)
	for format, query := range map[string]string{"": "c=1,2", "csv": "c=1,2", "ssv": "c=1%202", "tsv": "c=1%092", "pipes": "c=1%7C2", "multi": "c=1&c=2"} {
		a := load(t, `{swagger: "2.0", paths: {/: {get: {operationId: op, parameters: [
			{name: c, in: query, type: array, items: {type: integer}, collectionFormat: "`+format+`"}]}}}}`, openapi.Config{BaseURL: s.URL})
		a.must("op", `{"c":[1,2]}`)
		want(t, s.last(t).URL.RawQuery, query)
		a.fails("op", `{"c":["x"]}`, "must be an integer")
	}
}

func TestAnArgumentStaysText(t *testing.T) {
	s := serve(t, nil)
	a := load(t, `
components: {securitySchemes: {key: {type: apiKey, in: query, name: key}}}
paths:
	/users/me: {get: {operationId: me}}
	/users/{id}/keys: {get: {operationId: keys}}
	/users/{id}.csv: {get: {operationId: export}}
	/files/{path+}: {get: {operationId: file}}
	/users/{id}:
		get:
			operationId: user
			parameters:
				- {name: q, in: query}
				- {name: url, in: query, allowReserved: true}
				- {name: filter, in: query, schema: {type: object}}
				- {name: deep, in: query, style: deepObject}
				- {name: tags, in: query, style: pipeDelimited}
				- {name: X-Note, in: header}
				- {name: theme, in: cookie}
				- {name: Host, in: header}
				- {name: X-HTTP-Method-Override, in: header}
				- {name: X-Tenant, in: header, required: true}
`, openapi.Config{BaseURL: s.URL + "/v2/", Credentials: map[string]string{"key": "k"}, Headers: map[string]string{"x-tenant": "ours"}})

	for argument, target := range map[string]string{
		`{"id":"a/b?c#d é%2e"}`:                    "/v2/users/a%2Fb%3Fc%23d%20%C3%A9%252e?key=k",
		`{"id":"@host//x"}`:                        "/v2/users/%40host%2F%2Fx?key=k",
		`{"id":9007199254740993,"q":"a&b=c+d#"}`:   "/v2/users/9007199254740993?q=a%26b%3Dc%2Bd%23&key=k",
		`{"id":0,"q":"","url":"h://x/?a=b&c#d"}`:   "/v2/users/0?q=&url=h://x/?a%3Db%26c%23d&key=k",
		`{"id":1,"q":null,"filter":{"a&b":false}}`: "/v2/users/1?a%26b=false&key=k",
		`{"id":1,"deep":{"a":[{"b":1}]}}`:          "/v2/users/1?deep%5Ba%5D%5B0%5D%5Bb%5D=1&key=k",
	} {
		a.must("user", argument)
		want(t, s.last(t).RequestURI, target)
	}
	a.must("user", `{"id":1,"theme":"a; admin=1"}`)
	want(t, len(s.last(t).Cookies()), 1)
	a.must("file", `{"path":"docs/a b.md"}`)
	want(t, s.last(t).URL.EscapedPath(), "/v2/files/docs/a%20b.md")

	before := s.count()
	for argument, message := range map[string]string{
		`{"id":""}`:                                         "may not be empty",
		`{"id":"/"}`:                                        "may not be empty",
		`{"id":"."}`:                                        `".."`,
		`{"id":".."}`:                                       `".."`,
		`{"id":"../admin"}`:                                 `".."`,
		`{"id":"..\\admin"}`:                                `".."`,
		`{"id":"me"}`:                                       `belongs to the operation "me"`,
		`{"id":"ME/"}`:                                      `belongs to the operation "me"`,
		`{"id":"7/keys"}`:                                   `belongs to the operation "keys"`,
		`{"id":"7.csv"}`:                                    `belongs to the operation "export"`,
		`{"id":1,"X-Note":"a\r\nX-Admin: 1"}`:               "line break",
		`{"id":1,"X-Note":["a,b"]}`:                         "separates the items",
		`{"id":1,"tags":["a|b"]}`:                           "separates the items",
		`{"id":1,"filter":{"key":"mine"}}`:                  "means something else",
		`{"id":1,"filter":{"q":"x"}}`:                       "means something else",
		`{"id":1,"filter":{"_method":"PUT"}}`:               "means something else",
		`{"id":1,"deep":{"a][b":1}}`:                        "brackets",
		`{"id":1,"Host":"other"}`:                           "unknown key",
		`{"id":1,"X-HTTP-Method-Override":"x"}`:             "unknown key",
		`{"id":1,"X-Tenant":"theirs"}`:                      "unknown key",
		`{"id":1,"q":"` + strings.Repeat("x", 1<<20) + `"}`: "too long",
	} {
		a.fails("user", argument, message)
	}
	a.fails("file", `{"path":"a/../../users/me"}`, `".."`)
	want(t, s.count(), before)
}

func TestNames(t *testing.T) {
	s := serve(t, nil)
	a := load(t, `
paths:
	/a/{id}:
		parameters: [{name: id, in: path}, {name: limit, in: query, schema: {type: string}}]
		get: {}
		put: {operationId: get_a_id}
		post:
			operationId: twice
			parameters:
				- {name: id, in: query}
				- {name: id, in: header}
				- {name: body, in: query}
				- {name: limit, in: query, schema: {type: integer}}
				- {name: version, in: query, required: true, schema: {type: string, default: 2024-01-01}}
			requestBody: {content: {application/json: {}}}
	/b?fixed=1&n={n}#again:
		post: {operationId: twice, parameters: [{name: n, in: path, schema: {type: integer}}]}
		head: {operationId: repos/get}
`, openapi.Config{BaseURL: s.URL})
	want(t, fmt.Sprint(a.names()), "[get_a_id_2 get_a_id twice twice_2 repos/get]")
	wantIn(t, a.warnings, `"twice" is used twice`)
	for _, tool := range a.Tools {
		want(t, tool.ReadOnly, tool.Name == "get_a_id_2" || tool.Name == "repos/get")
	}

	a.must("twice", `{"id_path":1,"id_query":2,"id_header":3,"body_query":4,"limit":5,"body":{"id":6}}`)
	r := s.last(t)
	want(t, r.RequestURI+" "+r.Header.Get("Id")+" "+r.body, `/a/1?limit=5&id=2&body=4&version=2024-01-01 3 {"id":6}`)
	a.must("twice_2", `{"n":7}`)
	want(t, s.last(t).RequestURI, "/b?fixed=1&n=7")
}
