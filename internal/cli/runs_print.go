package cli

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/inspector"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

const (
	// previewBytes is how much of its arguments and of its reply a call shows.
	previewBytes = 200

	// shortResultBytes is the longest result that is not indented.
	shortResultBytes = 70

	// A run with more than manyCalls shows, for each line, only the first fewCalls of each outcome and the last call.
	manyCalls, fewCalls = 200, 10
)

// printRunList prints a table with a line for each run.
func printRunList(out io.Writer, runs []inspector.Summary) error {
	hasSessions := slices.ContainsFunc(runs, func(run inspector.Summary) bool { return run.Session != "" })
	hasIdentities := slices.ContainsFunc(runs, func(run inspector.Summary) bool { return run.Identity != "" })
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printRow := func(identity, session, program string, cells ...string) {
		if hasIdentities {
			cells = append(cells, identity)
		}
		if hasSessions {
			cells = append(cells, session)
		}
		for _, cell := range cells {
			fmt.Fprint(table, display.Visible(cell), "\t")
		}
		fmt.Fprintln(table, display.Visible(program))
	}
	printRow("IDENTITY", "SESSION", "PROGRAM", "RUN", "STARTED", "OUTCOME", "CALLS", "TIME")
	for _, run := range runs {
		const titleBytes = 48
		title := display.Preview(strings.Join(strings.Fields(run.Title), " "), titleBytes)
		started := run.Created.Local().Format(time.DateTime)
		printRow(run.Identity, run.Session, title, run.RunID, started, describeOutcome(&run), strconv.Itoa(run.CallCount), formatMillis(run.DurationMs))
	}
	return errOutput(table.Flush())
}

func describeOutcome(run *inspector.Summary) string {
	switch {
	case run.Outcome == "failed" && run.ErrorKind != "":
		return "failed (" + string(run.ErrorKind) + ")"
	case run.Outcome == "paused" && run.Awaiting > 0:
		return fmt.Sprintf("paused (%d to decide)", run.Awaiting)
	case run.Outcome == "paused":
		return "paused (decided)"
	}
	return run.Outcome
}

// A runPrinter prints one run. All of the run's text passes through line, which keeps it to that line.
type runPrinter struct {
	out  *bufio.Writer
	run  *inspector.Run
	full bool
}

func newRunPrinter(out io.Writer, run *inspector.Run, full bool) *runPrinter {
	return &runPrinter{out: bufio.NewWriter(out), run: run, full: full}
}

func (p *runPrinter) flush() error { return errOutput(p.out.Flush()) }

func (p *runPrinter) line(format string, args ...any) {
	fmt.Fprintln(p.out, display.Visible(fmt.Sprintf(format, args...)))
}

// block prints a text of many lines behind a margin, so that none of them can pass for one of ours.
func (p *runPrinter) block(margin, text string) {
	for _, line := range splitLines(text) {
		p.line("%s%s", margin, line)
	}
}

// splitLines splits a text as the engines number its lines, and expands its tabs.
func splitLines(text string) []string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ").Replace(text)
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func (p *runPrinter) heading(text string) {
	p.line("")
	p.line("%s", text)
}

// printBody prints all but the ending.
func (p *runPrinter) printBody() {
	run := p.run
	p.line("%s: %s in %s, with %s", strings.TrimSpace("Run "+run.RunID), describeOutcome(&run.Summary), formatMillis(run.DurationMs), plural(len(run.Calls), "call"))
	facts := []string{"Started " + run.Created.Local().Format(time.DateTime)}
	for _, fact := range [][2]string{{"engine", run.Engine}, {"identity", run.Identity}, {"session", run.Session}, {"retry of", run.RetryOf}} {
		if fact[1] != "" {
			facts = append(facts, fact[0]+" "+fact[1])
		}
	}
	p.line("%s", strings.Join(facts, ", "))
	p.line("Tools returned %s, and the model got %s", formatBytes(run.ReplyBytes), formatBytes(run.OutputBytes))
	p.printAttachments()
	p.printProgram()
	p.printLogs()
}

func (p *runPrinter) printAttachments() {
	for _, name := range slices.Sorted(maps.Keys(p.run.Inputs)) {
		p.line("Input %s = %s", name, display.Preview(string(p.run.Inputs[name]), p.limit()))
	}
	for _, name := range slices.Sorted(maps.Keys(p.run.Modules)) {
		p.line("Module %s (%s)", name, formatBytes(int64(len(p.run.Modules[name]))))
		if p.full {
			p.block("  | ", p.run.Modules[name])
		}
	}
}

func (p *runPrinter) limit() int {
	if p.full {
		return math.MaxInt
	}
	return previewBytes
}

