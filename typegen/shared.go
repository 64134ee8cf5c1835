package typegen

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/schema/schemaref"
)

// Each schema stands alone, so the tools of one provider repeat their definitions: hundreds of a REST API's operations
// may each carry the same "user". sharedDefinitions lets them be declared once.
type sharedDefinitions struct {
	provider string
	byName   map[string]*sharedDefinition
	named    map[*object]string

	// roots has each schema that takes part, without its $defs. The key is the address of its text.
	roots map[*byte]json.RawMessage
}

type sharedDefinition struct {
	text json.RawMessage
	tree any // parsed when it is first needed
	uses int
}

const definitionsPath = "#/$defs/"

func newSharedDefinitions(provider string) *sharedDefinitions {
	return &sharedDefinitions{
		provider: provider,
		byName:   map[string]*sharedDefinition{},
		named:    map[*object]string{},
		roots:    map[*byte]json.RawMessage{},
	}
}

// add lets a schema take part, unless one of its definitions means something else in an earlier one.
func (shared *sharedDefinitions) add(schema json.RawMessage) {
	if !bytes.Contains(schema, []byte(`"$defs"`)) || bytes.Contains(schema, []byte(`"$id"`)) {
		return
	}
	if _, err := jsonx.Check(schema, jsonx.SchemaDepth); err != nil {
		return
	}
	root, definitions := splitDefinitions(schema)
	if len(definitions) == 0 || !refersOnlyTo(definitions, schema) {
		return
	}
	for name, text := range definitions {
		known := shared.byName[name]
		if known != nil && !isOmitted(known.text) && !isOmitted(text) && !bytes.Equal(known.text, text) {
			return
		}
	}

	shared.roots[&schema[0]] = root
	for name, text := range definitions {
		if shared.byName[name] == nil {
			shared.byName[name] = &sharedDefinition{text: text}
		}
		known := shared.byName[name]
		known.uses++
		if isOmitted(known.text) {
			known.text = text
		}
	}
}

func isOmitted(text json.RawMessage) bool { return string(text) == schemaref.Omitted }

func splitDefinitions(schema json.RawMessage) (root json.RawMessage, definitions map[string]json.RawMessage) {
	definitions = map[string]json.RawMessage{}
	var members []string
	for key, value := range jsonx.Members(schema) {
		if key != "$defs" {
			members = append(members, jsonx.Format(key)+":"+string(value))
			continue
		}
		for name, text := range jsonx.Members(value) {
			definitions[name] = text
		}
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), definitions
}

// refersOnlyTo reports whether each $ref in a schema is plainly to one of its definitions, as a whole.
func refersOnlyTo(definitions map[string]json.RawMessage, schema []byte) bool {
	for {
		_, rest, found := bytes.Cut(schema, []byte(`"$ref"`))
		if !found {
			return true
		}
		schema = bytes.TrimLeft(rest, ": \t\r\n")
		if bytes.HasPrefix(schema, []byte("{")) { // a property of that name
			continue
		}
		rest, isDefinition := bytes.CutPrefix(schema, []byte(`"`+definitionsPath))
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		if !isDefinition || bytes.ContainsAny(name, `/~%\`) || definitions[string(name)] == nil {
			return false
		}
	}
}

// rootOf returns a schema without its definitions, or nil if it does not take part.
func (shared *sharedDefinitions) rootOf(schema json.RawMessage) json.RawMessage {
	if len(schema) == 0 {
		return nil
	}
	return shared.roots[&schema[0]]
}

func (shared *sharedDefinitions) target(ref string) any {
	found := shared.byName[strings.TrimPrefix(ref, definitionsPath)]
	if found == nil {
		return nil
	}
	if found.tree == nil {
		found.tree, _ = jsonx.Parse(found.text, jsonx.SchemaDepth) // it has been checked
	}
	return found.tree
}

// prefix returns what the name of a referenced type starts with: the provider's name if several schemas have it.
func (shared *sharedDefinitions) prefix(ref, own string) string {
	if shared == nil || shared.byName[strings.TrimPrefix(ref, definitionsPath)].uses == 1 {
		return own
	}
	return shared.provider
}
