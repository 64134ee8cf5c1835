package size

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]int64{
		"4096": 4096, "64MiB": 64 << 20, "64 m": 64 << 20, "5Gi": 5 << 30, "1.5GB": 1_500_000_000, "2kb": 2000, "0.1b": 1, "0": 0,
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "MiB", "-1", "1TB", "1,5M", "NaN", "inf", "9223372036854775808", "1e10GiB"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func TestFormatIsReadBack(t *testing.T) {
	for n, want := range map[int64]string{0: "0 bytes", 1: "1 byte", 1025: "1025 bytes", 1536 << 10: "1536 KiB", 64 << 20: "64 MiB", 3 << 30: "3 GiB"} {
		if back, err := Parse(Format(n)); Format(n) != want || back != n || err != nil {
			t.Errorf("%d is written %q, and read as %d (%v)", n, Format(n), back, err)
		}
	}
}
