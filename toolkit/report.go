package toolkit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/toolkit/catalog"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// A report is the text that a model gets from execute. What a tool or a program wrote is only ever a value in it, and
// never a part of the note.
type report struct {
	Result      json.RawMessage `json:"result,omitempty"`
	Error       json.RawMessage `json:"error,omitempty"`
	Fault       json.RawMessage `json:"fault,omitempty"`
	Files       json.RawMessage `json:"files,omitempty"`
	Logs        json.RawMessage `json:"logs,omitempty"`
	Completed   json.RawMessage `json:"completedCalls,omitempty"`
	Reused      json.RawMessage `json:"reusedCalls,omitempty"`
	Failed      json.RawMessage `json:"failedCalls,omitempty"`
	Denied      json.RawMessage `json:"deniedCalls,omitempty"`
	Unfinished  json.RawMessage `json:"callsOfUnknownOutcome,omitempty"`
	Pending     json.RawMessage `json:"pending,omitempty"`
	Plan        json.RawMessage `json:"plan,omitempty"`
	ReplyShapes json.RawMessage `json:"replyShapes,omitempty"`
	RunID       string          `json:"runId,omitempty"`
	Session     string          `json:"session,omitempty"`
	Note        string          `json:"note,omitempty"`
}

// Images have bounds of their own. Base64 makes them a third larger, and clients close a connection at 10 MiB.
const (
	maxImages     = 20
	maxImageBytes = 3584 << 10
)

// keyBytes is the most that the key of a part takes.
const keyBytes = len(`"callsOfUnknownOutcome":,`)

// A budget shares the bytes of an output among its parts.
type budget struct {
	room int
	cut  []string // the parts that did not fit
}

// fit returns a part within its share of the room, and takes that and its key from the room.
func (b *budget) fit(what string, value json.RawMessage, share int) json.RawMessage {
	if value == nil {
		return nil
	}
	share -= keyBytes
	if len(value) > share {
		b.cut = append(b.cut, fmt.Sprintf("the %s (%d bytes)", what, len(value)))
		value = excerpt.Fit(value, share)
	}
	b.room -= len(value) + keyBytes
	return value
}

// report writes how a run ended. err is the executor's.
func (a *attempt) report(ctx context.Context, result codemode.Result, err error) Output {
	const truncationNote = 200
	output := Output{IsError: result.Error != nil || err != nil, RunID: result.RunID, Files: result.Files, Result: result}
	if err != nil {
		output.Fault = faultOf(err)
		result.Error = nil
		if output.RunID == "" {
			output.RunID = output.Fault.RunID
			result.RunID = output.RunID
		}
	} else if isPaused(result) {
		output.Pending, output.Plan = result.Pending, result.Plan
	}
	result.Calls = slices.DeleteFunc(slices.Clone(result.Calls), func(call codemode.CallRecord) bool {
		return call.Provider == files.Provider || call.Provider == catalog.Builtin && a.snapshot.Group(catalog.Builtin) == nil
	})

	result.Calls = append(result.Calls, result.Fetches...)
	slices.SortStableFunc(result.Calls, func(a, b codemode.CallRecord) int { return cmp.Compare(a.Start, b.Start) })

	var out report
	notes := a.advise(ctx, result, output.Fault)
	if output.Pending != nil || output.IsError && a.countWrites(result.Calls) > 0 {
		out.RunID = output.RunID
	}
	if result.Error != nil && result.Error.EarlierRun != "" { // it is the one to go on from
		out.RunID = result.Error.EarlierRun
	}
	if a.run.unique != a.run.session {
		out.Session, output.Session = a.run.unique, a.run.unique
	}
	limit := a.config.OutputTokens * bytesPerToken
	b := &budget{room: limit - truncationNote - len(jsonx.Marshal(notes)) - len(jsonx.Marshal(out))}

	switch {
	case output.Fault != nil:
		out.Fault = b.fit("fault", jsonx.Marshal(output.Fault), b.room/2)
	case result.Error != nil:
		out.Error = b.fit("error", describeFailure(result.Error, a.run.source()), b.room/2)
	}
	out.Pending = b.fit("pending calls", a.listPending(output.Pending, b.room/2), b.room)
	out.Plan = b.fit("plan", outline(output.Plan), b.room/4)
	shapes := a.replyShapes(result.Calls, output.IsError && output.Pending == nil || looksEmpty(result.Value) && !output.IsError, b.room/4)
	out.ReplyShapes = b.fit("shapes", shapes, b.room/2)
	if output.IsError {
		out.Completed = b.fit("calls", a.listCalls(result.Calls, b.room/2, codemode.OutcomeOK), b.room)
	} else if result.Value == nil { // the replies may have the only copy of a new id, and to run it again would write twice
		writes := slices.DeleteFunc(slices.Clone(result.Calls), func(call codemode.CallRecord) bool { return !a.isWrite(call) })
		out.Completed = b.fit("calls", a.listCalls(writes, b.room/3, codemode.OutcomeOK), b.room)
	}
	// A program may catch any of these, and then report a success that it has not had.
	share := 3
	if !output.IsError {
		share = 8 // the result needs the room
	}
	out.Unfinished = b.fit("calls", a.listCalls(result.Calls, b.room/share, codemode.OutcomeUnknown), b.room)
	out.Denied = b.fit("calls", a.listCalls(result.Calls, b.room/share, codemode.OutcomeDenied), b.room)
	out.Reused = b.fit("calls", a.listCalls(result.Calls, b.room/share, codemode.OutcomeReused), b.room)
	if output.IsError {
		out.Failed = b.fit("calls", a.listCalls(result.Calls, b.room/share, codemode.OutcomeError), b.room)
	}

	value, images := takeImages(result.Value)
	output.Images = images
	logs, whole := fitLogs(result.Logs, max(b.room/4, b.room-len(value)))
	if !whole {
		b.cut = append(b.cut, "the logs")
	}
	out.Logs = logs
	b.room -= len(logs)
	if len(value)+len(a.listFiles(output.Files))+2*keyBytes > b.room {
		if kept, isKept := a.keepWhole(ctx, &result); isKept {
			output.Files = append(slices.DeleteFunc(slices.Clone(output.Files), func(file codemode.File) bool { return file == kept }), kept)
			notes = append(notes, adviseOnKept(kept))
			b.room -= len(jsonx.Marshal(adviseOnKept(kept)))
		}
	}
	out.Files = b.fit("files", a.listFiles(output.Files), b.room/2)
	out.Result = b.fit("result", value, b.room)

	if b.cut != nil {
		cut := strings.Join(b.cut[:min(len(b.cut), 3)], " and ")
		notes = append(notes, "Truncated to fit the output limit: "+cut+". Filter or sum up in the program, and return less.")
	}
	out.Note = strings.Join(notes, " ")
	output.Text = string(out.within(limit))
	if a.run.isDirect && !output.IsError && out.Note == "" && out.Logs == nil {
		output.Text = plainText(out.Result)
	}
	return output
}

