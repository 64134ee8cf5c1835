package mcpclient

import (
	"encoding/json"
	"errors"
)

// ErrUnknownOutcome matches the error of a call that may have reached its server, and got no reply. Only the gateway's
// own dispatch uses it, and it goes with that.
var ErrUnknownOutcome = errors.New("the call's outcome is unknown")

// Unwrap is Value for the gateway's own dispatch, and goes with that.
func Unwrap(result json.RawMessage) (json.RawMessage, error) {
	value, _, err := Value(result, false)
	return value, err
}
