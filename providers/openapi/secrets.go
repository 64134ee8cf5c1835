package openapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/redact"
)

// addSecret takes a value such as "Bearer x".
func addSecret(secrets redact.Secrets, value string) { secrets.Add(redact.Token(value), "REDACTED") }

// addSecretsOf takes what looks like a credential in a request, but for the headers that the program set.
func addSecretsOf(secrets redact.Secrets, made *http.Request, own http.Header) {
	for name, values := range made.Header {
		if httpx.IsCredential(name) && name != "Cookie" && !slices.Equal(values, own[name]) {
			addSecret(secrets, strings.Join(values, ""))
		}
	}
	for _, cookie := range made.Cookies() {
		if !strings.Contains(own.Get("Cookie"), cookie.Name+"=") {
			addSecret(secrets, cookie.Value)
		}
	}
	if _, password, ok := made.BasicAuth(); ok {
		addSecret(secrets, password)
	}
}
