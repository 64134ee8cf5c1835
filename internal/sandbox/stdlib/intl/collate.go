package intl

import (
	"cmp"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// The settings of a comparison. intl/collate.js has the same numbers.
const (
	byAccents = 1 << iota
	byCase
	byVariants
	upperFirst
	lowerFirst
	numeric
	skipPunctuation
	decomposed // both strings are in NFD
)

// needsDecomposing is what compare returns if it must be asked again with strings in NFD.
const needsDecomposing = 2

// longestNumber is the most digits that ICU compares as one number.
const longestNumber = 254

var (
	errComposed = errors.New("the text may not be decomposed")
	errStopped  = errors.New("the run was stopped")
)

// An unknown is a character whose place in the order decides a comparison, and is not in the table.
type unknown rune

func (u unknown) Error() string { return fmt.Sprintf("U+%04X", rune(u)) }

// english is read on first use. A worker calls helpers from one goroutine.
var english *order

// compare takes two strings and settings, and returns -1, 0, 1, needsDecomposing, or the name of a character that it
// cannot place. It reads each string at most four times, and copies neither.
func compare(call *stdlib.Call) (engine.Value, error) {
	if english == nil {
		english = readOrder()
	}
	result, err := collate(call.Bytes(0), call.Bytes(1), call.Int(2), call.Stopped)
	switch {
	case err == nil:
		return engine.NumberOf(float64(result)), nil
	case errors.Is(err, errComposed):
		return engine.NumberOf(needsDecomposing), nil
	case errors.Is(err, errStopped):
		return engine.Value{}, err
	}
	return engine.StringOf(err.Error()), nil
}

func collate(a, b []byte, settings int, stopped func() bool) (int, error) {
	for at := letters; at <= variants; at++ {
		if at > letters && settings&(byAccents<<(at-accents)) == 0 {
			continue
		}
		left, right := reader{text: a, settings: settings, stopped: stopped}, reader{text: b, settings: settings, stopped: stopped}
		for {
			x, y := left.next(at), right.next(at)
			if err := cmp.Or(left.err, right.err); err != nil {
				return 0, err
			}
			if x.from != y.from {
				for _, e := range [...]element{x, y} {
					if e.unsure != 0 && e.unsure <= at {
						return 0, unknown(e.from)
					}
				}
			}
			p, q := x.weight(at, settings), y.weight(at, settings)
			if p != q {
				return cmp.Compare(p, q), nil
			}
			if x == (element{}) && y == (element{}) {
				break
			}
		}
	}
	return 0, nil
}

func (e element) weight(at level, settings int) int {
	switch {
	case at == letters:
		return int(e.letter)
	case at == accents || e.accent == 0:
		return int(e.accent)
	}
	byCase := 1
	if e.upper != (settings&upperFirst != 0) {
		byCase = 2
	}
	switch {
	case at == cases:
		return byCase
	case settings&(upperFirst|lowerFirst) != 0:
		return byCase<<16 | int(e.variant)
	}
	return int(e.variant)
}

// A reader turns text into elements.
type reader struct {
	text     []byte
	settings int
	stopped  func() bool
	err      error

	pending []element
	digits  []byte // what is left of a number, whose length has been given
	// length is a number's count of digits, still to be given.
	length    int
	last      rune
	skipping  bool // marks are on punctuation that is ignored
	sinceAsks int
}

// next returns the next element that counts at a level, or zero at the end or on an error.
func (r *reader) next(at level) element {
	for r.err == nil {
		switch {
		case r.length > 0:
			length := r.length
			r.length = 0
			return element{letter: uint16(length), accent: noAccent, variant: 1}
		case len(r.digits) > 0:
			digit := r.digits[0]
			r.digits = r.digits[1:]
			return element{letter: uint16(digit), accent: noAccent, variant: 1}
		case len(r.pending) > 0:
			e := r.pending[0]
			r.pending = r.pending[1:]
			if e.letter != 0 {
				r.skipping = r.settings&skipPunctuation != 0 && e.letter < english.symbols
			}
			if !r.skipping && (e.letter != 0 || e.accent != 0 && (at == accents || at == variants)) {
				return e
			}
		case len(r.text) == 0:
			return element{}
		case r.settings&numeric != 0 && isDigit(r.text[0]):
			r.readNumber()
			return element{letter: english.number, accent: noAccent, variant: 1}
		default:
			r.readCharacter()
		}
	}
	return element{}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (r *reader) readNumber() {
	start, end := 0, 0
	for end < len(r.text) && isDigit(r.text[end]) && end-start < longestNumber && r.err == nil {
		end++
		if r.text[start] == '0' && end-start > 1 {
			start++
		}
		r.ask()
	}
	r.digits, r.length, r.text, r.skipping, r.last = r.text[start:end], end-start, r.text[end:], false, '0'
	if c, _ := utf8.DecodeRune(r.text); c >= utf8.RuneSelf && unicode.IsDigit(c) {
		r.err = unknown(c)
	}
}

func (r *reader) ask() {
	r.sinceAsks++
	if r.sinceAsks%4096 == 0 && r.stopped() {
		r.err = errStopped
	}
}

func (r *reader) readCharacter() {
	r.ask()
	c, size := utf8.DecodeRune(r.text)
	r.text = r.text[size:]
	if c >= utf8.RuneSelf {
		if r.settings&decomposed == 0 {
			r.err = errComposed
			return
		}
		// ICU reads a middle dot after an L as an accent, and other scripts' digits as numbers.
		if c == '·' && (r.last == 'l' || r.last == 'L') || r.settings&numeric != 0 && unicode.IsDigit(c) {
			r.err = unknown(c)
		}
		c = r.contract(c)
	}
	r.pending, r.last = english.of(c), c
	if len(r.pending) == 0 {
		r.err = unknown(c)
	}
}

// contractions are the letters that NFD splits though they sort apart: each is a base, a mark and the letter.
var contractions = [...][3]rune{
	{'и', 0x306, 'й'}, {'И', 0x306, 'Й'},
	{0x627, 0x653, 0x622}, {0x627, 0x654, 0x623}, {0x648, 0x654, 0x624}, {0x627, 0x655, 0x625}, {0x64a, 0x654, 0x626},
}

// contract joins a character to the next where the two are one letter.
func (r *reader) contract(c rune) rune {
	for _, pair := range contractions {
		if pair[0] != c {
			continue
		}
		for rest, count := r.text, 0; ; count++ {
			mark, size := utf8.DecodeRune(rest)
			rest = rest[size:]
			if !unicode.Is(unicode.Mn, mark) {
				break
			}
			if mark == pair[1] && count == 0 {
				r.text = rest
				return pair[2]
			}
			if mark == pair[1] || count > 8 {
				r.err = unknown(mark) // it may reach over the marks between
				break
			}
		}
	}
	return c
}
