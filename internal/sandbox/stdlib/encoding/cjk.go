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
		if !d.lookUp(in[:2]) {
			d.emit(gb18030Addition(lead, in[1]), 2)
		}
		return 2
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

// gb18030Additions are the scattered pairs that the table lacks: those for private use, and those that later editions
// of GB 18030 assigned.
var gb18030Additions = [...]struct{ first, last, start rune }{
	{0xA2AB, 0xA2B0, 0xE766}, {0xA2E4, 0xA2E4, 0xE76D}, {0xA2EF, 0xA2F0, 0xE76E}, {0xA2FD, 0xA2FE, 0xE770},
	{0xA4F4, 0xA4FE, 0xE772}, {0xA5F7, 0xA5FE, 0xE77D}, {0xA6B9, 0xA6C0, 0xE785}, {0xA6D9, 0xA6D9, 0xFE10},
	{0xA6DA, 0xA6DA, 0xFE12}, {0xA6DB, 0xA6DB, 0xFE11}, {0xA6DC, 0xA6DF, 0xFE13}, {0xA6EC, 0xA6ED, 0xFE17},
	{0xA6F3, 0xA6F3, 0xFE19}, {0xA6F6, 0xA6FE, 0xE797}, {0xA7C2, 0xA7D0, 0xE7A0}, {0xA7F2, 0xA7FE, 0xE7AF},
	{0xA896, 0xA8A0, 0xE7BC}, {0xA8BC, 0xA8BC, 0x1E3F}, {0xA8C1, 0xA8C4, 0xE7C9}, {0xA8EA, 0xA8FE, 0xE7CD},
	{0xA958, 0xA958, 0xE7E2}, {0xA95B, 0xA95B, 0xE7E3}, {0xA95D, 0xA95F, 0xE7E4}, {0xA997, 0xA9A3, 0xE7F4},
	{0xA9F0, 0xA9FE, 0xE801}, {0xD7FA, 0xD7FE, 0xE810}, {0xFE51, 0xFE53, 0xE816}, {0xFE59, 0xFE59, 0x9FB4},
	{0xFE61, 0xFE61, 0x9FB5}, {0xFE66, 0xFE67, 0x9FB6}, {0xFE6C, 0xFE6C, 0xE831}, {0xFE6D, 0xFE6D, 0x9FB8},
	{0xFE76, 0xFE76, 0xE83B}, {0xFE7E, 0xFE7E, 0x9FB9}, {0xFE90, 0xFE90, 0x9FBA}, {0xFE91, 0xFE91, 0xE855},
	{0xFEA0, 0xFEA0, 0x9FBB},
}

// gb18030Addition returns the character of a pair that the table lacks. Every pair has one.
func gb18030Addition(lead, trail byte) rune {
	switch { // the three user-defined areas
	case between(lead, 0xAA, 0xAF) && trail >= 0xA1:
		return 0xE000 + rune(lead-0xAA)*94 + rune(trail-0xA1)
	case lead >= 0xF8 && trail >= 0xA1:
		return 0xE234 + rune(lead-0xF8)*94 + rune(trail-0xA1)
	case between(lead, 0xA1, 0xA7) && trail <= 0xA0:
		return 0xE4C6 + rune(lead-0xA1)*96 + column(trail)
	}
	pair := rune(lead)<<8 | rune(trail)
	for _, run := range &gb18030Additions {
		if run.first <= pair && pair <= run.last {
			return run.start + pair - run.first
		}
	}
	return utf8.RuneError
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
