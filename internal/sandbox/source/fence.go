package source

import (
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/source/syntax"
)

const bom = "\uFEFF"

var languages = strings.Fields("js javascript mjs cjs jsx node nodejs ts typescript mts cts tsx")

// unwrap returns the part of a text that is code: not its BOM, its Markdown fence or its shebang line.
func unwrap(text string) (syntax.Span, *syntax.Error) {
	start, end, wrong := unfence(text, len(text)-len(strings.TrimPrefix(text, bom)))
	if strings.HasPrefix(text[start:end], "#!") {
		start += len(firstLine(text[start:end]))
	}
	return syntax.Span{Start: start, End: end}, wrong
}

// unfence returns what lies inside a Markdown fence, if the text from start is one, and otherwise all of it.
//
// A fence counts only at the very start, where no program can have one. Further in, it may be part of a comment, and
// to run what it holds would be to run the wrong code.
func unfence(text string, start int) (from, to int, wrong *syntax.Error) {
	rest := strings.TrimLeft(text[start:], " \t\r\n")
	if !strings.HasPrefix(rest, "```") && !strings.HasPrefix(rest, "~~~") {
		return start, len(text), nil
	}
	mark := rest[:1]
	fence := rest[:len(rest)-len(strings.TrimLeft(rest, mark))]
	from, to = len(text)-len(rest)+len(fence), len(strings.TrimRight(text, " \t\r\n"))

	// The rest of the first line names the language, unless the code starts there.
	info := firstLine(text[from:])
	words := strings.Fields(info)
	switch {
	case len(words) == 0:
	case slices.Contains(languages, strings.ToLower(words[0])):
		from += strings.Index(info, words[0]) + len(words[0])
		if len(words) > 1 && strings.Contains(words[1], "=") && from+len(info) < to {
			from += len(firstLine(text[from:])) // attributes, such as title="a.js"
		}
	case mark == "~":
		return start, len(text), nil // three bitwise nots
	case len(words) == 1 && namesLanguage(words[0]) && from+len(info) < to:
		from += len(info)
	}

	if strings.HasSuffix(text[min(from, to):to], fence) {
		return from, max(from, len(strings.TrimRight(text[:to], mark))), nil
	}
	if closing := strings.LastIndex(text[from:], "\n"+fence); closing >= 0 {
		after := strings.TrimLeft(text[from+closing:], mark+" \t\r\n")
		return 0, 0, refusal(len(text)-len(after), "Unexpected text after the closing fence. Send the code alone")
	}
	return from, len(text), nil
}

// namesLanguage reports whether a word is a language, perhaps with a file's name, as in js:main.js.
func namesLanguage(word string) bool {
	language, _, _ := strings.Cut(strings.ToLower(word), ":")
	return isWord(word) || slices.Contains(languages, language)
}

func firstLine(text string) string {
	if end := strings.IndexAny(text, "\r\n\u2028\u2029"); end >= 0 {
		return text[:end]
	}
	return text
}

func isWord(text string) bool {
	return !strings.ContainsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}
