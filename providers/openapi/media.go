package openapi

import (
	"errors"
	"mime"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const octetStream = "application/octet-stream"

// essence returns a media type in lower case, without its parameters.
func essence(mediaType string) string {
	name, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(mediaType string) bool {
	name := essence(mediaType)
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json") || strings.HasPrefix(name, "application/x-amz-json")
}

func isURLEncoded(mediaType string) bool {
	return essence(mediaType) == "application/x-www-form-urlencoded"
}

func isMultipart(mediaType string) bool { return strings.HasPrefix(essence(mediaType), "multipart/") }

// isRange reports whether a media type is a pattern, such as image/*, which no message can have as its type.
func isRange(mediaType string) bool { return strings.Contains(essence(mediaType), "*") }

func isText(mediaType string) bool {
	name := essence(mediaType)
	if strings.HasPrefix(name, "text/") {
		return true
	}
	switch name[strings.LastIndexAny(name, "/+")+1:] {
	case "xml", "yaml", "x-yaml", "toml", "csv", "javascript", "graphql", "sql", "jwt", "x-www-form-urlencoded",
		"ndjson", "x-ndjson", "jsonl", "jsonlines", "json-seq":
		return true
	}
	// Some frameworks put a charset on every response, images too.
	isMedia := name == octetStream || name == "application/pdf" || name == "application/zip" || !strings.HasPrefix(name, "application/")
	return !isMedia && strings.Contains(strings.ToLower(mediaType), "charset=")
}

// parseMediaType also refuses what a header cannot carry.
func parseMediaType(text string) (name string, parameters map[string]string, err error) {
	if !httpguts.ValidHeaderFieldValue(text) || !strings.Contains(text, "/") {
		return "", nil, errors.New("it is not a media type")
	}
	return mime.ParseMediaType(text)
}
