package worker

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/codemode/codemode/internal/sandbox/advice"
	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// declaredProviders reads the run's providers from what the guest was told.
func (r *run) declaredProviders() advice.Providers {
	var declared [][]json.RawMessage
	_ = json.Unmarshal([]byte(r.Providers), &declared) // without them, there is only less advice
	providers := make(advice.Providers, len(declared))
	for i, parts := range declared {
		if len(parts) >= 2 {
			_ = json.Unmarshal(parts[0], &providers[i].Name)
			_ = json.Unmarshal(parts[1], &providers[i].Tools)
		}
	}
	return providers
}

// advise adds to the message of what a program threw, given its frames.
func (r *run) advise(failure *workerproto.Failure, frames []frame) {
	if failure.Kind != "throw" || len(failure.Message) > longestName {
		return
	}
	offset := -1
	if len(frames) > 0 && frames[0].file == programName {
		offset = engine.OffsetAt(r.Code, frames[0].line, frames[0].column, utf16.RuneLen)
	}
	failure.Message = advice.Explain(advice.Failure{
		Name:      failure.Name,
		Message:   failure.Message,
		Code:      r.Code,
		Offset:    offset,
		Providers: sync.OnceValue(r.declaredProviders),
	})
}

// importAdvice takes a specifier that names no module, and returns what to do if it names a provider, or
// a part of a package.
func (r *run) importAdvice(args []engine.Value) (engine.Value, error) {
	hint := advice.ForImport(string(args[0].Data), r.declaredProviders())
	for _, offered := range r.packages {
		if strings.HasPrefix(string(args[0].Data), offered.Name+"/") {
			hint = fmt.Sprintf("Import from %q itself: its other paths are not offered. ", offered.Name)
		}
	}
	if hint == "" {
		return nothing, nil
	}
	return engine.StringOf(hint), nil
}
