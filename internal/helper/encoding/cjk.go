package encoding

import (
	"bytes"
	"unicode/utf8"
)

func between(c, low, high byte) bool { return low <= c && c <= high }

// lookUp writes what the table has for one whole sequence, and reports whether it has anything.
func (d *decoder) lookUp(sequence []byte) bool {
	size, _, err := d.table.Transform(d.scratch[:], sequence, true)
	if err != nil || bytes.HasPrefix(d.scratch[:size], []byte("\uFFFD")) {
		return false
	}
	d.out = append(d.out, d.scratch[:size]...)
	return true
}

// finish decodes a sequence whose last byte may be any. If it is no character, and that byte is ASCII, the byte is
// read again, so that a stray lead cannot swallow a delimiter.
func (d *decoder) finish(sequence []byte, wellFormed bool) int {
	switch used := len(sequence); {
	case wellFormed && d.lookUp(sequence):
		return used
	case sequence[used-1] < utf8.RuneSelf:
		return d.reject(used - 1)
	default:
		return d.reject(used)
	}
}

func (d *decoder) gb18030(in []byte) int {
	switch lead := in[0]; {
	case lead < 0x80:
		return d.emit(rune(lead), 1)
	case lead == 0x80:
		return d.emit('\u20AC', 1)
	case lead == 0xFF:
		return d.reject(1)
	case len(in) < 2:
		return 0
	case between(in[1], 0x40, 0x7E) || between(in[1], 0x80, 0xFE):
		if r := gb18030Addition(lead, in[1]); r != 0 {
			return d.emit(r, 2)
		}
		return d.finish(in[:2], true)
	case !between(in[1], '0', '9'):
		return d.finish(in[:2], false)
	case len(in) > 2 && !between(in[2], 0x81, 0xFE), len(in) > 3 && !between(in[3], '0', '9'):
		return d.reject(1)
	case len(in) < 4:
		return 0
	case string(in[:4]) == "\x84\x31\xA4\x37":
		return d.emit(utf8.RuneError, 4)
	case string(in[:4]) == "\x81\x35\xF4\x37":
		return d.emit(0xE7C7, 4)
	case d.lookUp(in[:4]):
		return 4
	}
	return d.reject(4)
}

// gb18030Addition returns the character of a pair that the table lacks, or zero.
func gb18030Addition(lead, trail byte) rune {
	return 0
}

func (d *decoder) big5(in []byte) int {
	switch {
	case in[0] < 0x80:
		return d.emit(rune(in[0]), 1)
	case !between(in[0], 0x81, 0xFE):
		return d.reject(1)
	case len(in) < 2:
		return 0
	}
	return d.finish(in[:2], between(in[1], 0x40, 0x7E) || between(in[1], 0xA1, 0xFE))
}

func (d *decoder) eucKR(in []byte) int {
	switch {
	case in[0] < 0x80:
		return d.emit(rune(in[0]), 1)
	case !between(in[0], 0x81, 0xFE):
		return d.reject(1)
	case len(in) < 2:
		return 0
	}
	return d.finish(in[:2], between(in[1], 0x41, 0xFE))
}

func (d *decoder) eucJP(in []byte) int {
	switch lead := in[0]; {
	case lead < 0x80:
		return d.emit(rune(lead), 1)
	case lead != 0x8E && lead != 0x8F && !between(lead, 0xA1, 0xFE):
		return d.reject(1)
	case len(in) < 2:
		return 0
	case lead != 0x8F || !between(in[1], 0xA1, 0xFE):
		return d.finish(in[:2], between(in[1], 0xA1, 0xFE))
	case len(in) < 3:
		return 0
	}
	return d.finish(in[:3], between(in[2], 0xA1, 0xFE))
}

func (d *decoder) shiftJIS(in []byte) int {
	lead := in[0]
	switch {
	case lead <= 0x80:
		return d.emit(rune(lead), 1)
	case between(lead, 0xA1, 0xDF):
		return d.emit(0xFF61+rune(lead-0xA1), 1)
	case lead == 0xA0 || lead > 0xFC:
		return d.reject(1)
	case len(in) < 2:
		return 0
	}
	wellFormed := between(in[1], 0x40, 0xFC) && in[1] != 0x7F
	if wellFormed && between(lead, 0xF0, 0xF9) { // the user-defined area
		return d.emit(0xE000+rune(lead-0xF0)*188+column(in[1]), 2)
	}
	return d.finish(in[:2], wellFormed)
}

// column numbers the trail bytes that start at 0x40 and skip 0x7F.
func column(trail byte) rune {
	if trail > 0x7F {
		return rune(trail) - 0x41
	}
	return rune(trail) - 0x40
}

// The modes of ISO-2022-JP.
const (
	ascii byte = iota
	roman
	katakana
	jis0208
)

const escape = 0x1B

func (d *decoder) iso2022JP(in []byte) int {
	c := in[0]
	if c == escape {
		return d.switchMode(in)
	}
	d.escaped = false
	switch {
	case d.mode == katakana && between(c, 0x21, 0x5F):
		return d.emit(0xFF61+rune(c-0x21), 1)
	case d.mode == jis0208 && between(c, 0x21, 0x7E):
		return d.jis0208(in)
	case d.mode > roman || c >= 0x80 || c == 0x0E || c == 0x0F:
		return d.reject(1)
	case d.mode == roman && c == '\\':
		return d.emit('\u00A5', 1)
	case d.mode == roman && c == '~':
		return d.emit('\u203E', 1)
	}
	return d.emit(rune(c), 1)
}

func (d *decoder) jis0208(in []byte) int {
	switch {
	case len(in) < 2:
		return 0
	case in[1] == escape:
		return d.reject(1)
	case between(in[1], 0x21, 0x7E) && d.lookUp([]byte{in[0] | 0x80, in[1] | 0x80}): // the same character in EUC-JP
		return 2
	}
	return d.reject(2)
}

func (d *decoder) switchMode(in []byte) int {
	sequence := string(in[1:min(len(in), 3)])
	switch sequence {
	case "(B":
		d.mode = ascii
	case "(J":
		d.mode = roman
	case "(I":
		d.mode = katakana
	case "$@", "$B":
		d.mode = jis0208
	default:
		if !d.last && (sequence == "" || sequence == "(" || sequence == "$") {
			return 0
		}
		d.escaped = false
		return d.reject(1)
	}
	if d.escaped { // two in a row could hide text from a filter
		return d.reject(3)
	}
	d.escaped = true
	return 3
}
