package dispatch

import (
	"encoding/json"

	"github.com/codemode/codemode/internal/jsonx"
)

// Arguments checks those of an invocation, of which a nil one is null. The error is an INVALID_REQUEST.
func Arguments(args []json.RawMessage, nesting int) ([]json.RawMessage, error) {
	all := make([]json.RawMessage, len(args))
	for i, arg := range args {
		if arg == nil {
			arg = json.RawMessage("null")
		}
		checked, err := jsonx.Check(arg, nesting)
		if err != nil {
			return nil, Invalid("an argument cannot be passed on: %v", err)
		}
		all[i] = checked.Text
	}
	return all, nil
}
