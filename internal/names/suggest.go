package names

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	longestShown = 128
	suggestions  = 3
)

// Shorten makes a name that the guest chose fit for a message.
func Shorten(name string) string {
	if len(name) <= longestShown {
		return name
	}
	return Cut(name, longestShown) + "…"
}

// Cut returns the longest start of text that has at most n bytes and ends between characters.
func Cut[Text ~string | ~[]byte](text Text, n int) Text {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// Suggest returns the end of a sentence that offers the known names nearest to a wrong one, or "" if none is known.
func Suggest(wrong string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	wanted := fold(Cut(wrong, longestShown))
	distance := make(map[string]int, len(known))
	for _, name := range known {
		distance[name] = levenshtein.ComputeDistance(wanted, fold(name))
	}
	nearest := slices.Clone(known)
	slices.SortStableFunc(nearest, func(a, b string) int { return cmp.Compare(distance[a], distance[b]) })
	nearest = nearest[:min(len(nearest), suggestions)]
	for i, name := range nearest {
		nearest[i] = strconv.Quote(name)
	}
	return ". Nearest: " + strings.Join(nearest, ", ")
}

// fold drops what differs between dryRun, dry_run and dry-run.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// IsAnagram reports whether two names have the same bytes, as after a slip that swaps some.
func IsAnagram(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
