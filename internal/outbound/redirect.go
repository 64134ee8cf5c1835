package outbound

import (
	"net/http"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/httpx"
)

const maxRedirects = 20

// isRedirectedBy reports whether a response is a redirect that the guest will not see.
func (r *outgoing) isRedirectedBy(response codemode.FetchResponse) bool {
	if r.Redirect == "manual" || !slices.Contains([]int{301, 302, 303, 307, 308}, response.Status) {
		return false
	}
	return r.Redirect == "error" || headers(response.Headers).values("location") != nil
}

// follow turns the request into the one that a redirect asks for.
func (r *outgoing) follow(response codemode.FetchResponse) error {
	locations := slices.Compact(headers(response.Headers).values("location"))
	switch {
	case r.Redirect == "error":
		return failed(`the response is a redirect (%d), and the request's redirect mode is "error"`, response.Status)
	case r.redirects == maxRedirects:
		return failed("there were more than %d redirects", maxRedirects)
	case len(locations) > 1:
		return failed("the redirect has more than one location")
	}
	next, err := resolve(r.target.String(), locations[0])
	if err != nil {
		return failed("the redirect cannot be followed: %v", err)
	}
	// As the Fetch Standard has it: 301 and 302 turn a POST into a GET, and 303 turns anything but a HEAD into one.
	movedPost := response.Status <= 302 && r.Method == http.MethodPost
	seeOther := response.Status == 303 && r.Method != http.MethodGet && r.Method != http.MethodHead
	if movedPost || seeOther {
		r.wasAccepted = r.wasAccepted || !httpx.IsSafe(r.Method)
		r.Method, r.body = http.MethodGet, nil
		r.Headers = r.Headers.without(describesBody)
	}
	if next.scheme != r.target.scheme || next.endpoint != r.target.endpoint {
		r.Headers = r.Headers.without(httpx.IsCredential)
	}
	r.target = next
	r.redirects++
	return nil
}

func describesBody(name string) bool {
	return slices.Contains([]string{"content-encoding", "content-language", "content-location", "content-type"}, name)
}
