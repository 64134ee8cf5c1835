package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// printJSON prints the object of `run --json`, and returns the exit status.
func printJSON(out io.Writer, result codemode.Result, err error) error {
	var printed any = result
	var status error
	fault, isFault := errors.AsType[*codemode.Fault](err)
	switch {
	case isFault:
		printed, status = struct {
			Fault *codemode.Fault `json:"fault"`
			Logs  []codemode.Log  `json:"logs,omitempty"`
		}{fault, result.Logs}, exitFault
	case err != nil:
		return err
	case result.Error != nil:
		status = exitFailed
	}
	return cmp.Or(writeText(out, string(jsonx.Marshal(printed))+"\n"), status)
}

// encodeJSON prints a value on one line. Hidden characters can only be in a string, so the value stays the same.
func encodeJSON(out io.Writer, value any) error {
	return writeText(out, display.Visible(string(jsonx.Marshal(value)))+"\n")
}

func writeText(out io.Writer, text string) error {
	_, err := io.WriteString(out, text)
	return errOutput(err)
}

// errOutput returns nil for nil.
func errOutput(err error) error {
	if err == nil {
		return nil
	}
	return &codemode.Fault{Code: codemode.FaultUnavailable, Message: "the result could not be written: " + err.Error()}
}

// printValue prints a short value on one line, and indents a longer one.
func printValue(out io.Writer, value json.RawMessage) error {
	const short, huge = 80, 256 << 10 // indenting multiplies the size of a deep value
	if value == nil {
		return nil
	}
	var indented bytes.Buffer
	if len(value) > short && len(value) < huge && json.Indent(&indented, value, "", "  ") == nil {
		value = indented.Bytes()
	}
	return writeText(out, display.Harmless(string(value))+"\n")
}

func printLog(out io.Writer, log codemode.Log) {
	prefix := ""
	if log.Level == "warn" || log.Level == "error" {
		prefix = "[" + log.Level + "] "
	}
	fmt.Fprintln(out, prefix+display.Harmless(log.Text))
}

// printFailure prints the error, its line of source with a caret, and the frames that led there.
func printFailure(out io.Writer, failure *codemode.Error, name, code string) {
	fmt.Fprintln(out, display.Harmless(failure.Name+": "+failure.Message))
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(code, "\uFEFF")), "\n")
	if failure.Line > 0 && failure.Line <= len(lines) {
		number := strconv.Itoa(failure.Line)
		margin := strings.Repeat(" ", len(number))
		text, indent := pointAt(lines[failure.Line-1], failure.Column)
		fmt.Fprintf(out, "%s--> %s:%d:%d\n", margin, name, failure.Line, failure.Column)
		fmt.Fprintf(out, "%s | %s\n%s | %s^\n", number, display.Harmless(text), margin, indent)
	}
	if frames := excerpt.Frames(failure); frames != "" {
		frames = strings.NewReplacer("at program:", "at "+name+":", "(program:", "("+name+":").Replace("    " + frames)
		fmt.Fprintln(out, display.Harmless(frames))
	}
}

// pointAt returns the part of a line around a column, and the space that puts a caret under that column.
func pointAt(line string, column int) (text, indent string) {
	const around = 60
	runes, at := []rune(line), 0
	for ; at < len(runes) && column > 1; at++ {
		column -= utf16.RuneLen(runes[at])
	}
	before, after := string(runes[max(at-around, 0):at]), string(runes[at:min(at+around, len(runes))])
	if at > around {
		before = "…" + before
	}
	if at+around < len(runes) {
		after += "…"
	}
	for _, r := range display.Harmless(before) {
		switch {
		case r == '\t':
			indent += "\t"
		case unicode.Is(unicode.Mn, r):
		case r >= 0x1F300 || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
			indent += "  "
		default:
			indent += " "
		}
	}
	return before + after, indent
}
