package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// fewSteps is up to how many are each spelt out.
const fewSteps = 20

// Text words a plan for a terminal or a small dialog. Characters that do not show are spelt out.
func Text(p *codemode.Plan) string {
	const mostLines, mostOddities = 12, 5
	var lines []string
	add := func(label string, items []string, most int) {
		for _, item := range items[:min(len(items), most)] {
			lines = append(lines, "  "+label+" "+item)
		}
		if len(items) > most {
			lines = append(lines, fmt.Sprintf("  %s %d more", label, len(items)-most))
		}
	}
	for _, group := range Summarize(p.Steps) {
		lines = append(lines, fmt.Sprintf("%s × %d", group.Tool, len(group.Steps)))
		var unusual []string
		for _, odd := range group.Unusual {
			unusual = append(unusual, fmt.Sprintf("step %d: %s", odd.Step, odd.Why))
		}
		add("unusual:", unusual, mostOddities)
		if len(p.Steps) > fewSteps || len(group.Steps) > 1 {
			add("in all:", group.Shared, mostLines)
			add("differs:", group.Differs, mostLines)
		}
	}
	for i := 0; len(p.Steps) <= fewSteps && i < len(p.Steps); i++ {
		lines = append(lines, Line(&p.Steps[i], max(8000/len(p.Steps), 400)))
	}
	for i, line := range slices.Concat(lines, Notes(p)) {
		lines = append(lines[:i], display.Visible(line))
	}
	return strings.Join(lines, "\n")
}

// Line writes a step as a program would, with each argument in about room bytes.
func Line(step *codemode.Step, room int) string {
	var args []string
	for _, arg := range Shown(step) {
		args = append(args, string(excerpt.Fit(arg, room)))
	}
	return display.Visible(fmt.Sprintf("step %d: %s(%s)", step.Step, names.Spell(step.Provider, step.Tool), strings.Join(args, ", ")))
}

// Notes says why the steps are asked about, and how far the plan can be relied on.
func Notes(p *codemode.Plan) (notes []string) {
	for _, step := range p.Steps {
		if note := "Rule: " + step.Rule + "."; step.Rule != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if len(p.Assumes) > 0 {
		notes = append(notes, "The program may take another way, by what real replies have in "+brief(strings.Join(p.Assumes, ", "))+".")
	}
	if !p.Complete {
		notes = append(notes, "This may not be all. The rehearsal stopped: "+p.Stopped+".")
	}
	return append(notes, "Any other call that needs approval is asked about again.")
}

// ReadSteps reads a list of a plan's steps, such as "3, 7-9".
func ReadSteps(list string, p *codemode.Plan) (steps []int, _ error) {
	list = strings.NewReplacer("–", "-", " - ", "-").Replace(list)
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last >= len(p.Steps) {
			return nil, fmt.Errorf("%q names no steps: give numbers from 0 to %d, as in 3,7-9", names.Shorten(item), len(p.Steps)-1)
		}
		for step := first; step <= last; step++ {
			steps = append(steps, step)
		}
		steps = slices.Compact(slices.Sorted(slices.Values(steps)))
	}
	return steps, nil
}
