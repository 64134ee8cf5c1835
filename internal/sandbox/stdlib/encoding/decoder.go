package encoding

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/transform"
)

// A decoder is one of the Encoding standard's, for the length of one call. golang.org/x/text supplies the tables,
// but its decoders recover from errors in their own way, do not report them, and cannot hand over their state.
type decoder struct {
	last, fatal bool
	table       transform.Transformer
	charmap     *charmap.Charmap

	mode    byte // the character set that ISO-2022-JP is in
	escaped bool // whether the last that it read was an escape sequence

	out     []byte
	failed  bool
	scratch [16]byte
}

// A step decodes the start of its input, which is not empty, and returns how many bytes it used. Zero means that the
// input ends inside a sequence.
type step func(d *decoder, in []byte) int

// nameOf returns the name of the encoding that a label stands for, or nothing if TextDecoder does not take it.
func nameOf(label []byte) string {
	label = bytes.Trim(label, "\t\n\f\r ")
	if len(label) > 32 || bytes.ContainsFunc(label, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "" // htmlindex would trim and fold more than ASCII
	}
	found, err := htmlindex.Get(string(label))
	if err != nil {
		return ""
	}
	if name, _ := htmlindex.Name(found); name != "replacement" {
		return name
	}
	return ""
}

// choose sets the decoder's table, and returns its step.
func (d *decoder) choose(name string) (step, error) {
	if name == "iso-8859-8-i" {
		name = "iso-8859-8"
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		return nil, err
	}
	d.table = found.NewDecoder()
	switch name {
	case "utf-8":
		return (*decoder).utf8, nil
	case "utf-16le":
		return func(d *decoder, in []byte) int { return d.utf16(in, binary.LittleEndian) }, nil
	case "utf-16be":
		return func(d *decoder, in []byte) int { return d.utf16(in, binary.BigEndian) }, nil
	case "gbk", "gb18030":
		d.table = simplifiedchinese.GB18030.NewDecoder()
		return (*decoder).gb18030, nil
	case "big5":
		return (*decoder).big5, nil
	case "euc-jp":
		return (*decoder).eucJP, nil
	case "iso-2022-jp":
		d.table = japanese.EUCJP.NewDecoder()
		return (*decoder).iso2022JP, nil
	case "shift_jis":
		return (*decoder).shiftJIS, nil
	case "euc-kr":
		return (*decoder).eucKR, nil
	}
	d.charmap = found.(*charmap.Charmap)
	return (*decoder).singleByte, nil
}

// run decodes as much as it can, and returns the start of a sequence that is left over: at most three bytes.
func (d *decoder) run(step step, in []byte) (pending []byte) {
	d.out = make([]byte, 0, len(in)+16)
	for len(in) > 0 && !d.failed {
		used := step(d, in)
		if used == 0 && !d.last {
			return in
		} else if used == 0 {
			used = d.reject(len(in))
		}
		in = in[used:]
	}
	return nil
}

// emit writes a character, and returns used.
func (d *decoder) emit(r rune, used int) int {
	d.out = utf8.AppendRune(d.out, r)
	return used
}

// reject notes an error, and returns used.
func (d *decoder) reject(used int) int {
	d.failed = d.fatal
	return d.emit(utf8.RuneError, used)
}

// stateSize is the bytes of a saved state: the mode, the flag, and the pending bytes after their count.
const stateSize = 6

// save appends the state, in hexadecimal.
func (d *decoder) save(out, pending []byte) []byte {
	state := [stateSize]byte{0: d.mode, 2: byte(len(pending))}
	if d.escaped {
		state[1] = 1
	}
	copy(state[3:], pending)
	return hex.AppendEncode(out, state[:])
}

// restore takes what save wrote, or nothing at the start of a stream.
func (d *decoder) restore(saved []byte) (pending []byte, err error) {
	if len(saved) == 0 {
		return nil, nil
	}
	var state [stateSize]byte
	if len(saved) == 2*stateSize {
		if _, err := hex.Decode(state[:], saved); err == nil && state[2] <= 3 {
			d.mode, d.escaped = state[0], state[1] != 0
			return state[3 : 3+state[2]], nil
		}
	}
	return nil, errors.New("the decoder's state is damaged")
}

func (d *decoder) utf8(in []byte) int {
	if !utf8.FullRune(in) {
		return 0
	}
	if r, size := utf8.DecodeRune(in); r != utf8.RuneError || size > 1 {
		return d.emit(r, size)
	}
	used := 1 // one error covers all that could still have become a character
	for used < len(in) && !utf8.FullRune(in[:used+1]) {
		used++
	}
	return d.reject(used)
}

func (d *decoder) utf16(in []byte, order binary.ByteOrder) int {
	if len(in) < 2 {
		return 0
	}
	switch first := rune(order.Uint16(in)); {
	case !utf16.IsSurrogate(first):
		return d.emit(first, 2)
	case first >= 0xDC00:
	case len(in) < 4:
		return 0
	default:
		if r := utf16.DecodeRune(first, rune(order.Uint16(in[2:]))); r != utf8.RuneError {
			return d.emit(r, 4)
		}
	}
	return d.reject(2)
}

func (d *decoder) singleByte(in []byte) int {
	switch r := d.charmap.DecodeByte(in[0]); {
	case r != utf8.RuneError:
		return d.emit(r, 1)
	case in[0] < 0xA0: // the tables leave out the C1 controls
		return d.emit(rune(in[0]), 1)
	}
	return d.reject(1)
}
