package openapi

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/schema/schemaref"
)

// A tool's schema must stand alone, so it carries the definitions that it needs under $defs. In some APIs nearly every
// type leads to every other. A schema therefore takes the nearest definitions that fit in its share of the whole, and
// the others allow any value.
const (
	definitionsBudget = 256 << 20
	largestShare      = 256 << 10
	smallestShare     = 4 << 10

	// maxSchemas bounds the bytes of all schemas, since what is not behind a $ref is never cut.
	maxSchemas = 2 * definitionsBudget
)

// definitions converts each schema that a $ref points to, once for each use.
type definitions struct {
	description *description
	share       int
	total       int // bytes of the schemas made so far

	hierarchy *hierarchy // nil until a discriminator is met

	bySource map[definitionKey]*definition
	taken    map[string]bool            // names
	finished map[string]json.RawMessage // many operations have the same reply
}

type definitionKey struct {
	source *object
	use    use
}

type definition struct {
	definitionKey
	name string
	text string // empty until a schema has room for it
	refs []*definition
}

func newDefinitions(d *description, operations int) *definitions {
	return &definitions{
		description: d,
		share:       min(max(definitionsBudget/(2*operations+1), smallestShare), largestShare),
		bySource:    map[definitionKey]*definition{},
		taken:       map[string]bool{},
		finished:    map[string]json.RawMessage{},
	}
}

func (all *definitions) converter(use use) *converter { return &converter{definitions: all, use: use} }

// definition gives a schema a name, and does not convert it yet. That is what ends a circular $ref.
func (all *definitions) definition(source *object, ref string, use use) *definition {
	key := definitionKey{source, use}
	if found := all.bySource[key]; found != nil {
		return found
	}
	stem := definitionName(ref) + [...]string{inResponse: "", inRequest: "Input", inForm: "Form", inMergePatch: "Patch"}[use]
	name := stem
	for n := 2; all.taken[name]; n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	all.taken[name] = true
	all.bySource[key] = &definition{definitionKey: key, name: name}
	return all.bySource[key]
}

// definitionName returns the last step of a $ref, or the name of the file that it takes whole.
func definitionName(ref string) string {
	address, fragment, _ := strings.Cut(ref, "#")
	name := path.Base(fragment)
	if fragment == "" {
		address, _, _ = strings.Cut(address, "?")
		name = strings.TrimSuffix(path.Base(address), path.Ext(address))
	}
	unescaped, err := url.PathUnescape(name)
	if err == nil {
		name = unescaped
	}
	return names.Identifier(names.Cut(name, 100))
}

// finish returns a converted schema with its definitions.
func (c *converter) finish(schema any) json.RawMessage {
	root := jsonx.Format(schema)
	if c.finished[root] != nil {
		return c.finished[root]
	}
	text := []byte(root)
	if len(c.refs) > 0 {
		text = c.withDefinitions(root)
	}
	c.total += len(text)
	c.finished[root] = text
	return text
}

func (c *converter) withDefinitions(root string) []byte {
	pieces := []string{strings.TrimSuffix(root, "}"), `,"$defs":{`}
	queue := c.refs
	seen := map[*definition]bool{}
	used := 0
	for i := 0; i < len(queue); i++ {
		next := queue[i]
		if seen[next] {
			continue
		}
		if len(seen) > 0 {
			pieces = append(pieces, ",")
		}
		seen[next] = true
		text := schemaref.Omitted
		if used < c.share {
			text = c.textOf(next)
			used += len(text)
			queue = append(queue, next.refs...)
		}
		pieces = append(pieces, `"`, next.name, `":`, text)
	}
	pieces = append(pieces, "}}")

	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	whole := make([]byte, 0, size)
	for _, piece := range pieces {
		whole = append(whole, piece...)
	}
	return whole
}

func (all *definitions) textOf(def *definition) string {
	if def.text == "" {
		c := all.converter(def.use)
		def.text = jsonx.Format(c.convert(def.source))
		def.refs = c.refs
	}
	return def.text
}
