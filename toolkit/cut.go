package toolkit

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// refuseCutText is the stage that keeps a model from writing back what it has only seen the start of. A mark that one of the
// run's own replies has is data, and may be passed on.
func (a *attempt) refuseCutText(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
	for _, arg := range call.Args {
		for _, mark := range excerpt.Marks(arg) {
			if _, isData := a.run.marks.Load(mark); !isData && !call.ReadOnly {
				const format = "%s was not called: its argument has %s, so it is text that was cut in an earlier output. Get the whole value in the program, and pass that"
				return nil, &codemode.ToolError{Message: fmt.Sprintf(format, names.Spell(call.Provider, call.Tool), mark)}
			}
		}
	}
	reply, err := next(ctx, call)
	for _, mark := range excerpt.Marks(reply) {
		a.run.marks.Store(mark, true)
	}
	return reply, err
}
