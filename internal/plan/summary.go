package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// A Group is the steps of one tool, as a person is shown them. All its texts are untrusted.
type Group struct {
	Tool  string `json:"tool"`
	Steps []int  `json:"steps"`

	// Shared has a line for each value that all the steps have, and Differs one for each place where they differ.
	Shared  []string `json:"shared"`
	Differs []string `json:"differs"`

	Unusual []Oddity `json:"unusual"`
}

// An Oddity is a step that stands out from the others of its tool.
type Oddity struct {
	Step int    `json:"step"`
	Why  string `json:"why"`
}

// Shown returns a step's arguments, with words at each place that an earlier reply will fill.
func Shown(step *codemode.Step) []json.RawMessage {
	if step.Needs == nil {
		return step.Args
	}
	args := jsonx.Join(step.Args)
	for _, need := range step.Needs {
		args = replace(args, need.At, jsonx.Marshal(fmt.Sprintf("‹the %s from step %d›", nameOf(need), need.Step)))
	}
	shown, _ := jsonx.Split(args, jsonx.ValueDepth) // they were split before
	return shown
}

func nameOf(need codemode.Need) string { return cmp.Or(keyAt(need.From), "reply") }

// A column has the values of a group's steps at one place.
type column struct {
	name    string
	byValue map[string][]int // the steps
	values  []string         // in the order met
	filled  int
}

// Summarize groups steps by tool. The groups with something unusual come first, and then the smaller ones.
func Summarize(steps []codemode.Step) []Group {
	var groups []Group
	for _, step := range steps {
		tool := names.Spell(step.Provider, step.Tool)
		i := slices.IndexFunc(groups, func(g Group) bool { return g.Tool == tool })
		if i < 0 {
			i, groups = len(groups), append(groups, Group{Tool: tool, Shared: []string{}, Differs: []string{}, Unusual: []Oddity{}})
		}
		groups[i].Steps = append(groups[i].Steps, step.Step)
	}
	for i := range groups {
		groups[i].describe(steps)
	}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(min(len(b.Unusual), 1)-min(len(a.Unusual), 1), len(a.Steps)-len(b.Steps))
	})
	return groups
}

func (g *Group) describe(steps []codemode.Step) {
	for _, c := range g.columns(steps) {
		if len(c.values) == 1 && c.filled == len(g.Steps) {
			g.Shared = append(g.Shared, c.name+": "+brief(c.values[0])+c.total())
			continue
		}
		g.Differs = append(g.Differs, c.describe(len(g.Steps)))
		g.Unusual = append(g.Unusual, c.oddities(g.Steps)...)
	}
}

func (g *Group) columns(steps []codemode.Step) (all []*column) {
	byName := map[string]*column{}
	for _, i := range g.Steps {
		step := &steps[i]
		leaves("", jsonx.Join(step.Args), func(pointer string, part json.RawMessage, isLeaf bool) bool {
			isList := part[0] == '[' && pointer != "" && !bytes.Contains(part, []byte("{")) && !slices.ContainsFunc(step.Needs, func(n codemode.Need) bool { return strings.HasPrefix(n.At, pointer+"/") })
			if !isLeaf && !isList || pointer == "" {
				return true
			}
			value := string(part)
			if at := slices.IndexFunc(step.Needs, func(n codemode.Need) bool { return n.At == pointer }); at >= 0 {
				need := step.Needs[at]
				value = "the " + nameOf(need) + " from an earlier " + names.Spell(steps[need.Step].Provider, steps[need.Step].Tool)
			}
			name := columnName(pointer)
			if byName[name] == nil {
				byName[name] = &column{name: name, byValue: map[string][]int{}}
				all = append(all, byName[name])
			}
			byName[name].add(value, i)
			return false
		})
	}
	return all
}

// columnName writes a pointer into the arguments as a program would, and leaves the first argument unnamed.
func columnName(pointer string) string {
	keys := strings.Split(pointer, "/")[1:]
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
		if !names.IsIdentifier(key) && strings.Trim(key, "0123456789") != "" {
			keys[i] = jsonx.Format(names.Shorten(keys[i]))
		}
	}
	if keys[0] == "0" && len(keys) > 1 {
		return brief(strings.Join(keys[1:], "."))
	}
	return brief("argument " + strings.Join(keys, "."))
}

