package display

import (
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
)

// asEmoji only has the symbol before it drawn in colour. Anywhere else it is hidden.
const asEmoji = '\uFE0F'

// isHidden reports whether a character shows nothing, or changes the direction of text. With those, a program could make
// what is approved look like something else.
func isHidden(r rune) bool {
	const blankBraille = '\u2800'
	return !unicode.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func takesEmojiForm(r rune) bool { return r > unicode.MaxASCII && unicode.IsSymbol(r) && !isHidden(r) }

// Visible spells out each hidden character, line breaks included.
func Visible(text string) string {
	return spellOut(text, func(r, previous rune) bool { return isHidden(r) && !(r == asEmoji && takesEmojiForm(previous)) })
}

// VisibleLines is Visible for a text whose line breaks are meant.
func VisibleLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Visible(line)
	}
	return strings.Join(lines, "\n")
}

// Harmless spells out only the control characters with which a program could drive a terminal. It is for output that
// nobody decides on.
func Harmless(text string) string {
	return spellOut(strings.ReplaceAll(text, "\r\n", "\n"), func(r, _ rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
}

// spellOut escapes characters as JSON does, so that JSON stays the same value.
func spellOut(text string, escapes func(r, previous rune) bool) string {
	var spelt strings.Builder
	spelt.Grow(len(text))
	previous := ' '
	for _, r := range text {
		if escapes(r, previous) {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&spelt, `\u%04x`, unit)
			}
		} else {
			spelt.WriteRune(r)
		}
		previous = r
	}
	return spelt.String()
}

// HiddenPattern returns the rule of Visible as a regular expression of JavaScript, for the flag u, that matches one
// character. It leaves out tabs and line breaks, which a page shows.
var HiddenPattern = sync.OnceValue(func() string {
	always := characterClass(func(r rune) bool { return isHidden(r) && r != asEmoji && r != '\n' && r != '\t' })
	return fmt.Sprintf(`%s|(?<!%s)\u{%x}`, always, characterClass(takesEmojiForm), asEmoji)
})

func characterClass(has func(rune) bool) string {
	var ranges strings.Builder
	for r := rune(0); r <= unicode.MaxRune; r++ {
		first := r
		for r <= unicode.MaxRune && has(r) {
			r++
		}
		if r > first {
			fmt.Fprintf(&ranges, `\u{%x}-\u{%x}`, first, r-1)
		}
	}
	return "[" + ranges.String() + "]"
}
