package bench

import (
	"context"
	"errors"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode/pool"
)

// A Header says what a measurement was taken on.
type Header struct {
	Machine       string      `json:"machine"`
	Cores         int         `json:"cores"`
	Toolchain     string      `json:"toolchain"`
	Engine        pool.Engine `json:"engine"`
	EngineVersion string      `json:"engineVersion"`
	Confined      bool        `json:"confined"`
}

// Times sum up the durations of some runs.
type Times struct {
	Runs   int     `json:"runs"`
	MeanMs float64 `json:"meanMs"`
	P50Ms  float64 `json:"p50Ms"`
	P99Ms  float64 `json:"p99Ms"`

	// TimesGo is the median as a multiple of the Go computation's.
	TimesGo float64 `json:"timesGo,omitempty"`
}

// Throughput is what a pool does with several callers at once.
type Throughput struct {
	Runs       int     `json:"runs"`
	InFlight   int     `json:"inFlight"`
	MaxWorkers int     `json:"maxWorkers"`
	Workers    int     `json:"workers"`
	PerSecond  float64 `json:"perSecond"`

	// TimesOneWorker is the median, over the rounds, of its rate over that of the steady state's one worker.
	TimesOneWorker float64 `json:"timesOneWorker"`
}

// A Report is the whole measurement.
type Report struct {
	Header
	Warmup     int        `json:"warmupRuns"`
	Go         Times      `json:"go"`
	Cold       Times      `json:"cold"`
	Steady     Times      `json:"steady"`
	Throughput Throughput `json:"throughput"`
}

// Describe returns the header for a pool.
func Describe(ctx context.Context, executor *pool.Pool) (Header, error) {
	description, err := executor.Describe(ctx)
	header := Header{
		Machine: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.GOMAXPROCS(0), Toolchain: runtime.Version(),
		Engine: description.Engine, EngineVersion: description.EngineVersion,
		Confined: !slices.ContainsFunc(description.Layers, func(layer pool.Layer) bool { return !layer.InForce }),
	}
	info, _ := os.ReadFile("/proc/cpuinfo") // the name is a nicety
	if _, rest, found := strings.Cut(string(info), "model name"); found {
		name, _, _ := strings.Cut(rest, "\n")
		header.Machine += ", " + strings.Trim(name, "\t :")
	}
	return header, err
}

// Repeat times a step that many times in a row.
func Repeat(runs int, step func() error) (Times, error) {
	durations, err := sample(runs, func() (time.Duration, error) { return timed(step) })
	if err != nil {
		return Times{}, err
	}
	return sumUp(durations), nil
}

func timed(step func() error) (time.Duration, error) {
	start := time.Now()
	err := step()
	return time.Since(start), err
}

// sample returns milliseconds.
func sample(runs int, step func() (time.Duration, error)) (durations []float64, err error) {
	for range runs {
		duration, err := step()
		if err != nil {
			return nil, err
		}
		durations = append(durations, milliseconds(duration))
	}
	return durations, nil
}

func milliseconds(duration time.Duration) float64 { return duration.Seconds() * 1000 }

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func sumUp(durations []float64) Times {
	runs := len(durations)
	return Times{Runs: runs, MeanMs: sum(durations) / float64(runs), P50Ms: quantile(durations, 0.5), P99Ms: quantile(durations, 0.99)}
}

// quantile is by nearest rank.
func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(math.Ceil(q*float64(len(values))))-1]
}

// oneWorker returns a warm pool of one worker, on which the gate is green.
func (w *Workload) oneWorker(ctx context.Context, config pool.Config, warmup int) (*pool.Pool, error) {
	config.MaxWorkers = 1
	executor, err := pool.New(config)
	if err != nil {
		return nil, err
	}
	for err = w.Gate(ctx, executor); err == nil && warmup > 0; warmup-- {
		err = w.run(ctx, executor)
	}
	if err != nil {
		return nil, errors.Join(err, executor.Close())
	}
	return executor, nil
}