// printProgram prints the source, with each call under the line that made it, and a mark on the line that failed.
func (p *runPrinter) printProgram() {
	lines := splitLines(strings.TrimPrefix(p.run.Code, "\uFEFF"))
	callsByLine := map[int][]*inspector.Call{}
	for i := range p.run.Calls {
		call := &p.run.Calls[i]
		line := call.Line
		if line < 0 || line > len(lines) {
			line = 0
		}
		callsByLine[line] = append(callsByLine[line], call)
	}

	width := len(strconv.Itoa(len(lines)))
	margin := strings.Repeat(" ", width+5)
	p.line("")
	for i, text := range lines {
		mark := " "
		if p.run.Error != nil && p.run.Error.Line == i+1 {
			mark = ">"
		}
		p.line("%s %*d | %s", mark, width, i+1, text)
		p.printCalls(margin, callsByLine[i+1])
	}
	if calls := callsByLine[0]; len(calls) > 0 {
		p.heading("Calls from no known line")
		p.printCalls("  ", calls)
	}
}

func (p *runPrinter) printCalls(margin string, calls []*inspector.Call) {
	showsAll := p.full || len(p.run.Calls) <= manyCalls
	seen := map[codemode.Outcome]int{}
	skipped := 0
	for i, call := range calls {
		seen[call.Outcome]++
		if !showsAll && seen[call.Outcome] > fewCalls && i < len(calls)-1 {
			skipped++
			continue
		}
		if skipped > 0 {
			p.line("%s… %s left out; --json lists them all", margin, plural(skipped, "call"))
			skipped = 0
		}
		p.printCall(margin, call)
	}
}

func (p *runPrinter) printCall(margin string, call *inspector.Call) {
	name, args := display.Preview(call.Name(), p.limit()), call.Arguments(p.limit())
	if call.Index != nil {
		p.line("%s↳ call %d: %s(%s)", margin, *call.Index, name, args)
	} else {
		p.line("%s↳ %s", margin, strings.TrimSpace(name+" "+args))
	}

	status := string(call.Outcome)
	if call.Status != 0 {
		status += fmt.Sprintf(" (HTTP %d)", call.Status)
	}
	if call.DurationMs > 0 {
		status += " in " + formatMillis(call.DurationMs)
	}
	switch {
	case !call.Reply.IsZero():
		status += ", " + formatBytes(int64(call.Reply.Size)) + ": " + call.Reply.Preview(p.limit())
	case !call.Error.IsZero():
		status += ": " + call.Error.Preview(p.limit())
	}
	p.line("%s  %s", margin, status)
	if !call.ErrorData.IsZero() {
		p.line("%s  data: %s", margin, call.ErrorData.Preview(p.limit()))
	}
}

func (p *runPrinter) printLogs() {
	if len(p.run.Logs) > 0 {
		p.heading("Logs")
	}
	for _, log := range p.run.Logs {
		p.block(fmt.Sprintf("  %8s %-5s | ", formatMillis(log.AtMs), log.Level), log.Text)
	}
}

// printEnding prints the decisions, how the run ended, and what can be done next.
func (p *runPrinter) printEnding(store *storeFlags) {
	run := p.run
	if len(run.Decisions) > 0 {
		p.heading("Decisions")
	}
	for _, decision := range run.Decisions {
		p.line("  call %d: %v", decision.Index, decision)
		if decision.Reason != "" {
			p.block("    | ", decision.Reason)
		}
	}

	target := display.ShellWord(run.RunID) + " --store " + store.shown()
	if run.Identity != "" {
		target += " --identity " + display.ShellWord(run.Identity)
	}
	switch {
	case run.Outcome == "running":
		p.heading("The run is in progress.")
	case len(run.Pending) > 0:
		p.heading("These calls await a decision")
		for _, call := range run.Pending {
			p.line("  %s", describePending(call))
		}
		p.line("Decide with: codemode approve %s [--deny]", target)
	case run.Outcome == "paused", run.Outcome == "interrupted":
		p.heading("The run can go on: its agent can resume it, or, with the same tools: codemode resume " + target)
	case run.Error != nil:
		p.heading("Error (" + string(run.Error.Kind) + ")")
		p.block("  | ", run.Error.Error())
		if frames := excerpt.Frames(run.Error); frames != "" {
			p.block("  | ", "    "+frames)
		}
	case run.Result == nil:
		p.heading("Result: undefined")
	case len(run.Result) <= shortResultBytes:
		p.heading("Result: " + string(run.Result))
	default:
		p.heading("Result")
		p.block("  ", inspector.Indent(run.Result))
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func formatMillis(ms float64) string {
	switch {
	case ms < 10:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", ms/1000)
}

// formatBytes rounds, unlike size.Format, which writes a limit exactly.
func formatBytes(n int64) string {
	switch {
	case n < 1<<10:
		return fmt.Sprintf("%d B", n)
	case n < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
}
