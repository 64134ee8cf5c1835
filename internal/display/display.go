// Package display makes untrusted text fit to be shown.
package display

import (
	"path/filepath"
	"strings"
	"unicode"

	"github.com/codemode/codemode/internal/names"
)

// Valid replaces what is not UTF-8.
func Valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// Preview returns at most limit bytes of a text, and then "…" if there is more. It is a copy, so that it does not keep the
// whole alive.
func Preview[Text ~string | ~[]byte](whole Text, limit int) string {
	start := strings.Clone(Valid(string(names.Cut(whole, limit))))
	if len(whole) > limit {
		return start + "…"
	}
	return start
}

// ShellWord quotes a text for a POSIX shell, if it needs that.
func ShellWord(text string) string {
	isPlain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("@%+=:,./_-", r) || r == filepath.Separator
	}
	if text != "" && strings.TrimFunc(text, isPlain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(Harmless(text), "'", `'\''`) + "'"
}
