package toolkit

import (
	"context"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/runstore"
)

// recordDelivered tells the store how many bytes the model got, where the inspector could not tell from the run's ending:
// that was cut, or is a failure, which comes with a list of the calls. Other runs cost no further write.
func (a *attempt) recordDelivered(ctx context.Context, result *codemode.Result, output *Output) {
	keeping, hasStore := a.executor.(interface{ Store() runstore.Store })
	if !hasStore || output.RunID == "" {
		return
	}
	whole, delivered := len(result.Value), len(output.Text)
	if result.Error != nil {
		whole += len(result.Error.Message)
	}
	for _, log := range result.Logs {
		whole += len(log.Text)
	}
	for _, image := range output.Images {
		delivered += len(image.Data)
	}
	if delivered < whole || output.IsError && output.Pending == nil {
		_ = runstore.SetDelivered(ctx, keeping.Store(), codemode.Identity(ctx), output.RunID, delivered) // a figure must not fail the run
	}
}
