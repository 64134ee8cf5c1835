// Package names has the rules for what providers and tools are called in the guest.
package names

import (
	"slices"
	"strings"
	"unicode"
)

var keywords = strings.Fields(`arguments await break case catch class const continue debugger default delete do else
	enum eval export extends false finally for function if implements import in instanceof interface let new null
	package private protected public return static super switch this throw true try typeof undefined var void while
	with yield`)

// formerKeywords are legal today, but @cloudflare/codemode gives them an underscore, and identifier forms must match.
var formerKeywords = strings.Fields(`abstract boolean byte char double final float goto int long native short
	synchronized throws transient volatile`)

// essentials are the globals that a provider may not hide. The list is closed, so that a global added later never
// makes a provider's name invalid: a provider called fetch or crypto simply takes the global's place.
var essentials = strings.Fields(`__callTool __proto__ globalThis NaN Infinity console require setTimeout clearTimeout setInterval
	clearInterval queueMicrotask Array ArrayBuffer BigInt Boolean Date Error Function JSON Map Math Number Object Promise
	Proxy RangeError Reflect RegExp Set String Symbol SyntaxError TypeError Uint8Array WeakMap WeakSet`)

// Reserved reports whether a provider may not have this name.
func Reserved(name string) bool {
	return strings.HasPrefix(name, "__codemode") || slices.Contains(keywords, name) || slices.Contains(essentials, name)
}

// IsIdentifier reports whether name is made of what an ASCII JavaScript identifier is made of.
func IsIdentifier(name string) bool {
	return name != "" && !isDigit(rune(name[0])) && !strings.ContainsFunc(name, func(r rune) bool { return !isPart(r) })
}

// Identifier returns the identifier form of a tool's name.
func Identifier(name string) string {
	form := strings.Map(func(r rune) rune {
		switch {
		case isPart(r):
			return r
		case r == '-' || r == '.' || unicode.IsSpace(r):
			return '_'
		}
		return -1
	}, name)
	switch {
	case form == "" || isDigit(rune(form[0])):
		return "_" + form
	case slices.Contains(keywords, form) || slices.Contains(formerKeywords, form):
		return form + "_"
	}
	return form
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isPart(r rune) bool {
	return isDigit(r) || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_' || r == '$'
}
