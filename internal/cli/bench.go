package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/bench"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/pool"
)

type benchFlags struct {
	poolFlags
	runs        int
	json, guard bool
}

func newBenchCommand() *cobra.Command {
	var f benchFlags
	command := &cobra.Command{
		Use:   "bench [FILE]",
		Short: "Measure cold start, steady state and throughput, or time one program",
		Long: `Without a file, check the built-in workload's answer against Go's, and then measure its cold start,
its steady state and the pool's throughput.

With a file, execute that program --runs times in a row on one warm pool, with tools.echo.

Exit status: 1 if the program fails, the fairness gate is red or the guard does not hold.`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	command.Flags().IntVar(&f.runs, "runs", 500, "the `number` of timed runs")
	command.Flags().BoolVar(&f.json, "json", false, "print one JSON object")
	command.Flags().BoolVar(&f.guard, "guard", false, "only check the workload's latency against its bounds")
	f.addTo(command)
	return command
}

func (f *benchFlags) run(command *cobra.Command, args []string) error {
	config, err := f.config()
	switch {
	case err != nil:
		return err
	case f.runs < 1:
		return errors.New("--runs must be at least 1")
	case len(args) > 0 && f.guard:
		return errors.New("--guard is for the built-in workload, so it takes no file")
	case len(args) > 0:
		err = f.timeFile(command, config, args[0])
	case f.guard:
		err = f.checkGuard(command, config)
	default:
		err = f.measure(command, config)
	}
	if void, ok := errors.AsType[*bench.Void](err); ok {
		fmt.Fprintln(command.ErrOrStderr(), "codemode:", void)
		return exitFailed
	}
	return err
}

// print prints a report as JSON, or else as text.
func (f *benchFlags) print(out io.Writer, report any, text string) error {
	if f.json {
		return encodeJSON(out, report)
	}
	return writeText(out, text)
}

func headerText(h bench.Header) string {
	confinement := "confined"
	if !h.Confined {
		confinement = "not fully confined"
	}
	return fmt.Sprintf("%s, %d cores, %s\n%s %s, %s\n", h.Machine, h.Cores, h.Toolchain, h.Engine, h.EngineVersion, confinement)
}

func timesText(name string, t bench.Times, shape string) string {
	multiple := ""
	if t.TimesGo > 0 {
		multiple = fmt.Sprintf("%.0f× Go", t.TimesGo)
	}
	return fmt.Sprintf("%-11s p50 %8.3f ms   p99 %8.3f ms   %-9s %d runs, %s\n", name, t.P50Ms, t.P99Ms, multiple, t.Runs, shape)
}

func (f *benchFlags) measure(command *cobra.Command, config pool.Config) error {
	progress := func(stage string) { fmt.Fprintf(command.ErrOrStderr(), "measuring: %s\n", stage) }
	report, err := bench.NewWorkload(echo).Measure(command.Context(), config, f.runs, progress)
	if err != nil {
		return err
	}
	t := report.Throughput
	return f.print(command.OutOrStdout(), report, headerText(report.Header)+"fairness gate: green\n\n"+
		timesText("Go", report.Go, "the same answer, in this process")+
		timesText("cold start", report.Cold, "each a new pool of one worker")+
		timesText("steady", report.Steady, fmt.Sprintf("one worker, after %d discarded", report.Warmup))+
		fmt.Sprintf("throughput  %.0f runs/s, %.2f× one worker's; %d runs, %d in flight, %d workers of at most %d\n",
			t.PerSecond, t.TimesOneWorker, t.Runs, t.InFlight, t.Workers, t.MaxWorkers))
}

func (f *benchFlags) checkGuard(command *cobra.Command, config pool.Config) error {
	checks, err := bench.NewWorkload(echo).Guard(command.Context(), config)
	if err != nil {
		return err
	}
	var text strings.Builder
	var status error
	for _, check := range checks {
		verdict := "holds"
		if !check.Holds {
			verdict, status = "IS OVER ITS BOUND", exitFailed
		}
		fmt.Fprintf(&text, "%s %s %s: %.0f times the Go computation, of at most %.0f\n", config.Engine, check.Name, verdict, check.TimesGo, check.Bound)
	}
	return errors.Join(f.print(command.OutOrStdout(), map[string]any{"engine": config.Engine, "checks": checks}, text.String()), status)
}

// timeFile executes the program exactly as often as asked. The pool is warm in that a worker of each engine is ready beforehand.
func (f *benchFlags) timeFile(command *cobra.Command, config pool.Config, path string) error {
	code, err := readSource(path, config.Limits.Payload)
	if err != nil {
		return err
	}
	executor, err := pool.New(config)
	if err != nil {
		return err
	}
	defer executor.Close()
	var report struct {
		bench.Header
		bench.Times
		Result json.RawMessage `json:"result,omitempty"`
	}
	report.Header, err = bench.Describe(command.Context(), executor)
	if err != nil {
		return err
	}
	if config.Engine == pool.Auto {
		_, _ = executor.Execute(command.Context(), codemode.Request{Code: "new Intl.Segmenter()"}) // it needs the V8 worker, if there is one
	}
	request := codemode.Request{Code: code, Providers: []codemode.Provider{echo}}
	report.Times, err = bench.Repeat(f.runs, func() error {
		result, err := executor.Execute(command.Context(), request)
		report.Result = result.Value
		if result.Error != nil {
			printFailure(command.ErrOrStderr(), result.Error, path, code)
			return exitFailed
		}
		return err
	})
	if err != nil {
		return err
	}
	shown := display.Preview(report.Result, 200)
	return f.print(command.OutOrStdout(), report, headerText(report.Header)+"\n"+
		timesText(path, report.Times, fmt.Sprintf("%.3f ms on average", report.MeanMs))+"last result: "+display.Harmless(shown)+"\n")
}
