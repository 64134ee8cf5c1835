package toolset

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// Inputs checks a request's inputs, of which a nil one is null. The error is an INVALID_REQUEST.
func Inputs(request *codemode.Request, nesting int) (map[string]json.RawMessage, error) {
	if len(request.Inputs) == 0 {
		return nil, nil
	}
	inputs := make(map[string]json.RawMessage, len(request.Inputs))
	for _, name := range slices.Sorted(maps.Keys(request.Inputs)) {
		shown := names.Shorten(name)
		switch {
		case names.Reserved(name):
			return nil, fault.Invalid("Input name %q is reserved", shown)
		case !names.IsIdentifier(name):
			return nil, fault.Invalid("Input name %q is not a valid JavaScript identifier", shown)
		case slices.ContainsFunc(request.Providers, func(p codemode.Provider) bool { return p.Name == name }):
			return nil, fault.Invalid("Input name %q is also that of a provider", shown)
		}
		value, err := checkValue(request.Inputs[name], nesting)
		if err != nil {
			return nil, fault.Invalid("Input %q cannot be passed on: %v", shown, err)
		}
		inputs[name] = value
	}
	return inputs, nil
}

// Arguments checks those of an invocation, of which a nil one is null. The error is an INVALID_REQUEST.
func Arguments(args []json.RawMessage, nesting int) (all []json.RawMessage, err error) {
	all = make([]json.RawMessage, len(args))
	for i, arg := range args {
		all[i], err = checkValue(arg, nesting)
		if err != nil {
			return nil, fault.Invalid("an argument cannot be passed on: %v", err)
		}
	}
	return all, nil
}

func checkValue(value json.RawMessage, nesting int) (json.RawMessage, error) {
	if value == nil {
		return json.RawMessage("null"), nil
	}
	checked, err := jsonx.Check(value, nesting)
	return checked.Text, err
}
