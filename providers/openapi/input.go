package openapi

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
)

// Where a parameter goes. The last two are only in version 2.0.
const (
	inPath     = "path"
	inQuery    = "query"
	inHeader   = "header"
	inCookie   = "cookie"
	inBody     = "body"
	inFormData = "formData"
)

// bodyKey is the key of the request body in a tool's argument.
const bodyKey = "body"

// readInput reads an operation's path, parameters and body, and returns the schema of its argument.
func (op *operation) readInput(definitions *definitions, declared declaration) (json.RawMessage, error) {
	d := definitions.description
	path, _, _ := strings.Cut(declared.path, "#") // a way to list one path twice
	path, query, _ := strings.Cut(path, "?")
	var err error
	op.route, err = parseRoute(path)
	if err != nil {
		return nil, err
	}

	c := definitions.converter(inRequest)
	var bodyParameters []*object
	var schemas []any
	for _, source := range op.declaredParameters(d, declared, query) {
		if in := source.Text("in"); in == inBody || in == inFormData {
			bodyParameters = append(bodyParameters, source)
			continue
		}
		p, schema := d.readParameter(source)
		if p.in == inPath && !op.readOnly() {
			p.fallback = nil // an id that is undefined by mistake must not choose a record
		}
		if op.isIdempotencyKey(p) {
			op.declareKey(p, d.follow(schema))
		}
		if op.offers(p, d.swagger) {
			op.parameters = append(op.parameters, p)
			schemas = append(schemas, annotate(c.convert(schema), source))
		}
	}

	requestBody := declared.own.Get("requestBody")
	if bodyParameters != nil && requestBody == nil {
		requestBody = d.swaggerBody(declared.own, bodyParameters)
	}
	var bodySchema any
	if requestBody != nil {
		op.body, bodySchema = c.readBody(requestBody)
	}
	op.assignKeys()

	properties := &object{}
	var required []any
	for i, p := range op.parameters {
		properties.Set(p.key, schemas[i])
		if p.required && p.fallback == nil {
			required = append(required, p.key)
		}
	}
	input := newObject("type", "object", "properties", properties)
	switch {
	case op.body == nil:
	case op.offerFormFields(bodyParameters):
		input.Set("anyOf", []any{bodySchema, holderOf(bodySchema)})
	default:
		properties.Set(bodyKey, bodySchema)
		if op.body.required {
			required = append(required, bodyKey)
		}
	}
	if required != nil {
		input.Set("required", required)
	}
	if len(properties.Keys()) == 0 && op.body == nil {
		input.Set("additionalProperties", false)
	}
	return c.finish(input), nil
}

func holderOf(bodySchema any) *object {
	return newObject("properties", newObject(bodyKey, bodySchema), "required", []any{bodyKey})
}

// offerFormFields lets the formData of version 2.0, which is both parameters and the body, be given either way. It
// does not if a field shares its name with anything else.
func (op *operation) offerFormFields(bodyParameters []*object) bool {
	var fields []string
	for _, source := range bodyParameters {
		name := scalarText(source.Get("name"))
		isTaken := name == bodyKey || slices.ContainsFunc(op.parameters, func(p *parameter) bool { return p.key == name })
		if source.Text("in") != inFormData || isTaken {
			return false
		}
		fields = append(fields, name)
	}
	op.body.looseFields = fields
	return fields != nil
}

