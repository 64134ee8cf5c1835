package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/codemode/codemode/internal/names"
)

// A Subject is a provider's rules, with the names of all its tools.
type Subject struct {
	Rules
	Tools []string
}

// Misspelt returns an error if a pattern under deny or confirm matches no tool of all the subjects, and nearly matches one
// of s. That tool was most likely meant, and would be called unasked. A pattern that is like no tool is left alone, since
// a policy may well be written for tools that are not there.
func (s Subject) Misspelt(all []Subject) error {
	for _, policy := range s.Policies {
		for _, pattern := range policy.restricting() {
			if slices.ContainsFunc(all, func(other Subject) bool { return other.HasMatch(pattern) }) {
				continue
			}
			if at := slices.IndexFunc(s.Tools, func(tool string) bool { return s.isNear(pattern, tool) }); at >= 0 {
				return fmt.Errorf("the policy names %q, which matches no tool, and is most likely meant for %s", pattern, names.Spell(s.Names[0], s.Tools[at]))
			}
		}
	}
	return nil
}

// HasMatch reports whether a pattern covers any of the tools, in any case.
func (s Subject) HasMatch(pattern string) bool {
	return slices.ContainsFunc(s.Tools, func(tool string) bool { return s.matchesAnyCase([]string{pattern}, tool) })
}

func (s Subject) isNear(pattern, tool string) bool {
	if isSlip(pattern, tool) {
		return true
	}
	provider, rest, isQualified := strings.Cut(pattern, ".")
	isOurs := slices.ContainsFunc(s.Names, func(name string) bool { return strings.EqualFold(provider, name) || isSlip(provider, name) })
	return isQualified && isOurs && (rest == "*" || isSlip(rest, tool))
}

// isSlip reports whether a pattern differs from a name only in punctuation, by two swapped letters, or by one letter that
// is missing, extra or wrong. A wrong first letter makes another word, as in get and set.
func isSlip(pattern, name string) bool {
	const shortest = 3
	stem, isPrefix := strings.CutSuffix(pattern, "*")
	stem, name = names.Bare(stem), names.Bare(name)
	candidates := []string{name}
	if isPrefix {
		for length := len(stem) - 1; length <= min(len(stem)+1, len(name)); length++ {
			candidates = append(candidates, name[:max(length, 0)])
		}
	}
	return len(stem) >= shortest && slices.ContainsFunc(candidates, func(candidate string) bool {
		distance := levenshtein.ComputeDistance(stem, candidate)
		return distance == 0 || len(candidate) > shortest && (distance == 1 && stem[0] == candidate[0] || distance == 2 && names.IsAnagram(stem, candidate))
	})
}
