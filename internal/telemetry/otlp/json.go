package otlp

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
)

// lowerIDs writes the ids in an export's JSON in lower case, as traceparent and our logs have them, so that a search for
// one finds all three. OTLP allows either case, and the exporter writes capitals.
type lowerIDs struct{ ids *regexp.Regexp }

func newLowerIDs() lowerIDs {
	return lowerIDs{regexp.MustCompile(`"(?:traceId|spanId|parentSpanId)":\s*"([0-9A-F]+)"`)} // inside a string, quotes are escaped
}

func (l lowerIDs) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body == nil {
		return http.DefaultTransport.RoundTrip(request)
	}
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	for _, match := range l.ids.FindAllSubmatchIndex(body, -1) {
		id := body[match[2]:match[3]]
		copy(id, bytes.ToLower(id))
	}
	changed := request.Clone(request.Context())
	changed.Body = io.NopCloser(bytes.NewReader(body))
	return http.DefaultTransport.RoundTrip(changed)
}
