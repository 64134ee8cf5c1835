package source

import (
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/source/syntax"
)

// What to add to a syntax error, for the mistakes that models make.
const (
	fenceHint    = "Send the code alone, with no prose and at most one fence around it"
	escapedHint  = `The code has \n as two characters where a line should end. Send real line breaks: escape the code only once`
	quotesHint   = `The code has \" where a quote should be. Escape the code only once`
	entityHint   = "The code has HTML entities such as &gt; and &amp;. Send the characters themselves"
	stringHint   = "A string in quotes cannot hold a line break: use a template literal, in backticks, or write \\n"
	shellHint    = "In a template literal, ${…} is JavaScript. To pass it on as text, as to a shell, write \\${…}"
	pythonHint   = "This looks like Python, but the code must be JavaScript or TypeScript"
	commentHint  = "The code must be JavaScript, where a comment starts with // and not with # as in Python or a shell"
	awaitHint    = "await works only at the top level or in an async function: put async before the function that holds it"
	markupHint   = "JSX and HTML are not supported: build markup in a string"
	curlyHint    = "Use straight quotes and hyphens, not typographic ones"
	exportHint   = "An export statement can only stand at the top level"
	quoteHint    = "If a quote is meant to be inside the string, put a backslash before it, or use the other kind around it"
	backtickHint = "A backtick inside a template literal must be written \\`"
)

// hint returns what to add to a syntax error: a full stop and a sentence, or "".
func (d *draft) hint(wrong *syntax.Error) string {
	if hint := d.likelyCause(wrong); hint != "" {
		return ". " + hint
	}
	return ""
}

