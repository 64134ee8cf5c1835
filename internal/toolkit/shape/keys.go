package shape

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/codemode/codemode/internal/jsonx"
)

// JSON does not say whether an object is a record or a map, so this file guesses. A wrong "map" costs the model a look
// at the value. A wrong "record" puts someone's data into a type that lasts, so doubt counts for "map".

const maxKeyLength = 48

// dataKeys returns the keys that are data, and not the names of fields, in some objects that stand at one place.
func (in *inference) dataKeys(columns []*column, objects int) map[string]bool {
	isData := map[string]bool{}
	inEvery := 0
	for _, c := range columns {
		repeats := objects > 1 && len(c.values) == objects
		if repeats {
			inEvery++
		}
		echoed := !repeats && !isFieldName(c.key) && (in.asked[strings.ToLower(c.key)] || namesItsValue(c))
		if looksLikeData(c.key) || looksOdd(c.key) && !repeats && !isFieldName(c.key) || echoed {
			isData[c.key] = true
		}
	}

	// Rows that agree on most of their keys are records, whatever those are called.
	isTable := 2*inEvery > len(columns)
	isMap := len(isData) > 0 && 2*len(isData) >= len(columns)
	if !isTable && !isMap {
		isMap = looksLikeMap(columns)
	}
	if !isMap {
		return isData
	}

	// A field beside a map's entries, such as a total, is told by its name and by a value of another kind.
	entries := Kinds(0)
	for _, c := range columns {
		if isData[c.key] || !isFieldName(c.key) {
			entries |= kindOf(c.values[0])
		}
	}
	for _, c := range columns {
		if !isFieldName(c.key) || kindOf(c.values[0])&entries != 0 {
			isData[c.key] = true
		}
	}
	return isData
}

// looksLikeMap reports whether several keys have values that are alike, and few of them are words for fields.
func looksLikeMap(columns []*column) bool {
	if len(columns) < 2 {
		return false
	}
	var kinds Kinds
	fieldNames := 0
	for _, c := range columns {
		kinds |= kindOf(c.values[0])
		if isFieldName(c.key) || kindOf(c.values[0]) == Array && isPlural(c.key) && len(columns) <= 4 {
			fieldNames++
		}
	}
	kinds &^= Null
	if kinds&BigInt != 0 {
		kinds = kinds&^BigInt | Number
	}
	if kinds&(kinds-1) != 0 { // there are several
		return len(columns) >= 8 && 8*fieldNames < len(columns)
	}
	if kinds == Object && !shareKeys(columns) {
		return fieldNames == 0 && len(columns) > 2
	}
	return 2*fieldNames < len(columns)
}

// shareKeys reports whether the objects under some keys have a key in common, or have none at all.
func shareKeys(columns []*column) bool {
	firsts := make([]json.RawMessage, len(columns))
	for i, c := range columns {
		firsts[i] = c.values[0]
	}
	inner := columnsOf(firsts)
	return len(inner) == 0 || slices.ContainsFunc(inner, func(c *column) bool { return len(c.values) > len(columns)/2 })
}

// namesItsValue reports whether a key is repeated in its object, as in {"ada": {"login": "ada"}}.
func namesItsValue(c *column) bool {
	for _, member := range jsonx.Members(c.values[0]) {
		if member[0] == '"' && len(member) <= 6*maxKeyLength && strings.EqualFold(jsonx.Unquote(member), c.key) {
			return true
		}
	}
	return false
}

// looksLikeData is true of ids, dates, addresses, paths and sentences, and of what could disturb the text around it.
func looksLikeData(key string) bool {
	if key == "" || len(key) > maxKeyLength || unicode.IsDigit(rune(key[0])) {
		return true
	}
	if strings.ContainsAny(key, "/\\`\"'<>{}*=;") || strings.Contains(key[1:], "@") || len(strings.Fields(key)) > 4 {
		return true
	}
	if strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return true
	}
	numbers := strings.FieldsFunc(key, func(r rune) bool { return !unicode.IsDigit(r) })
	if len(numbers) == 0 {
		return false
	}
	// A short number belongs to a name only in a word that is known, such as sha256, or straight after one: line2.
	numbered := words(key)[slices.IndexFunc(words(key), func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) })]
	stem := strings.TrimRightFunc(numbered, unicode.IsDigit)
	isNumberedField := len(numbers[0]) == 1 && slices.Contains([]string{"line", "address", "street", "name", "phone"}, stem)
	return len(numbers) > 1 || !fieldWords()[numbered] && !isNumberedField
}

// looksOdd is true of what a column may be called, but seldom a field: a proper name, a file's, or a ticker.
func looksOdd(key string) bool {
	isOdd := func(r rune) bool { return r == ' ' || r == '.' || r == ':' || r > unicode.MaxASCII }
	return strings.ContainsFunc(key, isOdd) || key == strings.ToUpper(key)
}

// isFieldName reports whether a key ends or begins with a word that is common in the names of fields.
func isFieldName(key string) bool {
	parts := words(key)
	if len(parts) == 0 || looksLikeData(key) {
		return false
	}
	isKnown := func(word string) bool {
		known := fieldWords()
		return known[word] || known[strings.TrimSuffix(word, "s")] || known[strings.TrimSuffix(word, "es")]
	}
	if strings.ContainsAny(key, ". ") && key[0] != '@' { // "Acme Group" and "index.html" are not
		return !slices.ContainsFunc(parts, func(word string) bool { return !isKnown(word) }) && !strings.Contains(key, ".")
	}
	return isKnown(parts[len(parts)-1]) || len(parts) > 1 && isKnown(parts[0])
}

func isPlural(key string) bool { return strings.HasSuffix(key, "s") }

// words splits a name in any casing, and returns its words in lower case.
func words(key string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range key {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

//go:embed fieldwords.txt
var fieldWordList string

var fieldWords = sync.OnceValue(func() map[string]bool {
	known := map[string]bool{}
	for word := range strings.FieldsSeq(fieldWordList) {
		known[word] = true
	}
	return known
})

// isUniform reports whether some fields, and the other members beside them, all have values of one kind.
func isUniform(fields []Field, others *Shape) bool {
	var kinds Kinds
	if others != nil {
		kinds = others.Kinds
	}
	for _, field := range fields {
		kinds |= field.Shape.Kinds
	}
	kinds &^= Null | Unknown
	return kinds&(kinds-1) == 0
}

func mostlyFieldWords(fields []Field) bool {
	known := 0
	for _, field := range fields {
		if isFieldName(field.Name) {
			known++
		}
	}
	return 2*known >= len(fields)
}
