package openapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/providers/openapi"
)

func TestBasePaths(t *testing.T) {
	var spec string
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { answer(200, "text/plain", spec)(w, r) })
	fill := strings.NewReplacer("URL", s.URL, "HOST", s.Listener.Addr().String()).Replace
	for _, c := range []struct{ top, own, baseURL, path string }{
		{`openapi: 3.0.0`, ``, ``, "/x"},
		{`servers: [{url: "URL/v1/"}]`, ``, ``, "/v1/x"},
		{`servers: [{url: /v1}]`, ``, ``, "/v1/x"},
		{`servers: [{url: v1}]`, ``, ``, "/docs/v1/x"},
		{`servers: [{url: "http://{h}/{v}", variables: {h: {default: "HOST"}, v: {default: 2}}}]`, ``, ``, "/2/x"},
		{`servers: [{url: "https://api.invalid/v1"}]`, ``, `URL/v2`, "/v2/x"},
		{`servers: [{url: "https://api.invalid/v1"}]`, ``, `URL`, "/x"},
		{`servers: [{url: /v1}]`, ``, `URL`, "/v1/x"},
		{`servers: [{url: /v1}]`, ``, `URL/`, "/x"},
		{`servers: [{url: /v1}]`, ``, `URL/v1`, "/v1/x"},
		{`servers: [{url: /v1}]`, `servers: [{url: /beta}]`, ``, "/beta/x"},
		{`servers: [{url: "https://api.invalid/v1"}]`, `servers: [{url: "https://api.invalid/v1/up"}]`, `URL/v2`, "/v2/up/x"},
		{`servers: [{url: "https://api.invalid/v1"}]`, `servers: [{url: "https://api.invalid/beta"}]`, `URL/v2`, "/beta/x"},
		{"swagger: '2.0'\nbasePath: /api", ``, ``, "/api/x"},
		{"swagger: '2.0'\nbasePath: /api\nhost: HOST", ``, ``, "/api/x"},
		{"swagger: '2.0'\nbasePath: /api\nhost: api.invalid", ``, `URL/other`, "/other/x"},
	} {
		spec = fill(c.top + "\npaths: {/x: {get: {" + c.own + "}}}")
		if strings.HasPrefix(spec, "servers") {
			spec += "\nopenapi: 3.1.0"
		}
		load(t, "", openapi.Config{Spec: s.URL + "/docs/spec?token=1", BaseURL: fill(c.baseURL)}).must("get_x", `{}`)
		if got := s.last(t).RequestURI; got != c.path {
			t.Errorf("%+v went to %s", c, got)
		}
	}
}

func TestWithoutAServerTheToolsAreStillDeclared(t *testing.T) {
	a := load(t, `paths: {/x: {get: {}}}`, openapi.Config{})
	wantIn(t, a.warnings, `set "baseUrl"`)
	a.fails("get_x", `{}`, `"baseUrl"`)
}

func TestCredentialsGoOnlyWhereTheOperatorSaid(t *testing.T) {
	main, uploads := serve(t, nil), serve(t, answer(401, "", ""))
	spec := fmt.Sprintf(`
components: {securitySchemes: {key: {type: apiKey, in: query, name: key}}}
servers: [{url: %q}]
paths: {/a: {get: {}}, /b: {servers: [{url: %q}], get: {}}}`, main.URL, uploads.URL)
	config := openapi.Config{
		Headers:     map[string]string{"X-Key": "h"},
		Credentials: map[string]string{"key": "k"},
		Authorize:   func(r *http.Request) error { r.Header.Set("X-User", "u"); return nil },
	}
	sent := func(s *server) string {
		r := s.last(t)
		return r.Header.Get("X-Key") + r.URL.Query().Get("key") + r.Header.Get("X-User")
	}
	a := load(t, spec, config)
	a.must("get_a", `{}`)
	want(t, sent(main), "hku")
	a.fails("get_b", `{}`, "No credentials were sent")
	want(t, sent(uploads), "")
	wantIn(t, a.warnings, "trustedOrigins")

	config.TrustedOrigins = []string{uploads.URL}
	load(t, spec, config).fails("get_b", `{}`, "401")
	want(t, sent(uploads), "hku")
}

