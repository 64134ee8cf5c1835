package identity

import (
	"net/http"
	"slices"
	"strings"
)

// trusts reports whether an Origin header names one of the policy's origins.
func (p Policy) trusts(origin string) bool {
	return slices.ContainsFunc(p.Origins, func(trusted string) bool {
		return strings.EqualFold(strings.TrimSuffix(trusted, "/"), origin)
	})
}

// allowPage adds the headers without which a browser keeps the response from a page of a trusted origin. It reports
// whether the request was that page's preflight, which it has then answered: a preflight never carries a token.
func (p Policy) allowPage(w http.ResponseWriter, r *http.Request) (answered bool) {
	if len(p.Origins) == 0 {
		return false
	}
	header := w.Header()
	header.Add("Vary", "Origin")
	origin := r.Header.Get("Origin")
	if !p.trusts(origin) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Allow-Credentials", "true") // a Hook may go by cookies
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		header.Set("Access-Control-Expose-Headers", "Retry-After, WWW-Authenticate, Mcp-Session-Id, Mcp-Protocol-Version")
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Max-Age", "600")
	for _, names := range r.Header.Values("Access-Control-Request-Headers") {
		header.Add("Access-Control-Allow-Headers", names) // a Hook may read any header, so there is no fixed list
	}
	if r.Header.Get("Access-Control-Request-Private-Network") == "true" { // a public page, and a listener on loopback
		header.Set("Access-Control-Allow-Private-Network", "true")
	}
	w.WriteHeader(http.StatusNoContent)
	return true
}
