package daemon

import (
	"net/http"
	"strings"
	"testing"
)

func TestAPageOfATrustedOriginCanCall(t *testing.T) {
	const trusted = "https://app.example"
	config := withTokens(t)
	config.TrustedOrigins = []string{trusted}
	s := embed(t, config)
	preflight := http.Header{"Access-Control-Request-Method": {"POST"}, "Access-Control-Request-Headers": {"authorization,content-type"}}
	token := http.Header{"Authorization": {"Bearer one"}}
	for _, c := range []struct {
		method, origin string
		header         http.Header
		status         int
		allowed, has   string
	}{
		{"OPTIONS", trusted, preflight, 204, trusted, "Access-Control-Allow-Headers: authorization,content-type"},
		{"POST", trusted, token, 200, trusted, "Access-Control-Expose-Headers: Retry-After"},
		{"POST", trusted, http.Header{}, 401, trusted, "Vary: Origin"}, // the page can read why
		{"POST", trusted, preflight, 401, trusted, ""},                 // a preflight's headers are no token
		{"OPTIONS", "https://other.example", preflight, 403, "", ""},
		{"POST", "https://other.example", token, 403, "", ""},
	} {
		request := must(http.NewRequest(c.method, "http://"+s.listen+"/v1/execute", strings.NewReader(`{"code":"1"}`)))
		request.Header, request.Close = c.header.Clone(), true
		request.Header.Set("Origin", c.origin)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		var headers strings.Builder
		_ = response.Header.Write(&headers)
		if response.StatusCode != c.status || response.Header.Get("Access-Control-Allow-Origin") != c.allowed || !strings.Contains(headers.String(), c.has) {
			t.Errorf("%+v: got %d with:\n%s", c, response.StatusCode, &headers)
		}
	}
}
