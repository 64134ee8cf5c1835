package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
)

// An operation has what is needed to make its requests. It never changes after Load.
type operation struct {
	client *client
	name   string
	method string
	path   string // as the description has it

	server      *url.URL // nil if there is none
	serverHint  string   // what to add to a 404
	route       *route
	routes      *routes // of the whole API
	fixedQuery  string  // what the description wrote into the path
	parameters  []*parameter
	body        *body // nil if it takes none
	credentials []credential
	accept      string

	keyHeader string // the one for an idempotency key, if it declares one
	keyIsUUID bool
}

func (op *operation) String() string { return op.method + " " + op.path }

func (op *operation) readOnly() bool { return isRead(op.method) }

func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// A declaration is an operation as the description has it.
type declaration struct {
	method, path string
	item, own    *object // the path's object, and the operation's
}

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}

func (d *description) declarations() (all []declaration) {
	for _, paths := range []*object{d.root.Object("paths"), d.root.Object("x-ms-paths")} {
		for _, path := range paths.Keys() {
			if !strings.HasPrefix(path, "x-") {
				all = append(all, d.declarationsAt(path, paths.Get(path))...)
			}
		}
	}
	return all
}

func (d *description) declarationsAt(path string, value any) (all []declaration) {
	if jsonx.AsObject(value) == nil {
		d.warnings.add("the path %s is left out: it is not an object", path)
		return nil
	}
	// A path's object may have a $ref and members of its own.
	item := &object{}
	merge(item, []any{value, d.follow(value)})
	for _, key := range item.Keys() {
		if !slices.Contains(methods, strings.ToLower(key)) {
			continue
		}
		own := d.follow(item.Get(key))
		if own == nil {
			d.warnings.add("%s %s is left out: it is not an object", strings.ToUpper(key), path)
			continue
		}
		all = append(all, declaration{strings.ToUpper(key), path, item, own})
	}
	return all
}

func buildTools(d *description, client *client, servers *servers, schemes *schemes) ([]codemode.Tool, error) {
	declarations := d.declarations()
	if len(declarations) == 0 {
		d.warnings.add("the spec has no operations")
	}
	definitions := newDefinitions(d, len(declarations))
	routes := &routes{}
	var tools []codemode.Tool
	for i, name := range d.toolNames(declarations) {
		declared := declarations[i]
		op := &operation{client: client, name: name, method: declared.method, path: declared.path, routes: routes}
		op.server, op.serverHint = servers.of(declared)
		op.credentials = schemes.of(declared.own)
		input, err := op.readInput(definitions, declared)
		if err != nil {
			d.warnings.add("%s is left out: %v", op, err)
			continue
		}
		routes.add(op)
		tools = append(tools, codemode.Tool{
			Name:          name,
			Description:   describe(op, declared),
			InputSchema:   input,
			OutputSchema:  op.readOutput(definitions, declared.own),
			EnforceSchema: true,
			ReadOnly:      op.readOnly(),
			Call:          op.call,
		})
		if definitions.total > maxSchemas {
			return nil, errors.New("the spec's schemas are too large, once each operation has its own")
		}
	}
	return tools, nil
}

// toolNames returns a different name for each operation. An operationId never yields to a name that was made up.
func (d *description) toolNames(declarations []declaration) []string {
	chosen := make([]string, len(declarations))
	taken := map[string]bool{}
	idOf := func(declared declaration) string {
		return strings.TrimSpace(scalarText(declared.own.Get("operationId")))
	}
	for i, declared := range declarations {
		if id := idOf(declared); id != "" && !taken[id] {
			chosen[i] = id
			taken[id] = true
		}
	}
	for i, declared := range declarations {
		if chosen[i] != "" {
			continue
		}
		id := idOf(declared)
		chosen[i] = freeName(cmp.Or(id, nameFromPath(declared)), taken)
		if id != "" {
			d.warnings.add("the operationId %q is used twice, so %s %s is called %q", id, declared.method, declared.path, chosen[i])
		}
	}
	return chosen
}

// freeName takes a name, with a number after it if need be.
func freeName(stem string, taken map[string]bool) string {
	name := stem
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	taken[name] = true
	return name
}

// nameFromPath makes get_pets_id of GET /pets/{id}.
func nameFromPath(declared declaration) string {
	words := strings.FieldsFunc(declared.path, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) })
	return strings.Join(append([]string{strings.ToLower(declared.method)}, words...), "_")
}

func describe(op *operation, declared declaration) string {
	summary := strings.TrimSpace(cmp.Or(declared.own.Text("summary"), declared.item.Text("summary")))
	details := strings.TrimSpace(cmp.Or(declared.own.Text("description"), declared.item.Text("description")))
	if strings.HasPrefix(details, summary) {
		summary = ""
	}
	deprecated := ""
	if isTrue(declared.own.Get("deprecated")) {
		deprecated = "@deprecated"
	}
	return paragraphs(shorten(summary, longestDescription), shorten(details, longestDescription), op.String(), deprecated)
}
