package openapi

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
)

// readOutput returns the schema of an operation's reply, or nil if the description does not say. It also decides
// what the operation asks for: JSON, where that is offered.
func (op *operation) readOutput(definitions *definitions, own *object) json.RawMessage {
	d := definitions.description
	c := definitions.converter(inResponse)
	var branches []any
	var accepted []string
	seen := map[string]bool{}
	add := func(schema any) {
		text := jsonx.Format(schema)
		if !seen[text] {
			seen[text] = true
			branches = append(branches, schema)
		}
	}

	responses := own.Object("responses")
	for _, status := range successStatuses(responses) {
		response := d.follow(responses.Get(status))
		content := response.Object("content")
		if d.swagger {
			content = d.swaggerContent(own, response)
		}
		mediaTypes := preferJSON(content.Keys())
		accepted = append(accepted, mediaTypes...)
		switch {
		case op.method == "HEAD" || status == "204" || status == "205":
			add(newObject("type", "null"))
		case len(mediaTypes) == 0:
			add(true) // authors leave out a body more often than servers do
		default:
			for _, mediaType := range mediaTypes {
				add(c.replySchema(mediaType, d.follow(content.Get(mediaType)).Get("schema")))
			}
		}
	}
	if len(accepted) == 0 && d.swagger {
		accepted = preferJSON(d.inherited(own, "produces"))
	}
	op.accept = acceptHeader(accepted)

	// One response that is not described, such as a 202 beside a 200, should not hide the type of the others.
	isUnknown := func(schema any) bool { return schema == true }
	if slices.ContainsFunc(branches, isUnknown) {
		branches = slices.DeleteFunc(branches, isUnknown)
		if len(branches) == 0 || len(branches) == 1 && seen[`{"type":"null"}`] {
			return nil
		}
		add(newObject("type", "null"))
	}
	switch len(branches) {
	case 0:
		return nil
	case 1:
		return c.finish(branches[0])
	}
	return c.finish(newObject("anyOf", branches))
}

func successStatuses(responses *object) []string {
	statuses := slices.DeleteFunc(slices.Clone(responses.Keys()), func(status string) bool { return !strings.HasPrefix(status, "2") })
	if len(statuses) == 0 && responses.Has("default") {
		return []string{"default"}
	}
	return statuses
}

// preferJSON returns the best JSON type alone, or all the types if there is none.
func preferJSON(mediaTypes []string) []string {
	i := slices.IndexFunc(mediaTypes, func(mediaType string) bool { return essence(mediaType) == "application/json" })
	if i < 0 {
		i = slices.IndexFunc(mediaTypes, isJSON)
	}
	if i < 0 {
		return mediaTypes
	}
	return mediaTypes[i : i+1]
}

func (c *converter) replySchema(mediaType string, schema any) any {
	s := c.description.follow(schema)
	switch {
	case isText(mediaType) && !isJSON(mediaType):
		return newObject("type", "string")
	case isJSON(mediaType) && !isBinary(s), essence(mediaType) == "*/*" && !isBinary(s):
		return c.convert(schema)
	case essence(mediaType) == "*/*" || essence(mediaType) == octetStream:
		// A download often comes with the file's own type, which may be one of text.
		return newObject("anyOf", []any{bytesSchema(), newObject("type", "string")})
	}
	return bytesSchema()
}

// acceptHeader ends with */*, since a description that is wrong about its types should not cause a 406.
func acceptHeader(mediaTypes []string) string {
	var listed []string
	for _, mediaType := range mediaTypes {
		_, _, err := parseMediaType(mediaType)
		if err == nil && !isRange(mediaType) && !slices.Contains(listed, mediaType) {
			listed = append(listed, mediaType)
		}
	}
	if listed == nil {
		listed = []string{"application/json"}
	}
	return strings.Join(append(listed, "*/*;q=0.1"), ", ")
}
