package mcpserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// An output is the text that a model gets from execute.
type output struct {
	Result     json.RawMessage `json:"result,omitempty"`
	Error      json.RawMessage `json:"error,omitempty"`
	Fault      json.RawMessage `json:"fault,omitempty"`
	Logs       json.RawMessage `json:"logs,omitempty"`
	Completed  json.RawMessage `json:"completedCalls,omitempty"`
	Failed     json.RawMessage `json:"failedCalls,omitempty"`
	Unfinished json.RawMessage `json:"callsOfUnknownOutcome,omitempty"`
	Note       string          `json:"note,omitempty"`
}

// Images have bounds of their own. Base64 makes them a third larger, and clients close a connection at 10 MiB.
const (
	maxImages     = 20
	maxImageBytes = 3584 << 10
)

// report writes how a run ended, in at most room bytes of text. err is the executor's.
func report(code string, result codemode.Result, err error, calls *ledger, room int) *mcp.CallToolResult {
	const frame = 300 // the keys, and the note
	var out output
	var cut []string
	room -= frame
	fit := func(what string, value json.RawMessage, share int) json.RawMessage {
		if len(value) > share {
			cut = append(cut, fmt.Sprintf("the %s (%d bytes)", what, len(value)))
			value = excerpt.Fit(value, share)
		}
		room -= len(value)
		return value
	}

	if failure, ok := errors.AsType[*codemode.Error](err); ok {
		result.Error, err = failure, nil
	}
	isError := result.Error != nil || err != nil
	if fault, ok := errors.AsType[*codemode.Fault](err); ok {
		out.Fault = fit("fault", jsonx.Marshal(fault), room/2)
	} else if err != nil {
		out.Fault = fit("fault", jsonx.Marshal(map[string]string{"message": err.Error()}), room/2)
	} else if isError {
		out.Error = fit("error", describeFailure(result.Error, code), room/2)
	}
	if isError {
		out.Completed = fit("calls", calls.list(completed, room/2), room)
		out.Failed = fit("calls", calls.list(failed, room/3), room)
		out.Unfinished = fit("calls", calls.list(unknownOutcome, room/2), room)
	}

	value, images := takeImages(result.Value)
	if logs, whole := fitLogs(result.Logs, max(room/4, room-len(value))); logs != nil {
		if out.Logs, room = logs, room-len(logs); !whole {
			cut = append(cut, "the logs")
		}
	}
	out.Result = fit("result", value, room)

	if cut != nil {
		out.Note = "Truncated to fit the output limit: " + strings.Join(cut, " and ") + ". Filter or sum up in the program, and return less."
	} else if !isError && value == nil && out.Logs == nil {
		out.Note = "The program succeeded, and returned no value."
	}
	answer := textResult(string(jsonx.Marshal(out)), isError)
	answer.Content = append(answer.Content, images...)
	return answer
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
	described.Stack = excerpt.Text(excerpt.Frames(failure), 1000)
	return jsonx.Marshal(described)
}

func takeImages(value json.RawMessage) (_ json.RawMessage, images []mcp.Content) {
	room := maxImageBytes
	value = excerpt.Images(value, func(image excerpt.Image) string {
		if len(images) == maxImages || len(image.Data) > room {
			return fmt.Sprintf("[cut: an image of %d bytes; an answer may have %d images, of %s in all]", len(image.Data), maxImages, size.Format(maxImageBytes))
		}
		images, room = append(images, &mcp.ImageContent{MIMEType: image.MIMEType, Data: image.Data}), room-len(image.Data)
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
		if lines[i] = log.Text; log.Level == "warn" || log.Level == "error" {
			lines[i] = "[" + log.Level + "] " + log.Text
		}
	}
	if text := jsonx.Marshal(lines); len(text) <= room {
		return text, true
	}
	var first, last []json.RawMessage
	each := max(room/min(len(lines), 6), 2*excerpt.Smallest) - excerpt.Smallest
	for room -= excerpt.Smallest; len(lines) > 0; {
		end, next, rest := &last, lines[len(lines)-1], lines[:len(lines)-1]
		if len(first) < len(last) {
			end, next, rest = &first, lines[0], lines[1:]
		}
		line := excerpt.Fit(jsonx.Marshal(next), each)
		if room -= len(line) + 1; room < 0 {
			first = append(first, fmt.Appendf(nil, `"…[cut: %d logs]"`, len(lines)))
			break
		}
		*end, lines = append(*end, line), rest
	}
	slices.Reverse(last)
	return jsonx.Marshal(append(first, last...)), false
}
