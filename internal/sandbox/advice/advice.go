// Package advice says what to do about an error that ended a program, where the program's text or its providers show
// the cause. What depends on a name alone is in guest/js/node/advice.js, and syntax errors are in package source.
package advice

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
)

// A Failure is an uncaught error, and the program that it ended.
type Failure struct {
	Name, Message string

	Code   string
	Offset int // where in Code it was thrown, or -1

	Providers func() Providers // called only if a name has to be looked up
}

// Explain returns the message with advice after it, if there is any to give.
func Explain(f Failure) string {
	message, hint := f.Message, ""
	switch f.Name {
	case "ReferenceError":
		message, hint = f.forReference()
	case "TypeError":
		hint = f.forType()
	case "SyntaxError":
		hint = f.forJSON()
	}
	if hint == "" {
		return f.Message
	}
	return strings.TrimSuffix(message, ".") + ". " + hint
}

func (f Failure) forJSON() string {
	if strings.Contains(f.Message, `"[object `) {
		return "JSON.parse was given an object, and not text. A tool's reply is already parsed: use it as it is"
	}
	if f.Offset < 0 {
		return ""
	}
	argument, isParse := strings.CutPrefix(f.Code[f.Offset:], "parse(await ")
	if isParse && f.Providers().find(f.pathAt(len(f.Code) - len(argument))[0]) != nil {
		return "JSON.parse is only for text that holds JSON. A tool's reply is already parsed"
	}
	return ""
}

// forReference returns the message without any advice that it has, and better advice.
func (f Failure) forReference() (message, hint string) {
	if name, _, missing := strings.Cut(f.Message, " is not defined"); missing && isName(name) {
		return name + " is not defined", f.forMissingName(name)
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(f.Message, "Cannot access '"), " ")
	name = strings.TrimSuffix(name, "'")
	if strings.Contains(f.Message, "initializ") && f.Providers().find(name) != nil {
		return f.Message, hidesProvider(name)
	}
	return f.Message, ""
}

func hidesProvider(name string) string {
	return fmt.Sprintf("A variable called %s hides the provider of that name: rename the variable", name)
}

func (f Failure) forMissingName(name string) string {
	if name == strings.ToUpper(name) && strings.Contains(f.Code, "${"+name+"}") {
		return fmt.Sprintf("In a template literal, ${%s} is JavaScript. To pass it on as text, as to a shell, write \\${%s}", name, name)
	}
	providers := f.Providers()
	if spellings := names.Respell(f.hyphenated(name), providers); spellings != "" {
		return "Call the tool as " + spellings
	}
	path, called := f.pathFrom(name)
	if spellings := names.Respell(path, providers); spellings != "" && (called || len(path) > 1) {
		return "Call the tool as " + spellings
	}
	if provider := providers.resembling(name); provider != "" {
		return "The provider is called " + provider
	}
	if called && len(path) > 1 && len(providers) > 0 && f.Message == name+" is not defined" {
		return "The providers are " + providers.names()
	}
	return ""
}

func (f Failure) forType() string {
	message := strings.ToLower(f.Message)
	if strings.Contains(message, "bigint") && (strings.Contains(message, "cannot mix") || strings.Contains(message, "to number") || strings.Contains(message, "to a number")) {
		return "An integer from a tool arrives as a BigInt if a Number would change its digits, so ids may be of both types. " +
			"Compare them with < and >, as in (a, b) => (a < b ? -1 : a > b ? 1 : 0), or convert both with BigInt(…) or String(…)"
	}
	notFunction := strings.Contains(message, "not a function")
	if !notFunction && !strings.Contains(message, "cannot read") && !strings.Contains(message, "not iterable") || f.Offset < 0 {
		return ""
	}
	path := f.pathAt(f.Offset)
	if provider := f.Providers().find(path[0]); provider != nil && len(path) > 1 {
		return f.forProviderPath(provider, path)
	}
	if call := f.unawaitedCall(path[0]); call != "" {
		return fmt.Sprintf("%s returns a promise: put await before it, as in (await %s(…))", call, call)
	}
	if notFunction {
		return pythonMethods[path[len(path)-1]]
	}
	return ""
}