// cold times a new pool of one worker to its first result.
func (w *Workload) cold(ctx context.Context, config pool.Config) (time.Duration, error) {
	config.MaxWorkers = 1
	start := time.Now()
	executor, err := pool.New(config)
	if err != nil {
		return 0, err
	}
	defer executor.Close()
	err = w.run(ctx, executor)
	return time.Since(start), err
}

// Measure takes the whole measurement, with that many runs for the steady state. progress is told of each stage.
func (w *Workload) Measure(ctx context.Context, config pool.Config, runs int, progress func(stage string)) (*Report, error) {
	report := &Report{Warmup: max(runs/10, 5)}
	progress("fairness gate and warm-up")
	executor, err := w.oneWorker(ctx, config, report.Warmup)
	if err != nil {
		return nil, err
	}
	defer executor.Close()
	report.Header, err = Describe(ctx, executor)
	if err != nil {
		return nil, err
	}
	progress("steady state and throughput")
	report.Steady, report.Throughput, err = w.takeTurns(ctx, executor, config, runs)
	if err != nil {
		return nil, err
	}
	progress("the Go computation")
	report.Go, _ = Repeat(max(runs, 200), func() error { reference(w.Input); return nil })
	progress("cold start")
	cold, err := sample(max(runs/25, 3), func() (time.Duration, error) { return w.cold(ctx, config) })
	if err != nil {
		return nil, err
	}
	report.Cold = sumUp(cold)
	report.Cold.TimesGo, report.Steady.TimesGo = report.Cold.P50Ms/report.Go.P50Ms, report.Steady.P50Ms/report.Go.P50Ms
	return report, nil
}

// underLoad times that many runs, by several callers at once.
func (w *Workload) underLoad(ctx context.Context, executor *pool.Pool, inFlight, runs int) (time.Duration, error) {
	return timed(func() error {
		var made atomic.Int64
		var callers sync.WaitGroup
		errs := make([]error, inFlight)
		for i := range errs {
			callers.Go(func() {
				for errs[i] == nil && made.Add(1) <= int64(runs) {
					errs[i] = w.run(ctx, executor)
				}
			})
		}
		callers.Wait()
		return errors.Join(errs...)
	})
}

// takeTurns measures one worker's steady state and the default pool's throughput in alternate rounds, so that a change
// in the machine's speed falls on both sides of their ratio.
func (w *Workload) takeTurns(ctx context.Context, single *pool.Pool, config pool.Config, runs int) (Times, Throughput, error) {
	const round = 50
	whole, err := pool.New(config)
	if err != nil {
		return Times{}, Throughput{}, err
	}
	defer whole.Close()
	load := Throughput{Runs: 2 * runs, InFlight: 2 * runtime.GOMAXPROCS(0)}
	if _, err := w.underLoad(ctx, whole, load.InFlight, load.Runs); err != nil { // the warm-up
		return Times{}, Throughput{}, err
	}
	var steady, ratios []float64
	var loaded time.Duration
	for len(steady) < runs {
		count := min(round, runs-len(steady))
		alone, err := sample(count, func() (time.Duration, error) { return timed(func() error { return w.run(ctx, single) }) })
		if err != nil {
			return Times{}, Throughput{}, err
		}
		together, err := w.underLoad(ctx, whole, load.InFlight, 2*count)
		if err != nil {
			return Times{}, Throughput{}, err
		}
		steady, loaded = append(steady, alone...), loaded+together
		ratios = append(ratios, 2*sum(alone)/milliseconds(together))
	}
	stats := whole.Stats()
	load.MaxWorkers, load.Workers = stats.MaxWorkers, len(stats.Workers)
	load.PerSecond, load.TimesOneWorker = float64(load.Runs)/loaded.Seconds(), quantile(ratios, 0.5)
	return sumUp(steady), load, nil
}
