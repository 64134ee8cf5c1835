package url

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

func backslash(text, chars string) string {
	if !strings.ContainsAny(text, chars) {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		if strings.IndexByte(chars, text[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

func escapeRegexp(text string) string  { return backslash(text, `.+*?^${}()[]|/\`) }
func escapePattern(text string) string { return backslash(text, `+*?:{}()\`) }

// regexpOf returns the JavaScript regular expression that the parts stand for. It has a capture for each group.
func regexpOf(parts []part) string {
	var out strings.Builder
	for _, p := range parts {
		prefix, suffix := escapeRegexp(p.prefix), escapeRegexp(p.suffix)
		bare, repeats := prefix == "" && suffix == "", p.modifier == "*" || p.modifier == "+"
		switch {
		case p.isFixed() && p.modifier == "":
			out.WriteString(escapeRegexp(p.value))
		case p.isFixed():
			out.WriteString("(?:" + escapeRegexp(p.value) + ")" + p.modifier)
		case bare && repeats:
			out.WriteString("((?:" + p.value + ")" + p.modifier + ")")
		case bare:
			out.WriteString("(" + p.value + ")" + p.modifier)
		case repeats:
			out.WriteString("(?:" + prefix + "((?:" + p.value + ")(?:" + suffix + prefix + "(?:" + p.value + "))*)" + suffix + ")")
			if p.modifier == "*" {
				out.WriteByte('?')
			}
		default:
			out.WriteString("(?:" + prefix + "(" + p.value + ")" + suffix + ")" + p.modifier)
		}
	}
	return "^" + respell(out.String()) + "$"
}

// patternOf returns the normal form of the pattern that the parts came from.
func patternOf(parts []part, s syntax) string {
	var out strings.Builder
	for i, p := range parts {
		text, braced := escapePattern(p.value), p.modifier != ""
		if !p.isFixed() {
			braced = needsBraces(parts, i, s)
			followsGroup := i > 0 && !parts[i-1].isFixed() && parts[i-1].modifier == "" && !braced && p.prefix == ""
			text = escapePattern(p.prefix) + groupOf(p, s, followsGroup) + escapePattern(p.suffix)
		}
		if braced {
			text = "{" + text + "}"
		}
		out.WriteString(text + p.modifier)
	}
	return out.String()
}

// groupOf writes a group's name and expression. Right after another group, an asterisk would read as its modifier.
func groupOf(p part, s syntax, followsGroup bool) string {
	switch {
	case !p.isNamed() && p.value == fullWildcard && !followsGroup:
		return "*"
	case !p.isNamed():
		return "(" + p.value + ")"
	case p.value != s.segment:
		return ":" + p.name + "(" + p.value + ")"
	case wouldExtendName(p.suffix):
		return ":" + p.name + `\`
	}
	return ":" + p.name
}

// needsBraces reports whether a group would read differently without them.
func needsBraces(parts []part, i int, s syntax) bool {
	p := parts[i]
	if p.suffix != "" || p.prefix != "" && p.prefix != s.prefix {
		return true
	}
	if p.isNamed() && p.value == s.segment && p.modifier == "" && i+1 < len(parts) {
		next := parts[i+1]
		if next.isFixed() && wouldExtendName(next.value) || !next.isFixed() && !next.isNamed() && next.prefix == "" && next.suffix == "" {
			return true
		}
	}
	return p.prefix == "" && s.prefix != "" && i > 0 && parts[i-1].isFixed() && strings.HasSuffix(parts[i-1].value, s.prefix)
}

func wouldExtendName(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return continuesName(first)
}

// respell writes some punctuation outside a regular expression's classes as escapes, which mean the same. With the
// v flag QuickJS applies the rules of classes there too, and refuses "-", "/" and doubled marks such as "::".
func respell(source string) string {
	out, depth := make([]byte, 0, len(source)), 0
	for i := 0; i < len(source); {
		c, size := source[i], 1
		switch {
		case c == '\\':
			size = min(2, len(source)-i)
		case c == '[':
			depth++
		case depth > 0:
			if c == ']' {
				depth--
			}
		case strings.HasPrefix(source[i:], "(?"): // and its flags, as in (?i-s:
			size = len(source[i:]) - len(strings.TrimLeft(source[i+2:], "ims-"))
		case c == '-' || c == '/' || i > 0 && source[i-1] == c && strings.IndexByte("&!#%,:;<=>@`~", c) >= 0:
			out = fmt.Appendf(out, `\x%02x`, c)
			i++
			continue
		}
		out = append(out, source[i:i+size]...)
		i += size
	}
	return string(out)
}
