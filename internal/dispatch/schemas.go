package dispatch

import (
	"encoding/json"
	"sync"

	"github.com/codemode/codemode/internal/schema/argcheck"
)

// mostSchemaBytes bounds the text of the schemas that are kept compiled. A daemon's callers choose them.
const mostSchemaBytes = 1 << 20

// schemas keeps what was compiled for earlier calls, by its text, since a Tool is a value with no place for it.
var schemas struct {
	mu     sync.Mutex
	byText map[string]*argcheck.Schema
	bytes  int
}

func compiled(text json.RawMessage) *argcheck.Schema {
	if len(text) > mostSchemaBytes {
		return argcheck.Compile(text)
	}
	schemas.mu.Lock()
	defer schemas.mu.Unlock()
	if schema := schemas.byText[string(text)]; schema != nil {
		return schema
	}
	if schemas.byText == nil || schemas.bytes+len(text) > mostSchemaBytes {
		schemas.byText, schemas.bytes = map[string]*argcheck.Schema{}, 0
	}
	kept := string(text) // a copy, since the caller may reuse its slice
	schema := argcheck.Compile(json.RawMessage(kept))
	schemas.byText[kept] = schema
	schemas.bytes += len(kept)
	return schema
}
