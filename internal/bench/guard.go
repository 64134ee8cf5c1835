package bench

import (
	"context"
	"time"

	"github.com/codemode/codemode/pool"
)

// bounds are the most that a cold start and a steady run may take, as multiples of the Go computation. Each is a few
// times what docs/performance.md reports, which leaves room for a busy machine and for other processors.
var bounds = map[pool.Engine]struct{ cold, steady float64 }{
	pool.QuickJS: {cold: 1700, steady: 300},
	pool.Auto:    {cold: 1700, steady: 300},
	pool.V8:      {cold: 2000, steady: 300},
}

const (
	pairs      = 15
	steadyRuns = 10 // in one half of a pair
)

// A Check is one bound of the latency guard.
type Check struct {
	Name    string  `json:"name"`
	TimesGo float64 `json:"timesGo"`
	Bound   float64 `json:"bound"`
	Holds   bool    `json:"holds"`
}

// Guard checks the cold start and the steady state against their bounds.
func (w *Workload) Guard(ctx context.Context, config pool.Config) ([]Check, error) {
	executor, err := w.oneWorker(ctx, config, steadyRuns)
	if err != nil {
		return nil, err
	}
	defer executor.Close()
	cold, err := w.pairedRatio(func() (time.Duration, error) { return w.cold(ctx, config) })
	if err != nil {
		return nil, err
	}
	steady, err := w.pairedRatio(func() (time.Duration, error) {
		times, err := Repeat(steadyRuns, func() error { return w.run(ctx, executor) })
		return time.Duration(times.MeanMs * steadyRuns * float64(time.Millisecond)), err
	})
	steady /= steadyRuns
	bound := bounds[config.Engine]
	return []Check{{"cold", cold, bound.cold, cold <= bound.cold}, {"steady", steady, bound.steady, steady <= bound.steady}}, err
}

// pairedRatio returns the median of a step's time over the Go computation's. Right after each step, that is repeated
// for as long as the step took, so that whatever else the machine does weighs on both alike.
func (w *Workload) pairedRatio(step func() (time.Duration, error)) (float64, error) {
	ratios := make([]float64, pairs)
	for i := range ratios {
		took, err := step()
		if err != nil {
			return 0, err
		}
		start, batch := time.Now(), 0.0
		for ; batch == 0 || time.Since(start) < took; batch++ {
			reference(w.Input)
		}
		ratios[i] = took.Seconds() / (time.Since(start).Seconds() / batch)
	}
	return quantile(ratios, 0.5), nil
}
