package httpx

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codemode/codemode"
)

// IsSafe reports whether a request with that method changes nothing, and so may be sent again.
func IsSafe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// Outcome says what became of a write, by the status of the last response. wasAccepted says that this is not the answer to
// the write itself, but to the GET that it was redirected to.
func Outcome(status int, wasAccepted bool) codemode.Outcome {
	switch {
	case status < 300, status == http.StatusNotModified, status == http.StatusSeeOther:
		return codemode.OutcomeOK
	case status >= 400 && status < 500 && status != http.StatusRequestTimeout && !wasAccepted:
		return codemode.OutcomeError
	}
	return codemode.OutcomeUnknown
}

// IsDenial reports whether a server refused the credentials, or wants some.
func IsDenial(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// StatusLine returns a status with its name.
func StatusLine(status int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
}

// RetryAfter returns the seconds that a response asks to wait, or -1 if it does not say.
func RetryAfter(header http.Header) int {
	value := header.Get("Retry-After")
	if seconds, err := strconv.Atoi(value); err == nil {
		return seconds
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(int(time.Until(date).Seconds())+1, 0)
	}
	return -1
}

// IsCredential reports whether a header may hold one. It goes further than the Fetch Standard, which knows only
// Authorization: most APIs take their key in a header of their own, such as X-Api-Key. A secret under a name with none of
// these words is not recognised.
func IsCredential(header string) bool {
	name := strings.ToLower(header)
	words := []string{"auth", "cookie", "token", "key", "secret", "pass", "session", "credential", "signature", "jwt"}
	return !strings.HasSuffix(name, "idempotency-key") && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// IsWeb reports whether a URL is an absolute one of HTTP. It may be nil.
func IsWeb(u *url.URL) bool {
	return u != nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}
