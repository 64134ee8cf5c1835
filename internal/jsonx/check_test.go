package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func decoded(t *testing.T, text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return value
}

// FuzzCheck wants Check and Split to agree with encoding/json.
func FuzzCheck(f *testing.F) {
	for _, seed := range []string{
		`[1,-0.5e+3,"a\n\u00e9",true,false,null,{"k":[]}]`, ` { "a" : 1 } `, `"\ud83d\ude00\ud83d"`, `["\udc00\ud800",1]`, `[1,]`, `{"a"}`, `01`, `1.`, `-`,
		`1e`, `"\x"`, `"\u+123"`, "\"\xff\"", "\"\x01\"", `[] []`, ``, `nul`, `{"a":1,}`, `[1 2]`, `12345678901234567890`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		before := bytes.Clone(text)
		checked, err := Check(text, 10000)
		if (err == nil) != json.Valid(text) || !bytes.Equal(text, before) {
			t.Fatalf("%q: %v", before, err)
		}
		if err != nil {
			return
		}
		if !utf8.Valid(checked.Text) || utf8.Valid(text) && !reflect.DeepEqual(decoded(t, checked.Text), decoded(t, text)) {
			t.Fatalf("%q became %q", text, checked.Text)
		}
		if args, err := Split(text, 10000); err == nil {
			items := decoded(t, checked.Text).([]any)
			for i := range max(len(items), len(args)) {
				if !reflect.DeepEqual(decoded(t, args[i]), items[i]) {
					t.Fatalf("%q: argument %d is %q", text, i, args[i])
				}
			}
		}
	})
}

func TestCheck(t *testing.T) {
	for text, want := range map[string]Checked{
		`"\ud83d \ud83d\ude00 \\ud83d"`:                                {Text: []byte(`"\ufffd \ud83d\ude00 \\ud83d"`)},
		`[999999999999999,0.12345678901234567,"12345678901234567890"]`: {},
		`[-9007199254740993]`:                                          {Rich: true},
		`{"__codemode_binary_v1__":1}`:                                 {Rich: true},
		`{"\u005f_codemode_binary_v1__":1}`:                            {Rich: true},
	} {
		if want.Text == nil {
			want.Text = []byte(text)
		}
		if got, err := Check([]byte(text), 1); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %s, %v, %v", text, got.Text, got.Rich, err)
		}
	}
	if _, err := Check([]byte(`[{}]`), 1); !errors.Is(err, ErrTooDeep) {
		t.Errorf("two levels: %v", err)
	}
}

// Strings are scanned a word at a time, so each byte is tried at each place in a word, and after the last whole one.
func TestEveryByteAtEveryOffsetOfAString(t *testing.T) {
	for _, filler := range []string{"a", " ", "#", "]", "é"} {
		for before := range 18 {
			for c := range 128 {
				for _, after := range []int{0, 9} {
					text := []byte(`"` + strings.Repeat(filler, before) + string(rune(c)) + strings.Repeat(filler, after) + `"`)
					if _, err := Check(text, 1); (err == nil) != json.Valid(text) {
						t.Fatalf("%q: %v", text, err)
					}
				}
			}
		}
	}
}
