package encoding

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

func serve(name string, args ...engine.Value) (string, error) {
	reply, err := stdlib.Find([]byte(name))(&stdlib.Call{Args: args})
	return string(reply.Data), err
}

// decode decodes a stream that comes in pieces of one size.
func decode(t *testing.T, name string, in []byte, size int) (text string) {
	t.Helper()
	state := ""
	for _, piece := range append(slices.Collect(slices.Chunk(in, size)), nil) {
		reply, err := serve("encoding.decode", engine.StringOf(name), engine.BytesOf(piece), engine.StringOf(state), engine.BooleanOf(piece == nil))
		if err != nil {
			t.Fatal(err)
		}
		end := len(reply) - 2*stateSize
		text, state = text+reply[:end-1], reply[end:]
	}
	return text
}

func TestRefusesOversizedInput(t *testing.T) {
	long := engine.BytesOf(make([]byte, longestPiece+1))
	if _, err := serve("encoding.fromUTF8", long); !errors.Is(err, errLongPiece) {
		t.Errorf("fromUTF8: %v", err)
	}
	if _, err := serve("encoding.decode", engine.StringOf("big5"), long); !errors.Is(err, errLongPiece) {
		t.Errorf("decode: %v", err)
	}
}

func TestRefusesWhatItDidNotHandOut(t *testing.T) {
	for _, args := range [][2]string{{"utf-7", ""}, {"iso-2022-kr", ""}, {"utf-8", "00"}, {"utf-8", "000004000000"}, {"utf-8", "zzzzzzzzzzzz"}} {
		if _, err := serve("encoding.decode", engine.StringOf(args[0]), engine.BytesOf(nil), engine.StringOf(args[1])); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}

func TestRecoversAsTheStandardSays(t *testing.T) {
	for _, c := range [][3]string{ // a ? stands for U+FFFD
		{"utf-8", "\xF0\x9F\x98a\xED\xA0\x80\xC0\xE2\x82", "?a?????"},
		{"utf-16le", "\x00\xD8a\x00\x00\xDC\x00\xD8\x00", "?a??"},
		{"windows-1252", "\x80\x81", "€\u0081"},
		{"windows-1253", "\xAA", "?"},
		{"gbk", "\x80\x81\x30\x81\x30\x81\x30a\x81\"\xFF", "€\u0080?0a?\"?"},
		{"gb18030", "\xA6\xD9\xAA\xA1\xA3\xA0\xFE\xFE\x84\x31\xA5\x30\x81\x30\x81", "\uFE10\uE000\u3000\uE4C5??"},
		{"big5", "\x88\x62\x81\x40\xA4\x40", "\u00CA\u0304?@一"},
		{"euc-jp", "\x8E\xB1\x8F\xB0\xA1\x8F\xA1a\x81", "ｱ丂?a?"},
		{"shift_jis", "\x80\xF0\x40\x85\x6F\x82\xA0", "\u0080\uE000?oあ"},
		{"euc-kr", "\x81\x41\x81\x40", "갂?@"},
		{"iso-2022-jp", "\x1B$B$\"\x1B(J\\\x1B(I1\x1B(B\x1B(Ba\x1B$", "あ¥ｱ?a?$"},
	} {
		if got, want := decode(t, c[0], []byte(c[1]), 99), strings.ReplaceAll(c[2], "?", "\uFFFD"); got != want {
			t.Errorf("%s: got %+q, not %+q", c[0], got, want)
		}
	}
}

func TestPiecesDecodeAsTheWholeDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const alphabet = "\x00\x1B\x1B$(BJI09a\x80\x81\x8E\x8F\xA1\xB0\xC2\xD8\xDC\xE0\xED\xF0\xFE\xFF"
	for name := range strings.FieldsSeq("utf-8 utf-16le utf-16be gb18030 big5 euc-jp iso-2022-jp shift_jis euc-kr iso-8859-8-i x-user-defined") {
		in := make([]byte, 5000)
		for i := range in {
			in[i] = alphabet[random.IntN(len(alphabet))]
		}
		whole := decode(t, name, in, len(in))
		if !utf8.ValidString(whole) || len(whole) > 3*len(in) {
			t.Errorf("%s: %d bytes became %d, or are not UTF-8", name, len(in), len(whole))
		}
		for _, size := range []int{1, 2, 3, 7} {
			if decode(t, name, in, size) != whole {
				t.Errorf("%s differs in pieces of %d", name, size)
			}
		}
	}
}
