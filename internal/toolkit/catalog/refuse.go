package catalog

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/names"
)

// RefuseApprovals returns a stage for a run that nobody could approve anything of. It turns each pause into a denial,
// which the program can catch, and which gives the reason.
func RefuseApprovals(reason string) codemode.Stage {
	return func(ctx context.Context, call codemode.Call, next codemode.Handler) (json.RawMessage, error) {
		reply, err := next(ctx, call)
		if rule := dispatch.RuleOf(err); rule != "" {
			return nil, dispatch.Denied(names.Spell(call.Provider, call.Tool) + " was not called, by the rule: " + rule + ". But " + reason)
		}
		if errors.Is(err, codemode.ErrPause) {
			return nil, dispatch.Denied(names.Spell(call.Provider, call.Tool) + " needs a person's confirmation, and was not called: " + reason)
		}
		return reply, err
	}
}
