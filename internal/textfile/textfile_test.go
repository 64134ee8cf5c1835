package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachEncodingReadsTheSame(t *testing.T) {
	for _, data := range []string{"aé", "\uFEFFaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if text, err := Read(strings.NewReader(data), 3); text != "aé" || err != nil {
			t.Errorf("%q: got %q, %v", data, text, err)
		}
		if _, err := Read(strings.NewReader(data), 2); !errors.Is(err, ErrTooLong) {
			t.Errorf("%q under a limit of 2: got %v", data, err)
		}
	}
}

func TestOtherEncodingsAreRefusedWithTheFilesName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "task.js")
	for data, want := range map[string]string{
		"a\nb\xe9":                      "line 2 has the byte 0xE9",
		"\xff\xfe\x00\x00a\x00\x00\x00": "save it as UTF-8",
		"a\x00b\x00":                    "save it as UTF-8",
		"\x00a\x00b":                    "save it as UTF-8",
	} {
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadFile(path, 100); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestALongInputIsNotReadToItsEnd(t *testing.T) {
	in := strings.NewReader(strings.Repeat("a", 100000))
	if _, err := Read(in, 10); !errors.Is(err, ErrTooLong) || in.Len() < 90000 {
		t.Errorf("got %v, with %d bytes unread", err, in.Len())
	}
}
