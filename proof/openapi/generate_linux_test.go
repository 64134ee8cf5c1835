package openapi_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
)

// A generator makes arguments for a tool's schema, with the values that are easily lost on the way.
type generator struct {
	*rand.Rand
	definitions map[string]any
}

var awkwardTexts = []string{"a", "a b", "a,b", "a&b=c", "50%+1", "é😀", `"q"`, "a/b", "007", "null", "", "#?;"}

func pick[T any](g *generator, among []T) T { return among[g.IntN(len(among))] }

func (g *generator) value(schema any, depth int) any {
	s, _ := schema.(map[string]any)
	if ref, isRef := s["$ref"].(string); isRef {
		return g.value(g.definitions[path.Base(ref)], depth+1)
	}
	if constants, _ := s["enum"].([]any); constants != nil {
		return pick(g, constants)
	}
	kind, _ := s["type"].(string)
	if kinds, isList := s["type"].([]any); isList {
		kind = pick(g, kinds).(string)
	}
	parts, _ := s["allOf"].([]any)
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches, _ := s[keyword].([]any); branches != nil {
			parts = append(slices.Clip(parts), pick(g, branches))
		}
	}
	switch {
	case parts != nil && s["properties"] == nil && len(parts) == 1:
		return g.value(parts[0], depth+1)
	case kind == "object" || s["properties"] != nil || parts != nil:
		return g.object(s, parts, depth)
	case kind == "array":
		items := []any{}
		for range g.IntN(3) * min(max(8-depth, 0), 1) {
			items = append(items, g.value(s["items"], depth+1))
		}
		return items
	case kind == "null":
		return nil
	case kind == "boolean":
		return g.IntN(2) == 0
	case kind == "integer":
		return pick(g, []json.Number{"1", "1", "7", "0", "9007199254740993"})
	case kind == "number":
		return pick(g, []json.Number{"1", "0.1", "-2.5", "1e+21"})
	}
	return pick(g, awkwardTexts)
}

func (g *generator) object(s map[string]any, parts []any, depth int) any {
	properties, _ := s["properties"].(map[string]any)
	if properties["__codemode_binary_v1__"] != nil {
		return "the bytes of a file"
	}
	made := map[string]any{}
	required, _ := s["required"].([]any)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		switch {
		case slices.Contains(required, any(key)) && depth < 12, g.IntN(3) == 0 && depth < 6:
			made[key] = g.value(properties[key], depth+1)
		case g.IntN(40) == 0:
			made[key] = nil
		}
	}
	for _, part := range parts {
		more, _ := g.value(part, depth+1).(map[string]any)
		maps.Copy(made, more)
	}
	return made
}
