package openapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/codemode/codemode/internal/jsonx"
)

// parseYAML returns the tree that the same document would have as JSON. Keys are always text, so that the status 200
// is "200", and a date stays the text that it was written as.
func parseYAML(text string) (any, error) {
	// The parser reads what OpenAPI needs of YAML 1.2, but refuses a document that says it is of that version.
	if rest, isMarked := strings.CutPrefix(text, "%YAML 1.2"); isMarked {
		text = "%YAML 1.1" + rest
	}
	tree, err := decodeYAML(text)
	if err != nil && strings.Contains(err.Error(), "invalid Unicode character escape") {
		return decodeYAML(joinSurrogates(text))
	}
	return tree, err
}

func decodeYAML(text string) (any, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var found any
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return nil, fmt.Errorf("it is not valid YAML: %s%s", strings.TrimPrefix(err.Error(), "yaml: "), yamlAdvice(text))
		}
		c := yamlConverter{room: 1_000_000 + 4*len(text), open: map[*yaml.Node]bool{}}
		tree, err := c.convert(&node, 0)
		switch {
		case err != nil:
			return nil, err
		case tree != nil && found != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts, and a spec is one", node.Line)
		case tree != nil:
			found = tree
		}
	}
}

// joinSurrogates writes JSON's escape of an emoji as YAML's own. YAML 1.2 allows both, and the parser only the second.
func joinSurrogates(text string) string {
	pair := regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
	return pair.ReplaceAllStringFunc(text, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return fmt.Sprintf(`\U%08X`, []rune(jsonx.Unquote([]byte(`"` + escape + `"`)))[0])
	})
}

// yamlAdvice names the causes that cannot be seen in an editor.
func yamlAdvice(text string) string {
	switch {
	case strings.Contains(text, ":\u00a0") || strings.Contains(text, "\n\u00a0"):
		return ". It has a no-break space where a plain one belongs"
	case strings.Contains(text, "\n\t"):
		return ". YAML is indented with spaces, and not with tabs"
	}
	return ""
}

type yamlConverter struct {
	room int                 // values left: aliases of aliases can make billions from a few lines
	open map[*yaml.Node]bool // the aliases being followed
}

func (c *yamlConverter) convert(node *yaml.Node, depth int) (any, error) {
	c.room--
	if c.room < 0 {
		return nil, fmt.Errorf("line %d: its YAML aliases expand to too many values", node.Line)
	}
	if depth > documentDepth {
		return nil, jsonx.ErrTooDeep
	}
	switch node.Kind {
	case yaml.DocumentNode:
		return c.convert(node.Content[0], depth)
	case yaml.AliasNode:
		if c.open[node] {
			return nil, fmt.Errorf("line %d: the alias *%s contains itself: use $ref", node.Line, node.Value)
		}
		c.open[node] = true
		defer delete(c.open, node)
		return c.convert(node.Alias, depth)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			item, err := c.convert(child, depth+1)
			if err != nil {
				return nil, err
			}
			items[i] = item
		}
		return items, nil
	}
	return yamlScalar(node), nil
}

func (c *yamlConverter) mapping(node *yaml.Node, depth int) (any, error) {
	mapping := &object{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		value, err := c.convert(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.ShortTag() == "!!merge" {
			merge(mapping, value)
		} else {
			mapping.Set(key.Value, value)
		}
	}
	return mapping, nil
}

// merge adds the members of a mapping, or of a list of them, that are not there yet.
func merge(into *object, value any) {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range sources {
		from := jsonx.AsObject(source)
		for _, key := range from.Keys() {
			if !into.Has(key) {
				into.Set(key, from.Get(key))
			}
		}
	}
}

func yamlScalar(node *yaml.Node) any {
	switch node.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return isTrue(node.Value)
	case "!!int", "!!float":
		// A spelling that JSON lacks, such as 007, is more often meant as text. Where a schema says that it is a
		// number, it is read as one there.
		if json.Valid([]byte(node.Value)) {
			return json.Number(node.Value)
		}
	}
	return node.Value
}
