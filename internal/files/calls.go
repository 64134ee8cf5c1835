package files

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the prelude
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
)

// Provider is the one that the prelude calls. It is no identifier, so no request can have it.
const Provider = "codemode.files"

// The tools of [Provider].
const (
	ToolSave = "save"
	ToolLoad = "load"
)

// Prelude defines codemode.save and codemode.load.
//
//go:embed prelude.js
var Prelude string

// IsWanted reports whether a request's program gets the prelude. Most do not, and so pay nothing for it.
func IsWanted(request *codemode.Request) bool {
	const global = "codemode"
	if request.Files.IsZero() || request.Inputs[global] != nil {
		return false
	}
	at := slices.IndexFunc(request.Providers, func(p codemode.Provider) bool { return p.Name == global })
	isBuiltin := at >= 0 && strings.HasPrefix(request.Providers[at].Prelude, global+".raw")
	if at >= 0 && !isBuiltin {
		return false
	}
	mentions := func(code string) bool {
		return strings.Contains(code, global) && (strings.Contains(code, ToolSave) || strings.Contains(code, ToolLoad))
	}
	isWanted := mentions(request.Code) || isBuiltin && request.Session != "" // an earlier run's function may use them
	for _, module := range request.Modules {
		isWanted = isWanted || mentions(module)
	}
	return isWanted
}

// A part is the first argument of either tool. Start is where the save that it is part of began.
type part struct {
	Name          string
	Start, Offset int64
}

func partOf(args []json.RawMessage) (at part, err error) {
	if len(args) == 0 || json.Unmarshal(jsonx.Plain(args[:1])[0], &at) != nil {
		return at, errors.New("The name of a file must be a string")
	}
	return at, nil
}

// Recorded returns a call's arguments as a journal has them, which is with a digest in place of the data. A replay makes that again.
func Recorded(args []json.RawMessage) []byte {
	if len(args) < 2 {
		return jsonx.Join(args)
	}
	return fmt.Appendf(nil, `[%s,"sha256:%.8x"]`, args[0], sha256.Sum256(args[1]))
}

// Replaces reports whether a call empties a file. A journal that does not have the call could then no longer go on with that file.
func (f *Folder) Replaces(call *codemode.Call) bool {
	at, err := partOf(call.Args)
	if err != nil || call.Tool != ToolSave || at.Offset > 0 || f.Path == "" || f.IsRehearsal || CheckName(at.Name) != nil {
		return false
	}
	_, err = os.Lstat(filepath.Join(f.Path, at.Name))
	return err == nil
}

// Call serves a call of [Provider].
func (f *Folder) Call(_ context.Context, call codemode.Call) (json.RawMessage, error) {
	reply, err := f.serve(&call)
	if err != nil {
		return nil, &codemode.ToolError{Message: err.Error()}
	}
	return reply, nil
}

func (f *Folder) serve(call *codemode.Call) (json.RawMessage, error) {
	at, err := partOf(call.Args)
	switch {
	case err != nil:
		return nil, err
	case call.Tool == ToolLoad:
		return f.load(at)
	case call.Tool != ToolSave || len(call.Args) != 2:
		return nil, errors.New("Use codemode.save or codemode.load")
	}
	var data codemode.Bytes
	if call.Args[1][0] == '"' {
		data = []byte(jsonx.Unquote(call.Args[1]))
	} else if err := json.Unmarshal(call.Args[1], &data); err != nil {
		return nil, err
	}
	return jsonx.Marshal(at.Offset + int64(len(data))), f.write(at, data)
}
