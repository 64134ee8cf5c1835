package openapi

import (
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/httpx"
)

// This file restates what is particular to version 2.0 in the terms of version 3.

// swaggerBody returns the requestBody that an operation's body or formData parameters amount to.
func (d *description) swaggerBody(own *object, parameters []*object) *object {
	consumes := d.inherited(own, "consumes")
	for _, source := range slices.Backward(parameters) {
		if source.Text("in") == inBody {
			content := contentOf(consumes, source.Get("schema"))
			return newObject("content", content, "required", source.Get("required"), "description", source.Get("description"))
		}
	}

	properties, encoding := &object{}, &object{}
	var required []any
	isMultipart := slices.ContainsFunc(consumes, isMultipart) && !slices.ContainsFunc(consumes, isURLEncoded)
	for _, source := range parameters {
		name := scalarText(source.Get("name"))
		properties.Set(name, source)
		encoding.Set(name, newObject("collectionFormat", source.Text("collectionFormat")))
		if isTrue(source.Get("required")) {
			required = append(required, name)
		}
		isMultipart = isMultipart || isBinary(source) || isBinary(source.Object("items"))
	}
	mediaType := "application/x-www-form-urlencoded"
	if isMultipart {
		mediaType = "multipart/form-data"
	}
	schema := newObject("type", "object", "properties", properties, "required", required)
	return newObject("content", newObject(mediaType, newObject("schema", schema, "encoding", encoding)), "required", required != nil)
}

// swaggerContent returns the content of a response.
func (d *description) swaggerContent(own, response *object) *object {
	if !response.Has("schema") && !response.Has("examples") {
		return nil
	}
	produces := d.inherited(own, "produces")
	if isBinary(d.follow(response.Get("schema"))) {
		produces = slices.DeleteFunc(produces, isJSON)
		if len(produces) == 0 {
			produces = []string{octetStream}
		}
	}
	return contentOf(produces, response.Get("schema"))
}

func contentOf(mediaTypes []string, schema any) *object {
	if len(mediaTypes) == 0 {
		mediaTypes = []string{"application/json"}
	}
	content := &object{}
	for _, mediaType := range mediaTypes {
		content.Set(mediaType, newObject("schema", schema))
	}
	return content
}

// inherited returns a list of the operation's, or else of the whole description's.
func (d *description) inherited(own *object, key string) []string {
	if own.Has(key) {
		return own.Texts(key)
	}
	return d.root.Texts(key)
}

// swaggerStyle applies a collectionFormat, whose default is csv.
func swaggerStyle(source *object, s style) style {
	format := source.Text("collectionFormat")
	s.explode = format == "multi"
	s.delimiter = map[string]string{"ssv": " ", "tsv": "\t", "pipes": "|"}[format]
	return s
}

// swaggerServer returns the URL that host, basePath and schemes amount to, which may be relative.
func (d *description) swaggerServer(schemes []string) string {
	path := "/" + strings.TrimPrefix(d.root.Text("basePath"), "/")
	host := d.root.Text("host")
	switch {
	case host == "":
		return path
	case strings.Contains(host, "://"):
		return strings.TrimSuffix(host, "/") + path
	case len(schemes) == 0 && httpx.IsWeb(d.location):
		return "//" + host + path
	case slices.Contains(schemes, "http") && !slices.Contains(schemes, "https"):
		return "http://" + host + path
	}
	return "https://" + host + path
}
