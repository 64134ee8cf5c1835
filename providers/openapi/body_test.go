package openapi_test

import (
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/codemode/codemode/providers/openapi"
)

const png = "\x89PNG\r\n\x1a\n\x00"

func TestBodies(t *testing.T) {
	s := serve(t, nil)
	for _, c := range []struct{ content, body, contentType, sent string }{
		{`application/json: {schema: {type: array}}`, `[1,9007199254740993,"<é>"]`, "application/json", `[1,9007199254740993,"<é>"]`},
		{`application/json: {schema: {type: string}}`, `"text"`, "application/json", `"text"`},
		{`application/json: {schema: {type: object, nullable: true}}`, `null`, "application/json", `null`},
		{`application/json: {}`, `{"file":` + bytesOf("hi") + `}`, "application/json", `{"file":"aGk="}`},
		{`application/xml: {}, application/merge-patch+json: {}`, `{"a":null}`, "application/merge-patch+json", `{"a":null}`},
		{`"*/*": {schema: {type: object}}`, `{}`, "application/json", `{}`},
		{`text/plain: {schema: {type: string}}`, `"a \"b\""`, "text/plain", `a "b"`},
		{`application/xml: {schema: {type: object}}`, `"<a/>"`, "application/xml", `<a/>`},
		{`application/octet-stream: {}`, bytesOf("\x00\xff"), "application/octet-stream", "\x00\xff"},
		{`image/jpeg: {}, image/png: {}`, bytesOf(png), "image/png", png},
		{`"image/*": {}`, bytesOf(png), "image/png", png},
		{`"image/*": {}`, `{"data":"<svg/>","contentType":"image/svg+xml"}`, "image/svg+xml", "<svg/>"},
		{
			`application/x-www-form-urlencoded: {encoding: {d: {style: deepObject}, c: {explode: false}}}`,
			`{"a":"x y&z","b":[1,2],"c":[1,2],"d":{"e":1},"f":{"g":1}}`,
			"application/x-www-form-urlencoded", "a=x%20y%26z&b=1&b=2&c=1,2&d%5Be%5D=1&f=%7B%22g%22%3A1%7D",
		},
	} {
		a := load(t, `paths: {/: {post: {operationId: op, requestBody: {required: true, content: {`+c.content+`}}}}}`, openapi.Config{BaseURL: s.URL})
		a.must("op", `{"body":`+c.body+`}`)
		want(t, s.last(t).Header.Get("Content-Type")+" "+s.last(t).body, c.contentType+" "+c.sent)
		a.fails("op", `{}`, "body")
	}
}

func TestBodiesThatAreRefused(t *testing.T) {
	s := serve(t, nil)
	for _, c := range []struct{ content, body, message string }{
		{`application/x-www-form-urlencoded: {}`, `{"_method":"DELETE"}`, "_method"},
		{`application/x-www-form-urlencoded: {}`, `[1]`, "must be an object"},
		{`multipart/form-data: {encoding: {a: {explode: true}}}`, `{"a":{"_method":"DELETE"}}`, "_method"},
		{`text/plain: {}`, `{"data":"a=1","contentType":"application/x-www-form-urlencoded"}`, "must have the contentType text/plain"},
		{`multipart/form-data: {}`, `{"f":{"data":"x","filename":"a","contentType":"a/b\r\nX: y"}}`, "not a media type"},
	} {
		a := load(t, `paths: {/: {post: {operationId: op, requestBody: {content: {`+c.content+`}}}}}`, openapi.Config{BaseURL: s.URL})
		a.fails("op", `{"body":`+c.body+`}`, c.message)
	}
	want(t, s.count(), 0)
}

func partsOf(t *testing.T, r seen) (parts string) {
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	reader := multipart.NewReader(strings.NewReader(r.body), parameters["boundary"])
	for {
		part, err := reader.NextPart()
		if err == io.EOF {
			return parts
		} else if err != nil {
			t.Fatal(err)
		}
		data, _ := io.ReadAll(part)
		parts += fmt.Sprintf("%s|%s|%s|%s\n", part.FormName(), part.FileName(), part.Header.Get("Content-Type"), data)
	}
}

func TestMultipart(t *testing.T) {
	s := serve(t, nil)
	a := load(t, `
components: {schemas: {File: {type: string, format: binary}}}
paths:
	/:
		post:
			operationId: op
			requestBody:
				content:
					application/json: {}
					multipart/form-data:
						encoding: {photo: {contentType: "image/jpeg, image/png"}}
						schema:
							properties:
								photo: {$ref: "#/components/schemas/File"}
								files: {type: array, items: {$ref: "#/components/schemas/File"}}
								tags: {type: array}
								meta: {type: object}
`, openapi.Config{BaseURL: s.URL, Headers: map[string]string{"Content-Type": "application/json"}})
	a.must("op", `{"body":{"photo":`+bytesOf(png)+`,"files":["text",{"data":"{}","filename":"a\"\r\nX: é.json"}],"tags":["a",1],"meta":{"data":1}}}`)
	want(t, partsOf(t, s.last(t)), "photo|photo|image/png|"+png+`
files|files|application/octet-stream|text
files|a%22%0D%0AX: é.json|application/json|{}
tags|||a
tags|||1
meta||application/json|{"data":1}
`)
}

func TestBodiesOfVersion2(t *testing.T) {
	s := serve(t, nil)
	a := load(t, `
swagger: 2.0
consumes: [application/json]
paths:
	/:
		put: {operationId: json, parameters: [{name: pet, in: body, required: true, schema: {required: [name]}}]}
		patch:
			operationId: form
			parameters: [{name: a, in: formData, type: array}, {name: b, in: formData, type: array, collectionFormat: multi}]
		post:
			operationId: upload
			parameters: [{name: file, in: formData, type: file, required: true}, {name: note, in: formData, type: string}, {name: q, in: query}]
`, openapi.Config{BaseURL: s.URL})
	a.must("json", `{"body":{"name":"x"}}`)
	want(t, s.last(t).body, `{"name":"x"}`)
	a.must("form", `{"body":{"a":[1,2],"b":[1,2]}}`)
	want(t, s.last(t).body, "a=1,2&b=1&b=2")
	a.must("form", `{}`)
	for _, argument := range []string{`{"q":1,"body":{"file":"x","note":"n"}}`, `{"q":1,"file":"x","note":"n"}`} {
		a.must("upload", argument)
		want(t, partsOf(t, s.last(t)), "file|file|application/octet-stream|x\nnote|||n\n")
	}
	a.fails("upload", `{"note":"n"}`, "file")
	a.fails("upload", `{"note":"n","body":{"file":"x"}}`, "in one place")
}
