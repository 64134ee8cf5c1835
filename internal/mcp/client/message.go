package mcpclient

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/codemode/codemode/internal/jsonx"
)

// An object is the params of a request, or a result that we write.
type object = map[string]any

// A message is a request, a notification or a response. Results stay as the server wrote them.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`
}

func (m message) encode() []byte {
	m.JSONRPC = "2.0"
	return jsonx.Marshal(m)
}

// decodeMessage returns nil if the text is not JSON-RPC.
func decodeMessage(text []byte) *message {
	var m message
	if json.Unmarshal(text, &m) != nil || m.JSONRPC != "2.0" {
		return nil
	}
	if string(m.ID) == "null" {
		m.ID = nil
	}
	if m.Method == "" && m.Result == nil && m.Error == nil {
		return nil
	}
	return &m
}

// findResponse looks for a response behind what a server printed without a newline, as in `working...{"id":1,…}`.
// Requests are not looked for, since a line of log may quote one of ours.
func findResponse(line []byte) (printed []byte, response *message) {
	const attempts = 4 // each reads the rest of the line
	start := 0
	for range attempts {
		if start >= len(line) {
			break
		}
		next := bytes.Index(line[start+1:], []byte(`{"`))
		if next < 0 {
			break
		}
		start += 1 + next
		m := decodeMessage(line[start:])
		if m != nil && m.Method == "" {
			return line[:start], m
		}
	}
	return line, nil
}

// parseID returns the number of one of our requests, which some servers send back as a string. It is zero for any other.
func parseID(id json.RawMessage) int64 {
	number, err := strconv.ParseInt(string(bytes.Trim(id, `"`)), 10, 64)
	if err != nil {
		return 0
	}
	return number
}

// readLeniently fills in the fields that have the right type. One odd field must not cost a server all the others.
func readLeniently(text json.RawMessage, into any) {
	_ = json.Unmarshal(text, into)
}

// present reports whether a member is there and is not null.
func present(member json.RawMessage) bool {
	return member != nil && string(member) != "null"
}
