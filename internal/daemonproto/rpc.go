// Package daemonproto is what the daemon and its Go client say to each other. docs/protocol.md is its specification.
package daemonproto

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/jsonx"
)

// The codes of JSON-RPC errors.
const (
	CodeParse     = -32700
	CodeMalformed = -32600
	CodeNoMethod  = -32601
	CodeParams    = -32602
	CodeFailed    = -32000
	CodeCancelled = -32800
)

// FaultCancelled answers a run that was cancelled. In Go that is a context's error, so only the protocol has it.
const FaultCancelled codemode.FaultCode = "CANCELLED"

const maxID = jsonx.MaxID

// A Message is a request, a notification or a response, as read.
type Message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   *Error          `json:"error"`
}

// An Error is the error of a response.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`

	// These are for a tool's error. JSON-RPC needs a Code, so that cannot be the tool's own.
	ToolCode int              `json:"toolCode,omitempty"`
	Outcome  codemode.Outcome `json:"outcome,omitempty"`
	// Unexpected says that the tool did not mean the error, and so may have acted.
	Unexpected bool `json:"unexpected,omitempty"`
}

// A Failure is a fault with what its run left: the data of the daemon's errors, and the body of its HTTP errors.
type Failure struct {
	Fault   *codemode.Fault       `json:"fault"`
	Logs    []codemode.Log        `json:"logs,omitempty"`
	Stats   codemode.Stats        `json:"stats,omitzero"`
	Calls   []codemode.CallRecord `json:"calls,omitzero"`
	Fetches []codemode.CallRecord `json:"fetches,omitempty"`
	// Output is the [ToolkitOutput] of a run that was cancelled.
	Output json.RawMessage `json:"output,omitempty"`
	// Resend says that the daemon is stopping and began nothing, so the request can go to another as it is.
	Resend bool `json:"resend,omitempty"`
}

// Parse reads one message. Its error has a code and a message for the sender.
func Parse(data []byte) (message Message, problem *Error) {
	malformed := func(text string) *Error { return &Error{Code: CodeMalformed, Message: text} }
	if !utf8.Valid(data) {
		return message, &Error{Code: CodeParse, Message: "the message is not UTF-8"}
	}
	err := json.Unmarshal(data, &message)
	if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return message, &Error{Code: CodeParse, Message: explain("the message", err)}
	}
	isResponse := message.Result != nil || message.Error != nil
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")):
		problem = malformed("batches are not supported: send each message by itself")
	case err != nil:
		problem = malformed(explain("the message", err))
	case message.JSONRPC != "2.0":
		problem = malformed(`the message lacks "jsonrpc": "2.0"`)
	case message.Method == "" && !isResponse:
		problem = malformed("the message has no method, result or error")
	case message.Method != "" && message.ID != nil && !isID(message.ID):
		problem = malformed(fmt.Sprintf("an id must be a number or a string, of up to %d bytes", maxID))
	}
	return message, problem
}

func isID(id json.RawMessage) bool {
	return len(id) > 0 && len(id) <= maxID && strings.ContainsRune(`"-0123456789`, rune(id[0]))
}

// Salvage finds, at the start of a message that cannot be used, its id and whether it is a response. Since each side
// has its own ids, one is of no use, and is left nil, unless the message also shows which kind it is.
func Salvage(data []byte) (id json.RawMessage, isResponse bool) {
	var envelope jsonx.Envelope
	envelope.Skim(data[:min(len(data), 4096)])
	isRequest := envelope.HasMethod || envelope.HasParams
	if isRequest == envelope.HasOutcome {
		return nil, false
	}
	if !isID(envelope.ID) {
		return nil, envelope.HasOutcome
	}
	return envelope.ID, envelope.HasOutcome
}

// Decode reads JSON that may have no field that target lacks. what names it in the error, an INVALID_REQUEST.
func Decode(what string, data []byte, target any) error {
	if data == nil {
		return nil
	}
	built := 2 // the depth to which decoding builds lists, and below which it only copies
	switch target.(type) {
	case *Execute, *Resume, *PrepareToolkit:
		built = 4
	case *Reply:
		built = 1
	}
	if jsonx.HasMoreItems(data, built, maxItems) && jsonx.HasMoreItems(withoutInputValues(data), built, maxItems) {
		return fault.Invalid("%s has more than %d providers, tools, modules or other items", what, maxItems)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(target); err != nil {
		return fault.Invalid("%s", explain(what, err))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fault.Invalid("%s is not JSON: there is more after its end", what)
	}
	return nil
}

// withoutInputValues returns parameters with null for each input. Decoding only copies those, so their items cost nothing.
func withoutInputValues(params []byte) []byte {
	params = bytes.TrimSpace(params)
	if !json.Valid(params) || params[0] != '{' {
		return params
	}
	kept := []byte("[")
	for key, member := range jsonx.Members(params) {
		if key != "inputs" || member[0] != '{' {
			kept = append(append(kept, member...), ',')
			continue
		}
		for range jsonx.Members(member) {
			kept = append(kept, "null,"...)
		}
	}
	return kept
}

// maxItems bounds what decoding builds from a text such as [{},{},{},…], which would be thirty times its size.
const maxItems = 100_000

// explain puts an error of encoding/json in terms of JSON, and not of Go.
func explain(what string, err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("%s is not JSON: %v, at byte %d", what, syntax, syntax.Offset)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return what + " is not JSON: it ends too soon"
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return fmt.Sprintf("%s: %.200s", what, strings.TrimPrefix(err.Error(), "json: "))
	}
	wanted := "an object"
	switch mismatch.Type.Kind() {
	case reflect.String:
		wanted = "a string"
	case reflect.Bool:
		wanted = "true or false"
	case reflect.Slice, reflect.Array:
		wanted = "an array"
	case reflect.Int, reflect.Int64:
		wanted = "a whole number"
	case reflect.Float64:
		wanted = "a number"
	}
	if mismatch.Field != "" {
		what = fmt.Sprintf("%.200q in %s", strings.NewReplacer("Delivery.", "", "Owner.", "").Replace(mismatch.Field), what)
	}
	return fmt.Sprintf("%s must be %s (found: %.40s)", what, wanted, mismatch.Value)
}

// Marshal encodes a value whose raw parts are known to be JSON, on one line.
func Marshal(value any) []byte { return compose("", value, "") }

func compose(before string, value any, after string) []byte {
	text := bytes.NewBufferString(before)
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // a raw part was not checked
	}
	return append(text.Bytes()[:text.Len()-1], after...)
}

// Request encodes a request.
func Request(id int64, method string, params any) []byte {
	return compose(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":`, id, method), params, "}")
}

// Notification encodes a notification.
func Notification(method string, params any) []byte {
	return compose(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":`, method), params, "}")
}

// Response encodes a response with a result.
func Response(id json.RawMessage, result any) []byte {
	return compose(`{"jsonrpc":"2.0","id":`+string(id)+`,"result":`, result, "}")
}

// ErrorResponse encodes a response with an error. id is nil if it is not known.
func ErrorResponse(id json.RawMessage, problem Error) []byte {
	if id == nil {
		id = json.RawMessage("null")
	}
	return compose(`{"jsonrpc":"2.0","id":`+string(id)+`,"error":`, problem, "}")
}

// AsError returns the error that carries a failure.
func (f Failure) AsError() Error {
	code := CodeFailed
	switch f.Fault.Code {
	case codemode.FaultInvalidRequest:
		code = CodeParams
	case FaultCancelled:
		code = CodeCancelled
	}
	return Error{Code: code, Message: f.Fault.Message, Data: Marshal(f)}
}