func (d *draft) likelyCause(wrong *syntax.Error) string {
	code := d.text[:d.code.End]
	before, after := lineAround(code, wrong.Offset)
	switch {
	case strings.Contains(code[d.code.Start:], "\n```"):
		return fenceHint
	case hasAnyPrefix(after, `\n`, `\r`, `\t`), wrong.Offset == len(code) && d.hiddenLine() >= 0:
		return escapedHint
	case hasAnyPrefix(after, `\"`, `\'`):
		return quotesHint
	case hasEntityNear(before, after):
		return entityHint
	case wrong.InTemplate && isShellExpansion(before):
		return shellHint
	case strings.HasPrefix(after, "#") && !strings.HasPrefix(after, "#!"), strings.HasPrefix(wrong.Previous, "#") && strings.TrimSpace(before) == wrong.Previous:
		return commentHint
	case isPython(before, after, wrong.Previous), strings.Contains(wrong.Message, `"from"`) && isPythonImport(code, wrong.Offset):
		return pythonHint
	case wrong.Message == "Unterminated string" && wrong.Offset+len(after) < len(code):
		return stringHint
	case wrong.Previous == "await", strings.HasPrefix(after, "await") && wrong.Previous == "for":
		return awaitHint
	case hasAnyPrefix(after, "“", "”", "‘", "’", "–", "—"):
		return curlyHint
	case strings.HasPrefix(after, "export "):
		return exportHint
	case isMarkup(before + after):
		return markupHint
	case strings.HasSuffix(wrong.Previous, "`") && strings.HasSuffix(before, "`") && strings.Contains(after, "`"):
		return backtickHint
	case hasAnyPrefix(wrong.Previous, `"`, "'") && strings.HasSuffix(before, wrong.Previous) && strings.Contains(after, wrong.Previous[:1]):
		return quoteHint
	}
	return ""
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// isShellExpansion reports whether text ends in the start of one such as ${PORT:-80}, ${#list[@]} or ${{ env.NAME }}.
func isShellExpansion(text string) bool {
	start := strings.LastIndex(text, "${")
	if start < 0 {
		return false
	}
	inside := text[start+len("${"):]
	return strings.HasPrefix(inside, "{") || !strings.ContainsAny(inside, " (\"'")
}

// nameRedeclared puts the name into QuickJS's message for a variable that is declared twice, which blames what follows it.
func nameRedeclared(message, before string) string {
	words := strings.Fields(before[max(len(before)-200, 0):])
	if !strings.HasPrefix(message, "invalid redefinition of") || len(words) < 2 || !slices.Contains([]string{"const", "let", "var"}, words[len(words)-2]) {
		return message
	}
	name, _, _ := strings.Cut(words[len(words)-1], ":")
	return alreadyDeclared(name)
}

func alreadyDeclared(name string) string {
	return "Identifier '" + name + "' has already been declared"
}

// hasEntityNear looks just around an error, since one in a string further off is likely meant.
func hasEntityNear(before, after string) bool {
	const reach = 24
	near := before[max(len(before)-reach, 0):] + after[:min(len(after), len("&quot;"))]
	entities := []string{"&lt;", "&gt;", "&amp;", "&quot;", "&apos;", "&#39;", "&#34;", "&#x27;", "&#96;"}
	return slices.ContainsFunc(entities, func(entity string) bool { return strings.Contains(near, entity) })
}

func isPython(before, after, previous string) bool {
	line := strings.TrimSpace(before + after)
	opensBlock := hasAnyPrefix(line, "if ", "for ", "async for ", "while ", "with ", "class ", "try", "else", "except", "finally")
	switch {
	case hasAnyPrefix(line, "def ", "async def ", "elif ", "raise "), opensBlock && strings.HasSuffix(line, ":"):
		return true
	case strings.HasPrefix(line, "from ") && strings.Contains(line, " import "):
		return true
	case previous == "f" && hasAnyPrefix(after, `"`, "'"), previous == "lambda", previous == "not", previous == `""`:
		return true
	case hasAnyPrefix(after, "and ", "or ", "is ", "not in "), hasAnyPrefix(after, "for ") && strings.Contains(after, " in "):
		return strings.TrimSpace(before) != ""
	}
	return false
}

// isPythonImport reports whether the statement that lacks "from" at an offset is one such as `import json, re`.
func isPythonImport(code string, offset int) bool {
	before, after := lineAround(code, len(strings.TrimRight(code[:offset], " \t\r\n")))
	return strings.HasPrefix(before, "import ") && !strings.ContainsAny(before+after, "{}*\"'")
}

func isMarkup(line string) bool {
	opening := strings.Index(line, "<")
	if opening < 0 || !strings.Contains(line, ">") {
		return false
	}
	lead := strings.TrimSpace(line[:opening])
	return strings.Contains(line, "</") && !strings.ContainsAny(lead, "\"'`") || strings.Contains(line, "/>") && !strings.ContainsAny(lead, "\"'`/")
}

// hiddenLine returns the offset of a \n, as two characters, in a comment that runs to the end of the code. Such a
// comment swallows the lines that were meant to follow it. Otherwise it returns -1.
func (d *draft) hiddenLine() int {
	code := strings.TrimRight(d.text[:d.code.End], " \t\r\n")
	lastLine, _ := lineAround(code, len(code))
	if !strings.HasPrefix(lastLine, "#!") {
		_, lastLine, _ = strings.Cut(lastLine, "//")
	}
	i := strings.Index(lastLine, `\n`)
	if i < 0 {
		return -1
	}
	return len(code) - len(lastLine) + i
}

// checkComments refuses a program that has no value only because escaped newlines made a comment of the rest of it.
func (d *draft) checkComments(ending string) *syntax.Error {
	offset := d.hiddenLine()
	if offset < 0 || offset < d.End && d.Statements > 0 || d.Returns {
		return nil
	}
	hidden := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`).Replace(d.text[offset:d.code.End])
	if d.Statements > 0 {
		// With code before it, the comment may be meant. Only whole statements that act are taken for lost code.
		outline, wrong := syntax.Parse(hidden, syntax.Span{End: len(hidden)}, syntax.Options{TypeScript: true, Nesting: d.Nesting})
		isOneLine := !strings.Contains(d.text[d.code.Start:offset], "\n")
		if wrong != nil || !isOneLine || !outline.Returns && !outline.Awaits && (ending != "" || !strings.Contains(hidden, "(")) {
			return nil
		}
	} else if strings.TrimSpace(hidden) == "" {
		return nil
	}
	return refusal(offset, "All that follows the // is one comment. "+escapedHint)
}
