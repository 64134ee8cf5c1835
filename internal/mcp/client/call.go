package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/jsonx"
)

// ErrUnknownOutcome matches the error of a call that may have reached its server, and got no reply.
var ErrUnknownOutcome = errors.New("the call's outcome is unknown")

type unanswered struct{ error }

func (unanswered) Is(target error) bool { return target == ErrUnknownOutcome }

// Call calls a tool and returns its result as the server wrote it. onProgress may be nil, and must not block.
//
// A call is made a second time only if the first surely did not reach the server.
func (s *Server) Call(ctx context.Context, tool string, argument json.RawMessage, onProgress func(Progress)) (json.RawMessage, error) {
	params := &mcp.CallToolParams{Name: tool, Arguments: argument}
	token := strconv.FormatInt(s.calls.Add(1), 10)
	if onProgress != nil {
		params.Meta = mcp.Meta{"progressToken": token}
	}
	for retried := false; ; retried = true {
		c, _, err := s.ready(ctx)
		if err != nil {
			return nil, err
		}
		result, sent, err := c.tap.exchange(ctx, &exchange{token: token, onProgress: onProgress}, func(ctx context.Context) error {
			_, err := c.session.CallTool(ctx, params)
			return err
		})
		refusal, isAnswer := answered(err)
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !sent && !retried:
			c.lost.Store(true)
			go c.close()
		case isAnswer && refusal.Code == codeUnreadable:
			return nil, unanswered{s.failure("took the call, but its outcome is unknown", refusal)}
		case isAnswer:
			return nil, s.failure("failed the call", refusal)
		case !sent:
			return nil, s.failure("is down", c.explain(err))
		default:
			return nil, unanswered{s.failure("did not reply, so the call's outcome is unknown", c.explain(err))}
		}
	}
}

// Unwrap returns what a guest gets of a tool's result: the first of its error, its structured content, its text
// (parsed, if that is JSON) and the whole.
func Unwrap(result json.RawMessage) (json.RawMessage, error) {
	var read struct {
		IsError           bool
		StructuredContent json.RawMessage
		Content           []struct {
			Type string
			Text *string
		}
	}
	malformed := json.Unmarshal(result, &read) != nil // it fills in what it can
	if string(read.StructuredContent) == "null" {
		read.StructuredContent = nil
	}
	var texts []string
	for _, part := range read.Content {
		if part.Type == "text" && part.Text != nil {
			texts = append(texts, *part.Text)
		}
	}
	text := strings.Join(texts, "\n")
	switch {
	case read.IsError:
		return nil, errors.New(cmp.Or(text, string(read.StructuredContent), fmt.Sprintf("The tool failed: %.200s", result)))
	case read.StructuredContent != nil:
		return read.StructuredContent, nil
	case malformed || read.Content == nil || len(texts) < len(read.Content):
		return result, nil
	case json.Valid([]byte(text)):
		return bytes.TrimSpace([]byte(text)), nil
	}
	return jsonx.Marshal(text), nil
}
