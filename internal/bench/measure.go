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

	// TimesOneWorker is PerSecond over what the steady state's one worker did.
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
	return sample(runs, func() (time.Duration, error) { return timed(step) })
}

func timed(step func() error) (time.Duration, error) {
	start := time.Now()
	err := step()
	return time.Since(start), err
}

func sample(runs int, step func() (time.Duration, error)) (Times, error) {
	var durations []float64
	var sum float64
	for range runs {
		duration, err := step()
		if err != nil {
			return Times{}, err
		}
		durations, sum = append(durations, duration.Seconds()*1000), sum+duration.Seconds()*1000
	}
	return Times{Runs: runs, MeanMs: sum / float64(runs), P50Ms: quantile(durations, 0.5), P99Ms: quantile(durations, 0.99)}, nil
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
	if report.Header, err = Describe(ctx, executor); err != nil {
		return nil, err
	}
	progress("steady state")
	if report.Steady, err = Repeat(runs, func() error { return w.run(ctx, executor) }); err != nil {
		return nil, err
	}
	progress("the Go computation")
	report.Go, _ = Repeat(max(runs, 200), func() error { reference(w.Input); return nil })
	progress("cold start")
	if report.Cold, err = sample(max(runs/25, 3), func() (time.Duration, error) { return w.cold(ctx, config) }); err != nil {
		return nil, err
	}
	progress("throughput")
	if report.Throughput, err = w.throughput(ctx, config, 2*runs); err != nil {
		return nil, err
	}
	report.Cold.TimesGo, report.Steady.TimesGo = report.Cold.P50Ms/report.Go.P50Ms, report.Steady.P50Ms/report.Go.P50Ms
	report.Throughput.TimesOneWorker = report.Throughput.PerSecond * report.Steady.MeanMs / 1000
	return report, nil
}

func (w *Workload) throughput(ctx context.Context, config pool.Config, runs int) (Throughput, error) {
	executor, err := pool.New(config)
	if err != nil {
		return Throughput{}, err
	}
	defer executor.Close()
	inFlight := 2 * runtime.GOMAXPROCS(0)
	load := func() error {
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
	}
	if err := load(); err != nil { // the warm-up
		return Throughput{}, err
	}
	elapsed, err := timed(load)
	stats := executor.Stats()
	return Throughput{Runs: runs, InFlight: inFlight, MaxWorkers: stats.MaxWorkers, Workers: len(stats.Workers), PerSecond: float64(runs) / elapsed.Seconds()}, err
}
