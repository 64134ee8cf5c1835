// Package alike tells whether a write of a mended program is one that was made before, with other arguments.
//
// It is a judgement, and errs on the side of stopping. docs/approvals.md states the rule.
package alike

import (
	"maps"
	"slices"
)

// A Set has the earlier writes of one tool.
type Set struct {
	writes []*Write
	// varying are the places at which the writes differ, and unique those at which no two of them agree.
	varying, unique map[string]bool
	byValue         map[string][]int
}

// NewSet indexes the writes of one tool.
func NewSet(writes []*Write) *Set {
	s := &Set{writes: writes, varying: map[string]bool{}, unique: map[string]bool{}, byValue: map[string][]int{}}
	values, having := map[string]map[string]bool{}, map[string]int{}
	for i, write := range writes {
		for place, value := range write.Values {
			if values[place] == nil {
				values[place] = map[string]bool{}
			}
			values[place][value] = true
			having[place]++
			s.byValue[value] = append(s.byValue[value], i)
		}
	}
	for place, distinct := range values {
		if len(distinct) > 1 {
			s.varying[place], s.unique[place] = true, len(distinct) == having[place]
		}
	}
	return s
}

// Find returns the index of an earlier write that a new one looks like, or -1. It passes over those that are not open.
func (s *Set) Find(made *Write, isOpen func(i int) bool) int {
	for _, i := range s.candidates(made) {
		if isOpen(i) && s.looksLike(s.writes[i], made) {
			return i
		}
	}
	return -1
}

// candidates returns the writes that share a rare value with a new one, so that a long job takes no time for each pair.
func (s *Set) candidates(made *Write) (all []int) {
	const few = 64
	var rarest []int
	for _, value := range made.Values {
		sharing := s.byValue[value]
		if len(sharing) <= few {
			all = append(all, sharing...)
		} else if rarest == nil || len(sharing) < len(rarest) {
			rarest = sharing
		}
	}
	if len(rarest) < len(s.writes) {
		all = append(all, rarest...)
	}
	for i := range min(len(s.writes), few) {
		all = append(all, i)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s *Set) looksLike(earlier, made *Write) bool {
	places := slices.Sorted(maps.Keys(earlier.Values))
	if s.sharesUniqueValue(places, earlier, made) {
		return true
	}

	// No one argument gives it away. Then all that told the writes apart must agree together, as in a grid of users and days.
	places = slices.DeleteFunc(places, earlier.isDrawn)
	if telling := filter(places, func(place string) bool { return s.varying[place] }); len(telling) > 0 {
		return earlier.agrees(made, telling)
	}

	// Nothing told them apart, as when there was only one.
	if naming := filter(places, earlier.isIdentifier); len(naming) > 0 && earlier.agrees(made, naming) {
		return true
	}
	return len(places) == 0 && len(made.Values) == len(earlier.Values) || earlier.agrees(made, places)
}

// sharesUniqueValue reports whether a new write has a value that only that earlier one had. Amounts, and anything among a
// few writes, may be unique by chance. So those do not count if the new write plainly has another identifier.
func (s *Set) sharesUniqueValue(places []string, earlier, made *Write) bool {
	const enough = 4
	unique := filter(places, func(place string) bool { return s.unique[place] })
	namesAnother := slices.ContainsFunc(unique, func(place string) bool {
		return earlier.isIdentifier(place) && !earlier.isDrawn(place) && pattern(made.Values[place]) == pattern(earlier.Values[place])
	})
	return slices.ContainsFunc(unique, func(place string) bool {
		mayBeChance := !earlier.isIdentifier(place) && (len(s.writes) < enough || isQuantity(earlier.Values[place]))
		return earlier.isKeptIn(made, place) && !(mayBeChance && namesAnother)
	})
}

// isKeptIn reports whether another write has the value at a place: there, or under a new key if that one is gone.
func (w *Write) isKeptIn(other *Write, place string) bool {
	if value, isThere := other.Values[place]; isThere {
		return value == w.Values[place]
	}
	for moved, value := range other.Values {
		if _, isOld := w.Values[moved]; !isOld && value == w.Values[place] {
			return true
		}
	}
	return false
}

// agrees reports whether another write keeps the value of at least one of some places, and changes none.
func (w *Write) agrees(other *Write, places []string) bool {
	keepsOne := false
	for _, place := range places {
		_, isThere := other.Values[place]
		isKept := w.isKeptIn(other, place)
		if !isKept && (isThere || w.isIdentifier(place)) {
			return false
		}
		keepsOne = keepsOne || isKept
	}
	return keepsOne
}

func filter(places []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(places), func(place string) bool { return !keep(place) })
}