func TestHeadersGoWithASpecOnlyToTheBaseURL(t *testing.T) {
	s := serve(t, answer(200, "", "openapi: 3.0.0"))
	config := openapi.Config{Spec: s.URL, Headers: map[string]string{"X-Key": "h"}}
	load(t, "", config)
	want(t, s.last(t).Header.Get("X-Key"), "")
	config.BaseURL = s.URL + "/v1"
	load(t, "", config)
	want(t, s.last(t).Header.Get("X-Key"), "h")
}

func TestSecuritySchemes(t *testing.T) {
	s := serve(t, nil)
	spec := `
security: [{bearer: []}]
components:
	securitySchemes:
		bearer: {type: http, scheme: Bearer}
		basic: {type: http, scheme: basic}
		oauth: {type: oauth2}
		header: {type: apiKey, in: header, name: X-Key}
		query: {type: apiKey, in: query, name: key}
		cookie: {type: apiKey, in: cookie, name: sid}
		lacking: {type: apiKey, in: header, name: X-Other}
paths:
	/inherit: {get: {}}
	/none: {get: {security: []}}
	/basic: {get: {security: [{}, {lacking: [], header: []}, {basic: []}]}}
	/oauth: {get: {security: [{oauth: [read]}]}}
	/all: {get: {security: [{header: [], query: [], cookie: []}], parameters: [{name: key, in: query, required: true}]}}
`
	a := load(t, spec, openapi.Config{BaseURL: s.URL, Credentials: map[string]string{
		"bearer": "t", "basic": "u:p", "oauth": "o", "header": "h", "query": "q&", "cookie": "c",
	}})
	for tool, sent := range map[string]string{
		"get_inherit": "Bearer t|||", "get_none": "|||", "get_basic": "Basic dTpw|||", "get_oauth": "Bearer o|||", "get_all": "|h|key=q%26|sid=c",
	} {
		a.must(tool, `{}`)
		r := s.last(t)
		want(t, strings.Join([]string{r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.URL.RawQuery, r.Header.Get("Cookie")}, "|"), sent)
	}
	_, err := openapi.Load(t.Context(), openapi.Config{
		Name: "api", Document: []byte("openapi: 3.0.0" + strings.ReplaceAll(spec, "\t", "  ")), Credentials: map[string]string{"baerer": "t"},
	})
	wantIn(t, fmt.Sprint(err), `no security scheme "baerer". Nearest: "bearer"`)
}

func TestEachIdentityHasItsOwnCredentials(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
		answer(200, "text/plain", r.Header.Get("Authorization")+r.Header.Get("Cookie"))(w, r)
	})
	a := load(t, readAndWrite, openapi.Config{BaseURL: s.URL, Authorize: func(r *http.Request) error {
		identity := codemode.Identity(r.Context())
		if identity == "" {
			return errors.New("sign in first")
		}
		r.Header.Set("Authorization", "token of "+identity)
		return nil
	}})
	for _, identity := range []string{"a", "b"} {
		reply, _ := a.callIn(codemode.WithIdentity(t.Context(), identity), "read", `{}`)
		want(t, reply, `"token of `+identity+`"`)
	}
	want(t, a.fails("write", `{}`, "sign in first").Unknown, false)
	want(t, s.count(), 2)
}

func TestAuthorizeMayMakeRequestsOfItsOwn(t *testing.T) {
	s := serve(t, nil)
	a := load(t, readAndWrite, openapi.Config{BaseURL: s.URL, Authorize: func(r *http.Request) error {
		forToken, _ := http.NewRequestWithContext(r.Context(), http.MethodPost, s.URL+"/token", nil)
		response, err := s.Client().Do(forToken)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}})
	a.must("write", `{}`)
	want(t, s.count(), 2)
}
