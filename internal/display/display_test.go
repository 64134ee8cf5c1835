package display

import "testing"

func TestWhatIsSpeltOut(t *testing.T) {
	for _, c := range []struct {
		show       func(string) string
		text, want string
	}{
		{Visible, "é 😀 ❤\uFE0F", "é 😀 ❤\uFE0F"},
		{Visible, "a\uFE0F\u202E\u200B\u3164\u2800\n\U000E0041", `a\ufe0f\u202e\u200b\u3164\u2800\u000a\udb40\udc41`},
		{VisibleLines, "a\n\u202Eb", "a\n\\u202eb"},
		{Harmless, "a\r\n\tb\x1b[2J\u200D", "a\n\tb\\u001b[2J\u200D"},
		{ShellWord, "runs/a-1.db", "runs/a-1.db"},
		{ShellWord, "", "''"},
		{ShellWord, "a'; $b\x1bc", `'a'\''; $b\u001bc'`},
	} {
		if got := c.show(c.text); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}
