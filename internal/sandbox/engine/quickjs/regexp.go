package quickjs

import (
	"fmt"
	"slices"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// With the v flag, QuickJS applies the rules for a class to the whole pattern, and so refuses "-", "/" and doubled
// marks anywhere. Such a pattern is compiled with those written as escapes, and keeps its own text as its source.

// compileRegExp serves literals.
func compileRegExp(tls *libc.TLS, context uintptr, pattern, flags lib.TJSValue) lib.TJSValue {
	v := current
	escaped, changed := v.escapeForSets(pattern, flags)
	if !changed {
		return v.original.compileRegExp(tls, context, pattern, flags)
	}
	bytecode := v.original.compileRegExp(tls, context, escaped, flags)
	v.free(escaped)
	return bytecode
}

func constructRegExp(tls *libc.TLS, context uintptr, newTarget lib.TJSValue, count int32, args uintptr) lib.TJSValue {
	v := current
	pattern, flags := argument(args, 0), argument(args, 1)
	if hasClass(pattern, classRegExp) {
		pattern = jsString(union[lib.TJSRegExp](pattern).Fpattern).value()
	}
	escaped, changed := v.escapeForSets(pattern, flags)
	if !changed {
		return v.original.regExp(tls, context, newTarget, count, args)
	}
	source := v.flat(pattern)
	made := v.withValues([]lib.TJSValue{escaped, flags}, func(count int32, args uintptr) lib.TJSValue {
		return v.original.regExp(tls, context, newTarget, count, args)
	})
	if !failed(made) {
		own := &union[lib.TJSRegExp](made).Fpattern
		v.free(jsString(*own).value())
		*own = addressOf(dup(source))
	}
	v.free(escaped, source)
	return made
}

// escapeForSets returns a new string, if the flags have v and the pattern needs one.
func (v *vm) escapeForSets(pattern, flags lib.TJSValue) (escaped lib.TJSValue, changed bool) {
	const longestPattern = 1 << 20 // as this is outside the meter
	var letters [8]uint16
	if !isString(pattern) || !isString(flags) || !slices.Contains(letters[:gather(letters[:], flags, 0)], 'v') {
		return undefined, false
	}
	length, _ := measure(pattern)
	if length > longestPattern {
		return undefined, false
	}
	units := make([]uint16, length)
	gather(units, pattern, 0)
	out := escapeMarks(units)
	if len(out) == len(units) {
		return undefined, false
	}
	return stringFrom(v, out).value(), true
}

func escapeMarks(pattern []uint16) (out []uint16) {
	for classes := 0; len(pattern) > 0; {
		c := pattern[0]
		size := 1
		doubled := len(pattern) > 1 && pattern[1] == c && strings.ContainsRune("&!#%,:;<=>@`~", rune(c))
		switch {
		case c == '\\':
			size = min(2, len(pattern))
			if classes == 0 && startsWith(pattern, []byte(`\k<`)) {
				size = through(pattern, '>')
			}
		case c == '[':
			classes++
		case classes > 0:
			if c == ']' {
				classes--
			}
		case startsWith(pattern, []byte("(?")):
			size = groupOpening(pattern)
		case c == '-' || c == '/' || doubled:
			for _, digit := range fmt.Sprintf(`\x%02x`, c) {
				out = append(out, uint16(digit))
			}
			pattern = pattern[1:]
			continue
		}
		out = append(out, pattern[:size]...)
		pattern = pattern[size:]
	}
	return out
}

// groupOpening returns the length of the "(?…" that a pattern starts with.
func groupOpening(pattern []uint16) int {
	for _, opening := range []string{"(?=", "(?!", "(?<=", "(?<!"} {
		if startsWith(pattern, []byte(opening)) {
			return len(opening)
		}
	}
	if startsWith(pattern, []byte("(?<")) {
		return through(pattern, '>')
	}
	return through(pattern, ':')
}

// through returns the length up to and with the first c, or the whole length.
func through(pattern []uint16, c uint16) int {
	if i := slices.Index(pattern, c); i >= 0 {
		return i + 1
	}
	return len(pattern)
}
