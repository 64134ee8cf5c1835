package otlp

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"regexp"
)

// lowerIDs writes the ids in an export's JSON in lower case, as traceparent and our logs have them, so that a search
// for one finds all three. OTLP allows either case, and the exporter writes capitals. It also does the compressing,
// which has to come after.
type lowerIDs struct {
	ids       *regexp.Regexp
	gzip      bool
	transport http.RoundTripper
}

func newLowerIDs(transport http.RoundTripper, compress bool) lowerIDs {
	ids := regexp.MustCompile(`"(?:traceId|spanId|parentSpanId)":\s*"([0-9A-F]+)"`) // inside a string, quotes are escaped
	return lowerIDs{ids: ids, gzip: compress, transport: transport}
}

func (l lowerIDs) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body == nil {
		return l.transport.RoundTrip(request)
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
	if l.gzip {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, _ = writer.Write(body) // a buffer takes all
		_ = writer.Close()
		body = packed.Bytes()
		changed.Header.Set("Content-Encoding", "gzip")
	}
	changed.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	changed.Body, _ = changed.GetBody()
	changed.ContentLength = int64(len(body))
	return l.transport.RoundTrip(changed)
}