// declaredParameters returns the path's parameters with the operation's, which override them. It mends the usual
// slips: a variable of the path that is not declared, and one that is declared but is not in the path.
func (op *operation) declaredParameters(d *description, declared declaration, query string) []*object {
	var all []*object
	find := func(in, name string) int {
		return slices.IndexFunc(all, func(other *object) bool {
			otherName := scalarText(other.Get("name"))
			return other.Text("in") == in && (otherName == name || in == inHeader && strings.EqualFold(otherName, name))
		})
	}
	for _, value := range slices.Concat(declared.item.List("parameters"), declared.own.List("parameters")) {
		source := d.follow(value)
		in, name := source.Text("in"), scalarText(source.Get("name"))
		isKnown := slices.Contains([]string{inPath, inQuery, inHeader, inCookie, inBody, inFormData}, in)
		switch earlier := find(in, name); {
		case !isKnown || name == "" && in != inBody || in == inHeader && !isHeaderName(name):
			d.warnings.add("%s has a parameter without a valid name and place, which is left out", op)
		case earlier >= 0:
			all[earlier] = source
		default:
			all = append(all, source)
		}
	}

	var fixed []string
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if pair == "" || find(inQuery, name) >= 0 {
			continue
		}
		if !strings.Contains(pair, "{") {
			fixed = append(fixed, escape(pair, reserved+"%"))
			continue
		}
		moved := newObject("in", inQuery, "name", name, "required", true)
		if i := find(inPath, strings.Trim(value, "{}")); i >= 0 {
			merge(moved, all[i])
		}
		all = append(all, moved)
	}
	op.fixedQuery = strings.Join(fixed, "&")

	variables := op.route.variables()
	for _, name := range variables {
		if find(inPath, name) < 0 {
			all = append(all, newObject("in", inPath, "name", name, "schema", newObject("type", []any{"string", "number"})))
		}
	}
	return slices.DeleteFunc(all, func(source *object) bool {
		return source.Text("in") == inPath && !slices.Contains(variables, scalarText(source.Get("name")))
	})
}

// readParameter also returns the parameter's schema.
func (d *description) readParameter(source *object) (*parameter, any) {
	p := &parameter{name: scalarText(source.Get("name")), in: source.Text("in")}
	p.required = p.in == inPath || isTrue(source.Get("required"))
	p.style = readStyle(source, p.in)
	schema := source.Get("schema")
	switch content := source.Object("content"); {
	case len(content.Keys()) > 0:
		mediaType := content.Keys()[0]
		p.asJSON = isJSON(mediaType)
		schema = content.Object(mediaType).Get("schema")
	case schema == nil:
		schema = source // in version 2.0 a parameter is its own schema
	}
	if d.swagger {
		p.style = swaggerStyle(source, p.style)
	}
	if s := d.follow(schema); p.required && s.Get("default") != nil {
		p.fallback = asType(s.Get("default"), typesOf(s))
	}
	return p, schema
}

// annotate gives a converted schema what its parameter or body says about it.
func annotate(schema any, source *object) any {
	s := cmp.Or(jsonx.AsObject(schema), &object{})
	if text := source.Text("description"); text != "" {
		s.Set("description", shorten(text, longestDescription))
	}
	if isTrue(source.Get("deprecated")) {
		s.Set("deprecated", true)
	}
	return s
}

// offers reports whether a program may set a parameter. It may not set what the operator does, nor a header that
// changes where a request goes or how it is read.
func (op *operation) offers(p *parameter, swagger bool) bool {
	if op.isSetByOperator(p.in, p.name) {
		return false
	}
	if p.in != inHeader {
		return true
	}
	switch name := strings.ToLower(p.name); name {
	case "authorization":
		return swagger // later versions say that such a parameter is ignored
	case "accept", "content-type", "cookie", "x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url":
		return false
	default:
		return !isTransportHeader(name) && name != "host"
	}
}

func (op *operation) isSetByOperator(in, name string) bool {
	isSame := func(c credential) bool { return c.in == in && strings.EqualFold(c.name, name) }
	if slices.ContainsFunc(op.credentials, isSame) {
		return true
	}
	switch in {
	case inHeader:
		return op.client.header.Values(name) != nil
	case inQuery:
		return op.server != nil && op.server.Query().Has(name)
	case inCookie:
		return strings.Contains("; "+op.client.header.Get("Cookie"), "; "+name+"=")
	}
	return false
}

// assignKeys names each parameter in the argument. Those that share a name get their place after it.
func (op *operation) assignKeys() {
	uses := map[string]int{}
	taken := map[string]bool{}
	if op.body != nil {
		uses[bodyKey]++
		taken[bodyKey] = true
	}
	for _, p := range op.parameters {
		uses[p.name]++
	}
	for _, p := range op.parameters {
		if uses[p.name] == 1 {
			p.key = freeName(p.name, taken)
		}
	}
	for _, p := range op.parameters {
		if p.key == "" {
			p.key = freeName(p.name+"_"+p.in, taken)
		}
	}
}
