// Package textfile reads text as people's editors and shells save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLong says that a text has more bytes than allowed.
var ErrTooLong = errors.New("it is too long")

// ReadFile is [Read] on a file. Its error names the file.
func ReadFile(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := Read(file, limit)
	if _, named := errors.AsType[*os.PathError](err); err != nil && !named {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

// Read is [ReadBytes] as a string.
func Read(in io.Reader, limit int64) (string, error) {
	text, err := ReadBytes(in, limit)
	return string(text), err
}

// ReadBytes returns a text of at most limit bytes, without its byte order mark. It takes UTF-8, or UTF-16 with that mark.
// Anything else is an error, since a guess could change the meaning unseen.
func ReadBytes(in io.Reader, limit int64) ([]byte, error) {
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(text)) > limit {
		return nil, ErrTooLong
	}
	if at := firstBadByte(text); at >= 0 {
		return nil, fmt.Errorf("line %d has the byte 0x%02X, which is not UTF-8 text: save it as UTF-8", 1+bytes.Count(text[:at], []byte("\n")), text[at])
	}
	return text, nil
}

// firstBadByte returns -1 for UTF-8. A zero at the start is bad too: that is how UTF-16 without a mark, UTF-32 and binary data show.
func firstBadByte(text []byte) int {
	zero := bytes.IndexByte(text[:min(len(text), utf8.UTFMax)], 0)
	if utf8.Valid(text) {
		return zero
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 || at == zero {
			return at
		}
		at += size
	}
}
