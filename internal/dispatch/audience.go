package dispatch

import (
	"context"
	"encoding/json"
	"errors"
)

// An Audience is the person on whose behalf a call is made. A stage sets it, and a provider uses it.
type Audience struct {
	// Progress, if not nil, is told how far the call has got. It must not block.
	Progress func(Progress)
	// Elicit, if not nil, puts the questions of the call's server.
	Elicit Elicitor
}

// Progress says how far one call has got. Total is zero if it is not known.
type Progress struct {
	Progress, Total float64
	Message         string
}

// An Elicitation is a server's question to the person on whose behalf a tool was called. All but Server is the
// server's own text.
type Elicitation struct {
	// Server is the server's name in the configuration.
	Server string

	Message string

	// Schema is the JSON Schema of the form to fill in. It is nil if there is a URL instead.
	Schema json.RawMessage

	// URL is an http or https page that the person is asked to open, and ID is the server's name for that visit.
	URL, ID string
}

// An Answer is what the person made of an [Elicitation].
type Answer struct {
	// Action is "accept", "decline" or "cancel".
	Action string `json:"action"`

	// Content is the filled-in form, as a JSON object. Fields that it leaves out take the schema's defaults.
	Content json.RawMessage `json:"content,omitempty"`
}

// An Elicitor puts a question to a person. Its context is that of the tool call which caused the question.
type Elicitor = func(ctx context.Context, question Elicitation) (Answer, error)

// ErrNobodyToAsk is the error for a question that has no audience.
var ErrNobodyToAsk = errors.New("there is nobody to ask, which takes a terminal, or `codemode mcp` and a client that supports elicitation")

// SetAudience gives an audience to the call of a stage's context.
func SetAudience(ctx context.Context, audience Audience) {
	callOf(ctx).ticket.audience.Store(&audience)
}

// AudienceOf returns that of a tool's context, which may be zero.
func AudienceOf(ctx context.Context) Audience {
	if c := callOf(ctx); c != nil {
		if audience := c.ticket.audience.Load(); audience != nil {
			return *audience
		}
	}
	return Audience{}
}
