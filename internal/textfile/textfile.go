// Package textfile reads text as people's editors and shells save it.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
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

// Read returns a text of at most limit bytes, without its byte order mark. It takes UTF-8, or UTF-16 with that mark.
// Anything else is an error, since a guess could change the meaning unseen.
func Read(in io.Reader, limit int64) (string, error) {
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", ErrTooLong
	}
	text := string(data)
	if err := checkUTF8(text); err != nil {
		return "", err
	}
	return text, nil
}

// checkUTF8 also refuses a zero at the start, which is how UTF-16 without a mark, UTF-32 and binary data show.
func checkUTF8(text string) error {
	if utf8.ValidString(text) && !strings.Contains(text[:min(len(text), utf8.UTFMax)], "\x00") {
		return nil
	}
	for i, r := range text {
		isInvalid := r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError))
		if isInvalid || r == 0 && i < utf8.UTFMax {
			return fmt.Errorf("line %d has the byte 0x%02X, which is not UTF-8 text: save it as UTF-8", 1+strings.Count(text[:i], "\n"), text[i])
		}
	}
	return nil
}
