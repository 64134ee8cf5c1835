// Package size reads and writes numbers of bytes as people do.
package size

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Format writes n in the largest binary unit that divides it.
func Format(n int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		shift := 30 - 10*i
		if n != 0 && n%(1<<shift) == 0 {
			return fmt.Sprintf("%d %s", n>>shift, unit)
		}
	}
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprintf("%d bytes", n)
}

// Parse reads a size such as 64MiB, 1.5GB or 4096. KB, MB and GB are powers of ten; K, Ki and KiB and their like
// are powers of two.
func Parse(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(lower, "abcdefghijklmnopqrstuvwxyz ")
	unit := 0.0
	switch strings.TrimSpace(lower[len(digits):]) {
	case "", "b", "byte", "bytes":
		unit = 1
	case "k", "ki", "kib":
		unit = 1 << 10
	case "m", "mi", "mib":
		unit = 1 << 20
	case "g", "gi", "gib":
		unit = 1 << 30
	case "kb":
		unit = 1e3
	case "mb":
		unit = 1e6
	case "gb":
		unit = 1e9
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || unit == 0 || n < 0 || n*unit >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a size such as 64MiB", text)
	}
	return int64(math.Ceil(n * unit)), nil
}