var pythonMethods = map[string]string{
	"append":     "That is Python: a JavaScript array has push",
	"extend":     "That is Python: in JavaScript, use push(...items)",
	"items":      "If that is meant as in Python: in JavaScript, use Object.entries(object)",
	"lower":      "That is Python: a JavaScript string has toLowerCase",
	"upper":      "That is Python: a JavaScript string has toUpperCase",
	"strip":      "That is Python: a JavaScript string has trim",
	"startswith": "That is Python: a JavaScript string has startsWith",
	"endswith":   "That is Python: a JavaScript string has endsWith",
}

// forProviderPath explains why a path that starts with a provider's name did not lead to a function.
func (f Failure) forProviderPath(provider *names.Provider, path []string) string {
	member := provider.Name + "." + path[1]
	switch spellings := names.Respell(path[1:], f.Providers()); {
	case len(path) == 2 && hasTool(provider, path[1]) && f.declares(provider.Name):
		return hidesProvider(provider.Name)
	case len(path) == 2:
		return ""
	case spellings != "":
		return "Call the tool as " + spellings
	case hasTool(provider, path[1]):
		return fmt.Sprintf("%s is a tool: call it, as in await %s(…)", member, member)
	}
	return "A provider's members are its tools, with no level between" + names.Suggest(strings.Join(path[1:], "_"), names.Members(provider.Tools))
}

// declares reports whether the code seems to have a variable or a parameter of this name.
func (f Failure) declares(name string) bool {
	name = regexp.QuoteMeta(name)
	found, _ := regexp.MatchString(`(?:const|let|var|function|class)\s+`+name+`\b|[(,{\[]\s*`+name+`\s*[,)}\]=]|\b`+name+`\s*=>`, f.Code)
	return found
}

// unawaitedCall returns the tool whose promise was used as its reply, held by a variable or, for "", by none.
func (f Failure) unawaitedCall(variable string) string {
	const call = `([\w$]+)\.([\w$]+)\(`
	pattern, text := `(?:const|let|var)\s+`+regexp.QuoteMeta(variable)+`\s*=\s*`+call, f.Code[:f.Offset]
	if variable == "" {
		const reach = 400
		pattern, text = call+`[^()]*\)\s*\.[\w$.]*$`, text[max(len(text)-reach, 0):]
	}
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return ""
	}
	found := expression.FindAllStringSubmatch(text, -1)
	if len(found) == 0 {
		return ""
	}
	last := found[len(found)-1]
	if provider := f.Providers().find(last[1]); provider == nil || !hasTool(provider, last[2]) {
		return ""
	}
	return last[1] + "." + last[2]
}

func isNamePart(r rune) bool {
	return r == '_' || r == '$' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r > 0x7F
}

func isName(text string) bool { return text != "" && strings.TrimLeftFunc(text, isNamePart) == "" }

func isPathPart(r rune) bool { return r == '.' || isNamePart(r) }

// pathAt returns the names of the a.b.c around an offset. The first is "" if a call or an index comes before the dot.
func (f Failure) pathAt(offset int) []string {
	const longest = 1024
	start := len(strings.TrimRightFunc(f.Code[:offset], isPathPart))
	end := len(f.Code) - len(strings.TrimLeftFunc(f.Code[offset:], isPathPart))
	return strings.Split(strings.TrimPrefix(f.Code[start:min(end, start+longest)], "..."), ".")
}

// hyphenated returns the path of a call such as a.list-issues(), which is a subtraction that mentions name, or nil.
func (f Failure) hyphenated(name string) []string {
	for _, call := range regexp.MustCompile(`[\w$.]+(?:-[\w$.]+)+\(`).FindAllString(f.Code, 16) {
		call = strings.TrimSuffix(call, "(")
		if slices.Contains(strings.FieldsFunc(call, func(r rune) bool { return !isNamePart(r) }), name) {
			return strings.Split(call, ".")
		}
	}
	return nil
}

// pathFrom returns the path that starts with a name on the line of the error or after it, and whether it is called.
func (f Failure) pathFrom(name string) (path []string, called bool) {
	offset := strings.LastIndexByte(f.Code[:max(f.Offset, 0)], '\n') + 1
	for range 16 {
		i := strings.Index(f.Code[offset:], name)
		if i < 0 {
			break
		}
		path = f.pathAt(offset + i)
		if path[0] == name && !slices.Contains(path, "") {
			rest := strings.TrimLeftFunc(f.Code[offset+i:], isPathPart)
			return path, strings.HasPrefix(rest, "(") || strings.HasPrefix(rest, "<")
		}
		offset += i + len(name)
	}
	return []string{name}, false
}
