package openapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
)

// secrets are the credentials that went into a request. Servers quote them in errors and in links to the next page.
type secrets []string

// add takes a value such as "Bearer x". One that is short is no secret, and would be found all over.
func (s *secrets) add(value string) {
	const shortest = 8
	value = value[strings.LastIndexByte(value, ' ')+1:]
	if len(value) >= shortest {
		inJSON := strings.Trim(jsonx.Format(value), `"`)
		*s = append(*s, value, escapeAll(value), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
}

// addFrom takes what looks like a credential in a request, but for the headers that the program set.
func (s *secrets) addFrom(made *http.Request, own http.Header) {
	for name, values := range made.Header {
		if soundsSecret(name) && !slices.Equal(values, own[name]) {
			s.add(strings.Join(values, ""))
		}
	}
	for _, cookie := range made.Cookies() {
		if !strings.Contains(own.Get("Cookie"), cookie.Name+"=") {
			s.add(cookie.Value)
		}
	}
	if _, password, ok := made.BasicAuth(); ok {
		s.add(password)
	}
}

func soundsSecret(name string) bool {
	name = strings.ToLower(name)
	words := []string{"auth", "token", "key", "secret", "pass", "session", "signature", "credential"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "REDACTED")
	}
	return text
}
