// Package excerpt fits JSON into a model's context. It takes only valid JSON of bounded depth, as an executor returns
// it, and never builds the value: an answer may be a thousand times the size of what is kept.
package excerpt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// Smallest is a size that Fit can always meet.
const Smallest = 64

// marker is about the size of the note that takes the place of what is cut.
const marker = 32

// Fit returns valid JSON of at most size bytes that keeps as much of a value's shape as it can. Long strings, arrays
// and objects lose their ends, and each says so where it was cut.
func Fit(value json.RawMessage, size int) json.RawMessage {
	if len(value) <= size {
		return value
	}
	for _, depth := range []int{64, 8, 4, 2, 1} {
		// Sizes grow with the scale almost everywhere, so this finds one that fits and is nearly the largest.
		var best []byte
		sort.Search(size/2, func(scale int) bool {
			c := cutter{Cursor: jsonx.Cursor{Text: value}, scale: scale + 1, size: size}
			fits := c.value(depth)
			if fits {
				best = c.out
			}
			return !fits
		})
		if best != nil {
			return best
		}
	}
	return fmt.Appendf(nil, `"…[cut: %d bytes]"`, len(value))
}

// Text cuts a string to about size bytes, between characters, and says so.
func Text(text string, size int) string {
	if len(text) <= size+marker {
		return text
	}
	kept := names.Cut(text, size)
	return fmt.Sprintf("%s…[cut: %d more bytes]", kept, len(text)-len(kept))
}

// Marks returns the first few of the notes that [Fit] and [Text] leave, wherever they are in a text.
func Marks(text []byte) (marks []string) {
	const most = 100
	if !bytes.Contains(text, []byte("[cut: ")) {
		return nil
	}
	for _, mark := range markPattern().FindAll(text, most) {
		marks = append(marks, string(mark))
	}
	return marks
}

var markPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[cut: \d+ (more bytes|more items|more keys|bytes)\]`)
})

// A cutter copies a value at one scale: that many items of each array, and keys and characters in proportion.
type cutter struct {
	jsonx.Cursor
	scale, size int
	out         []byte
}

// value reports whether all still fits.
func (c *cutter) value(depth int) bool {
	switch opening := c.Peek(); {
	case opening != '[' && opening != '{':
		c.scalar(c.Skip())
	case depth == 0:
		c.out = fmt.Appendf(c.out, `"…[cut: %d bytes]"`, len(c.Skip()))
	default:
		return c.container(opening, depth)
	}
	return len(c.out) <= c.size
}

func (c *cutter) scalar(text []byte) {
	room := 48 + 16*c.scale
	switch {
	case len(text) <= room+marker:
		c.out = append(c.out, text...)
	case text[0] != '"':
		c.out = fmt.Appendf(c.out, `"…[cut: a number of %d digits]"`, len(text))
	default:
		end := boundary(text, room)
		c.out = append(c.out, text[:end]...)
		c.out = fmt.Appendf(c.out, `…[cut: %d more bytes]"`, len(text)-1-end)
	}
}

func (c *cutter) container(opening byte, depth int) bool {
	kept, note := c.scale, `,"…[cut: %d more items]"`
	if opening == '{' {
		kept, note = 16+c.scale, `,"…":"[cut: %d more keys]"`
	}
	c.out = append(c.out, opening)
	count := 0
	c.Enter()
	for ; c.More(); count++ {
		if count >= kept {
			c.Skip()
			if opening == '{' {
				c.Skip()
			}
			continue
		}
		if count > 0 {
			c.out = append(c.out, ',')
		}
		if opening == '{' {
			c.scalar(c.Skip())
			c.out = append(c.out, ':')
		}
		if !c.value(depth - 1) {
			return false
		}
	}
	if count > kept {
		c.out = fmt.Appendf(c.out, note, count-kept)
	}
	c.out = append(c.out, c.Text[c.At-1])
	return len(c.out) <= c.size
}

// boundary returns where a quoted string may end, at about n: not in a character, an escape or a surrogate pair.
func boundary(quoted []byte, n int) int {
	at := 1
	for at < n {
		switch {
		case quoted[at] != '\\':
			_, width := utf8.DecodeRune(quoted[at:])
			at += width
		case quoted[at+1] != 'u':
			at += 2
		case quoted[at+2]|0x20 == 'd' && strings.IndexByte("89abAB", quoted[at+3]) >= 0 && quoted[at+6] == '\\':
			at += 12
		default:
			at += 6
		}
	}
	return at
}
