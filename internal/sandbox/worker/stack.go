package worker

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/source"
	"github.com/codemode/codemode/internal/workerproto"
)

const (
	programName = "program"

	// In the engine's own frames, whose positions are in the script, one of these and a colon come before the name of
	// a program or a module. A frame without them has been placed already.
	scriptPrefix     = "guest"
	liveScriptPrefix = "guest-live" // see source.Options.LiveImports

	maxFrames = 10
)

// A frame is a line of a stack trace, in the text as submitted.
type frame struct {
	function, file string
	line, column   int
}

func (f frame) String() string {
	if f.function == "" {
		return fmt.Sprintf("    at %s:%d:%d", f.file, f.line, f.column)
	}
	return fmt.Sprintf("    at %s (%s:%d:%d)", f.function, f.file, f.line, f.column)
}

// parseFrame reads "    at function (file:line:column)" or "    at file:line:column", as both engines write them.
func parseFrame(text string) (f frame, ok bool) {
	text, ok = strings.CutPrefix(text, "    at ")
	if !ok {
		return f, false
	}
	text = strings.TrimPrefix(text, "async ")
	if inner, named := strings.CutSuffix(text, ")"); named {
		f.function, text, _ = strings.Cut(inner, " (")
	}
	for _, number := range []*int{&f.column, &f.line} {
		colon := strings.LastIndexByte(text, ':')
		n, err := strconv.Atoi(text[colon+1:])
		if colon < 0 || err != nil || n < 1 {
			return f, false
		}
		*number, text = n, text[:colon]
	}
	f.file, f.function = text, names.Shorten(f.function)
	if f.function == "<anonymous>" || strings.Contains(f.function, "__codemode") {
		f.function = ""
	}
	return f, true
}

// scriptOf returns the name and the unit of a script, given its name in the engine's frames. The unit is nil if the
// script is neither the program nor one of its modules.
func (r *run) scriptOf(file string) (name string, unit *source.Unit) {
	prefix, name, _ := strings.Cut(file, ":")
	if prefix != scriptPrefix && prefix != liveScriptPrefix {
		return file, nil
	}
	switch name {
	case r.scriptName():
		name = programName
	case programName: // a session's first, whose text is gone
		return file, nil
	}
	return name, r.unitOf(name, prefix == liveScriptPrefix)
}

// parseFrames keeps the frames that are in the program or its modules.
func (r *run) parseFrames(stack string) (frames []frame) {
	for line := range strings.SplitSeq(stack, "\n") {
		f, ok := parseFrame(line)
		if !ok {
			continue
		}
		name, unit := r.scriptOf(f.file)
		if unit != nil {
			f.file = name
			f.line, f.column = unit.Position(r.engine.Position(unit.Script, f.line, f.column))
		} else if name != programName && r.index()[pathOf(name)] == nil {
			continue
		}
		frames = append(frames, f)
		if len(frames) == maxFrames {
			break
		}
	}
	return frames
}

func joinFrames(frames []frame) string {
	lines := make([]string, len(frames))
	for i, f := range frames {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// frames takes the engine's frames, and returns those of the submitted text.
func (r *run) frames(args []engine.Value) (engine.Value, error) {
	return engine.StringOf(joinFrames(r.parseFrames(string(args[0].Data)))), nil
}

// place gives a failure its stack, and the position of its innermost frame in the program.
func (r *run) place(failure *workerproto.Failure, stack string) {
	frames := r.parseFrames(stack)
	r.advise(failure, frames)
	if len(frames) == 0 {
		return
	}
	header := failure.Name + ": " + names.Cut(failure.Message, 1024) + "\n"
	failure.Stack = names.Cut(header+joinFrames(frames), workerproto.Slack/2)
	for _, f := range frames {
		if f.file == programName {
			failure.Line, failure.Column = f.line, f.column
			return
		}
	}
}
