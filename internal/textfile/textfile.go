// Package textfile reads text as people's editors and shells save it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
	"unicode/utf8"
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

// Read returns a text in UTF-8 or UTF-16 as UTF-8, without its byte order mark. Any other encoding is an error, since
// a guess could change the meaning unseen. It reads no more than a text of limit bytes can take.
func Read(in io.Reader, limit int64) (string, error) {
	tooMany := 2*limit + 4 // UTF-16 takes up to twice the bytes, and two for its mark
	data, err := io.ReadAll(io.LimitReader(in, tooMany))
	switch {
	case err != nil:
	case int64(len(data)) == tooMany:
		err = ErrTooLong
	// Without a mark, UTF-16 shows by the zero in its first character, which is nearly always ASCII.
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), len(data) > 1 && data[0] != 0 && data[1] == 0:
		data, err = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), len(data) > 1 && data[0] == 0 && data[1] != 0:
		data, err = fromUTF16(data, binary.BigEndian)
	default:
		err = checkUTF8(data)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if err == nil && int64(len(data)) > limit {
		err = ErrTooLong
	}
	if err != nil {
		return "", err
	}
	return string(data), nil
}

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
		if i == 1 && units[i] == 0 {
			return nil, errors.New("it looks like UTF-32 or binary data: save it as UTF-8")
		}
	}
	if len(data)%2 != 0 {
		return nil, errors.New("it looks like UTF-16, but ends in the middle of a character")
	}
	return []byte(string(utf16.Decode(units))), nil
}

func checkUTF8(data []byte) error {
	if utf8.Valid(data) {
		return nil
	}
	i := 0
	for {
		r, size := utf8.DecodeRune(data[i:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("line %d has the byte 0x%02X, which is not UTF-8: save it as UTF-8", 1+bytes.Count(data[:i], []byte("\n")), data[i])
		}
		i += size
	}
}
