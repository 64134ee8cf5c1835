// Package names has the rules for what providers and tools are called in the guest.
package names

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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

// IsIdentifier reports whether name is made of what a JavaScript identifier is made of, in any script.
func IsIdentifier(name string) bool {
	return startsWell(name) && !strings.ContainsFunc(name, func(r rune) bool { return !isPart(r) })
}

// Identifier returns the form of a tool's name under which it is declared. It keeps the letters, and keeps the words apart.
func Identifier(name string) string {
	var form strings.Builder
	isBreak := false
	for _, r := range name {
		switch {
		case isSeparator(r):
			r = '_'
		case !isPart(r):
			isBreak = true
			continue
		case isBreak && r != '_' && form.Len() > 0 && !strings.HasSuffix(form.String(), "_"):
			form.WriteByte('_')
		}
		form.WriteRune(r)
		isBreak = false
	}
	return legal(form.String())
}

// Stripped returns the form that @cloudflare/codemode declares, which drops all but ASCII letters, digits and separators.
// A tool answers to that too.
func Stripped(name string) string {
	return legal(strings.Map(func(r rune) rune {
		switch {
		case isSeparator(r):
			return '_'
		case r < utf8.RuneSelf && isPart(r):
			return r
		}
		return -1
	}, name))
}

// Forms returns each name that a tool or a provider answers to, its own first.
func Forms(name string) []string {
	return slices.Compact([]string{name, Identifier(name), Stripped(name)})
}

// legal takes a text of which each character may be part of an identifier.
func legal(form string) string {
	switch {
	case !startsWell(form):
		return "_" + form
	case slices.Contains(keywords, form) || slices.Contains(formerKeywords, form):
		return form + "_"
	}
	return form
}

func isSeparator(r rune) bool { return r == '-' || r == '.' || unicode.IsSpace(r) }

func startsWell(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return isStart(first)
}

func isStart(r rune) bool {
	const verticalTilde = '\u2E2F' // the one letter that is syntax
	return r == '_' || r == '$' || unicode.IsLetter(r) && r != verticalTilde
}

// isPart leaves out the marks that show nothing, with which two names could look the same.
func isPart(r rune) bool {
	if r < utf8.RuneSelf {
		return isStart(r) || unicode.IsDigit(r)
	}
	isHidden := unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	return !isHidden && (isStart(r) || unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc))
}