func brief(value string) string { return display.Preview(value, 80) }

func (c *column) add(value string, step int) {
	if c.byValue[value] == nil {
		c.values = append(c.values, value)
	}
	c.byValue[value] = append(c.byValue[value], step)
	c.filled++
}

// numbers returns the values that are numbers, sorted, and none if they name records.
func (c *column) numbers() (all []float64) {
	for _, value := range c.values {
		n, err := strconv.ParseFloat(strings.Trim(value, `"`), 64)
		isAmount := value[0] != '"' || hasWord(c.name, "amount cents price total")
		if err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) && isAmount && !isIdentifier(c.name) {
			all = append(all, slices.Repeat([]float64{n}, len(c.byValue[value]))...)
		}
	}
	slices.Sort(all)
	return all
}

func format(n float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64) // so that a sum of prices has no tail of nines
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func (c *column) total() string {
	numbers, sum := c.numbers(), 0.0
	for _, n := range numbers {
		sum += n
	}
	if len(numbers) < 2 {
		return ""
	}
	return ", in total " + brief(format(sum))
}

func (c *column) describe(steps int) string {
	const shown = 3
	var text string
	if numbers := c.numbers(); len(numbers) == c.filled && len(c.values) > 1 {
		text = "from " + brief(format(numbers[0])) + " to " + brief(format(numbers[len(numbers)-1]))
	} else {
		var samples []string
		for _, value := range c.values[:min(len(c.values), shown)] {
			samples = append(samples, brief(value))
			if count := len(c.byValue[value]); count > 1 {
				samples[len(samples)-1] += fmt.Sprintf(" × %d", count)
			}
		}
		text = strings.Join(samples, ", ")
		if len(c.values) > shown {
			text += fmt.Sprintf(", and %d other values", len(c.values)-shown)
		}
	}
	if c.filled < steps {
		text += fmt.Sprintf(" (in %d of the steps)", c.filled)
	}
	return c.name + ": " + text + c.total()
}

// oddities finds the few steps that lack a value, have one that the others lack, or have one of another kind.
func (c *column) oddities(steps []int) (odd []Oddity) {
	isFew := func(n int) bool { return n > 0 && n*5 <= len(steps) }
	numbers, kinds := c.numbers(), map[string]int{}
	for _, value := range c.values {
		kinds[kindOf(value)] += len(c.byValue[value])
	}
	commonest := slices.MaxFunc(c.values, func(a, b string) int { return len(c.byValue[a]) - len(c.byValue[b]) })
	has := map[int]bool{}
	for _, value := range c.values {
		why := ""
		n, err := strconv.ParseFloat(strings.Trim(value, `"`), 64)
		switch {
		case isFew(c.filled):
			why = "which most do not have"
		case value != commonest && isFew(c.filled-len(c.byValue[commonest])):
			why = "where most have " + brief(commonest)
		case isFew(kinds[kindOf(value)]) && len(kinds) <= 3:
			why = "unlike most"
		case err == nil && len(numbers) >= 3 && numbers[len(numbers)/2] > 0 && (n < 0 || n > 5*numbers[len(numbers)*3/4-1+min(len(numbers)/4, 1)]):
			why = "where the median is " + brief(format(numbers[len(numbers)/2]))
		}
		for _, step := range c.byValue[value] {
			has[step] = true
			if why != "" {
				odd = append(odd, Oddity{step, c.name + " is " + brief(value) + ", " + why})
			}
		}
	}
	for _, step := range steps {
		if !has[step] && isFew(len(steps)-c.filled) {
			odd = append(odd, Oddity{step, "it has no " + c.name})
		}
	}
	return odd
}

// kindOf tells values apart by their type, and addresses by their host.
func kindOf(value string) string {
	if value[0] != '"' {
		return strings.Trim(value[:1], "-0123456789")
	}
	if _, rest, isURL := strings.Cut(value, "://"); isURL && strings.HasPrefix(value, `"http`) {
		host, _, _ := strings.Cut(strings.TrimSuffix(rest, `"`), "/")
		return host
	}
	if at := strings.LastIndexByte(value, '@'); at > 0 && !strings.Contains(value, " ") {
		return value[at:]
	}
	return `"`
}