// within writes the report. With a very small limit, even the marks of what was cut may not all fit, and then the least
// needed parts go.
func (r report) within(limit int) json.RawMessage {
	for _, part := range []*json.RawMessage{&r.Failed, &r.Logs, &r.ReplyShapes, &r.Reused, &r.Completed, &r.Denied} {
		text := jsonx.Marshal(r)
		if len(text) <= limit {
			return text
		}
		*part = nil
	}
	return excerpt.Fit(jsonx.Marshal(r), limit)
}

func faultOf(err error) *codemode.Fault {
	if fault, ok := errors.AsType[*codemode.Fault](err); ok {
		return fault
	}
	return &codemode.Fault{Code: codemode.FaultUnavailable, Message: err.Error()}
}

// looksEmpty is true of the answers that a wrong guess at a reply's shape gives without an error.
func looksEmpty(value json.RawMessage) bool {
	const small = 256
	if len(value) > small {
		return strings.HasPrefix(string(value[:small]), "[null,") || strings.HasPrefix(string(value[:small]), "[{},")
	}
	text := string(value)
	return text == "" || text == "0" || text == `""` || strings.Contains(text, "[]") || strings.Contains(text, "{}") ||
		strings.Contains(text, "null") || strings.Contains(text, "undefined") || strings.Contains(text, "NaN")
}

func (r *run) source() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.code
}

// describeFailure adds the line of source, which a model cannot count its way to.
func describeFailure(failure *codemode.Error, code string) json.RawMessage {
	described := struct {
		codemode.Error
		Source string `json:"source,omitempty"`
	}{Error: *failure}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(code), "\n")
	if 0 < failure.Line && failure.Line <= len(lines) {
		described.Source = excerpt.Text(strings.TrimSpace(lines[failure.Line-1]), 200)
	}
	described.EarlierRun = "" // the report has it
	described.Stack = excerpt.Text(excerpt.Frames(failure), 1000)
	return jsonx.Marshal(described)
}

func takeImages(value json.RawMessage) (_ json.RawMessage, images []Image) {
	room := maxImageBytes
	value = excerpt.Images(value, func(image excerpt.Image) string {
		if len(images) == maxImages || len(image.Data) > room {
			return fmt.Sprintf("[cut: an image of %d bytes; an answer may have %d images, of %s in all]", len(image.Data), maxImages, size.Format(maxImageBytes))
		}
		images = append(images, Image(image))
		room -= len(image.Data)
		return fmt.Sprintf("[attached as image %d]", len(images))
	})
	return value, images
}

// fitLogs returns an array of strings. If not all fit it has the first and the last, which tell most of a failure.
func fitLogs(logs []codemode.Log, room int) (_ json.RawMessage, whole bool) {
	if len(logs) == 0 {
		return nil, true
	}
	lines := make([]string, len(logs))
	for i, log := range logs {
		lines[i] = log.Text
		if log.Level == "warn" || log.Level == "error" {
			lines[i] = "[" + log.Level + "] " + log.Text
		}
	}
	if text := jsonx.Marshal(lines); len(text) <= room {
		return text, true
	}

	var first, last []json.RawMessage
	each := max(room/min(len(lines), 6), 2*excerpt.Smallest) - excerpt.Smallest
	room -= excerpt.Smallest
	for len(lines) > 0 {
		end, next, rest := &last, lines[len(lines)-1], lines[:len(lines)-1]
		if len(first) < len(last) {
			end, next, rest = &first, lines[0], lines[1:]
		}
		line := excerpt.Fit(jsonx.Marshal(next), each)
		room -= len(line) + 1
		if room < 0 {
			first = append(first, fmt.Appendf(nil, `"…[cut: %d logs]"`, len(lines)))
			break
		}
		*end = append(*end, line)
		lines = rest
	}
	slices.Reverse(last)
	return jsonx.Marshal(append(first, last...)), false
}
