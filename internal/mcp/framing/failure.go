package framing

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Failure returns the error response that belongs to the message's id, or nil if it has none. isRequest says whether
// that goes back to the sender, or takes the message's place. It may be called once.
func (m *Message) Failure(code int64, reason string) (response []byte, isRequest bool) {
	if bytes.HasPrefix(m.Text, []byte("{")) { // a line of log may quote a message
		m.envelope.Skim(m.Text)
	}
	if m.envelope.ID == nil {
		return nil, m.envelope.HasMethod
	}
	quoted, _ := json.Marshal(reason) // a string cannot fail
	response = fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, m.envelope.ID, code, quoted)
	return response, m.envelope.HasMethod
}
