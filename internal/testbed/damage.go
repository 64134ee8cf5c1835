package testbed

import (
	"math/rand/v2"

	"github.com/codemode/codemode/internal/jsonx"
)

// Damage returns JSON in which a few values have been replaced, by odd ones or by others from the same text.
func Damage(text string, random *rand.Rand) string {
	tree, err := jsonx.Parse([]byte(text), jsonx.SchemaDepth)
	if err != nil {
		panic(err)
	}
	replacements := []string{`null`, `true`, `-1`, `""`, `"{"`, `"*"`, `"${"`, `[]`, `[null]`, `{}`, `{"":null}`, `{"$ref":"#"}`}
	var setters []func(value any)
	var walk func(tree any)
	walk = func(tree any) {
		replacements = append(replacements, jsonx.Format(tree))
		items, _ := tree.([]any)
		for i, item := range items {
			setters = append(setters, func(value any) { items[i] = value })
			walk(item)
		}
		object := jsonx.AsObject(tree)
		for _, key := range object.Keys() {
			setters = append(setters, func(value any) { object.Set(key, value) })
			walk(object.Get(key))
		}
	}
	odd := len(replacements)
	walk(tree)
	for range 1 + random.IntN(3) {
		choices := []int{odd, len(replacements)}[random.IntN(2)]
		value, _ := jsonx.Parse([]byte(replacements[random.IntN(choices)]), jsonx.SchemaDepth) // all are valid
		setters[random.IntN(len(setters))](value)
	}
	return jsonx.Format(tree)
}
