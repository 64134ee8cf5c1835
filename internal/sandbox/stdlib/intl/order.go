package intl

import (
	_ "embed"
	"strconv"
	"strings"
	"unicode"
)

// The order of characters, first to last. A row's first field says what it is:
//
//	blank     characters that count for nothing
//	mark      one accent; each further field is a variant of it
//	(empty)   one letter; each further field is a variant of it
//	each      a letter for each character of the next field
//	symbols   what came before is punctuation
//	numbers   where numbers sort when they are compared by value
//	accents   a character, and characters that have the same letters and accents
//	letters   a character, and characters that have the same letters
//
// A variant is a list of equal code points in hexadecimal, after a U if they are upper case.
//
//go:embed tables/collation.txt
var collation string

// An element is one step of a comparison. Its weights are ranks, and zero is ignored at that level.
type element struct {
	letter, accent, variant uint16
	upper                   bool
	// unsure is the first level at which the weights are not ICU's, or zero.
	unsure level
	from   rune
}

type level uint8

const (
	letters level = iota + 1
	accents
	cases
	variants
)

const noAccent = 1

type order struct {
	elements []element
	// spans finds a character's elements by its block and its place in it. An unknown one has none.
	spans           [0xe01]*[256]struct{ start, end uint16 }
	symbols, number uint16
}

func (o *order) of(r rune) []element {
	if int(r>>8) >= len(o.spans) || o.spans[r>>8] == nil {
		return nil
	}
	span := o.spans[r>>8][r&0xff]
	return o.elements[span.start:span.end]
}

func (o *order) add(r rune, elements ...element) {
	if o.spans[r>>8] == nil {
		o.spans[r>>8] = new([256]struct{ start, end uint16 })
	}
	span := &o.spans[r>>8][r&0xff]
	span.start = uint16(len(o.elements))
	for _, e := range elements {
		e.from = r
		o.elements = append(o.elements, e)
	}
	span.end = uint16(len(o.elements))
}

func (o *order) addVariants(fields string, e element) {
	for field := range strings.SplitSeq(fields, "\t") {
		if e.accent != 0 {
			e.variant++
		}
		field, e.upper = strings.CutPrefix(field, "U")
		for code := range strings.SplitSeq(field, ",") {
			o.add(codePoint(code), e)
		}
	}
}

func (o *order) addSpelled(fields string, unsure level) {
	code, spelling, _ := strings.Cut(fields, "\t")
	var elements []element
	for part := range strings.SplitSeq(spelling, ",") {
		elements = append(elements, o.of(codePoint(part))...)
	}
	// The common letters with a stroke or a join tie with nothing but their other case.
	r := codePoint(code)
	joined := unsure == cases && strings.ContainsRune(joinedLetters, r)
	for i := range elements {
		if !joined {
			elements[i].unsure = unsure
		} else if i == 0 && unicode.IsUpper(r) {
			elements[0] = o.of(unicode.ToUpper(elements[0].from))[0]
		}
	}
	o.add(r, elements...)
}

const joinedLetters = "øØłŁđĐħĦßẞæÆœŒ"

func codePoint(hex string) rune {
	n, _ := strconv.ParseInt(hex, 16, 32)
	return rune(n)
}

func readOrder() *order {
	o := &order{elements: make([]element, 0, 1<<15)}
	letter, accent := uint16(0), uint16(noAccent)
	for line := range strings.SplitSeq(strings.TrimSuffix(collation, "\n"), "\n") {
		switch kind, fields, _ := strings.Cut(line, "\t"); kind {
		case "blank":
			o.addVariants(fields, element{})
		case "mark":
			accent++
			o.addVariants(fields, element{accent: accent})
		case "":
			letter++
			o.addVariants(fields, element{letter: letter, accent: noAccent})
		case "each":
			for _, r := range fields {
				letter++
				o.add(r, element{letter: letter, accent: noAccent, variant: 1})
			}
		case "symbols":
			o.symbols = letter + 1
		case "numbers":
			letter++
			o.number = letter
		case "accents":
			o.addSpelled(fields, cases)
		case "letters":
			o.addSpelled(fields, accents)
		}
	}
	return o
}
