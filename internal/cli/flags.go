package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
	"github.com/codemode/codemode/pool"
)

// poolFlags are the flags of every command that runs code.
type poolFlags struct {
	engine      string
	limits      codemode.Limits
	confinement string
	workerEnv   []string
	packages    []string
}

func (f *poolFlags) addTo(command *cobra.Command) {
	f.limits = codemode.DefaultLimits()
	flags, l := command.Flags(), &f.limits
	flags.SortFlags = false
	flags.StringVar(&f.engine, "engine", "", "the engine's `name`: auto, quickjs or v8 (default: $CODEMODE_ENGINE, else auto)")
	for _, limit := range limits.All {
		switch field := limit.Field(l).(type) {
		case *time.Duration:
			flags.Var(duration(field), limit.Flag, limit.Help)
		case *int64:
			flags.Var(bytesFlag(field), limit.Flag, limit.Help)
		case *int:
			flags.Var(count(field), limit.Flag, limit.Help)
		}
	}
	flags.StringVar(&f.confinement, "confinement", "", "the `mode` of the kernel's layers: available, required, required:LAYER,… or off (default: $CODEMODE_CONFINEMENT, else available)")
	flags.StringArrayVar(&f.workerEnv, "worker-env", nil, "add `NAME=VALUE` to the workers' fixed environment (repeatable)")
	flags.StringArrayVar(&f.packages, "package", nil, "let programs import the npm package `NAME`, from the working directory's node_modules (repeatable)")
	engines := []string{string(pool.Auto), string(pool.QuickJS), string(pool.V8)}
	_ = command.RegisterFlagCompletionFunc("engine", cobra.FixedCompletions(engines, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// config returns the pool that the flags ask for. Its error is wrong usage.
func (f *poolFlags) config() (pool.Config, error) {
	engine := pool.Engine(strings.ToLower(cmp.Or(f.engine, os.Getenv("CODEMODE_ENGINE"), string(pool.Auto))))
	if engine != pool.Auto && engine != pool.QuickJS && engine != pool.V8 {
		return pool.Config{}, fmt.Errorf("there is no engine %q: use auto, quickjs or v8", engine)
	}
	confinement := pool.Confinement(cmp.Or(f.confinement, os.Getenv("CODEMODE_CONFINEMENT"), string(pool.ConfineAvailable)))
	if _, err := workerproto.RequiredLayers(string(confinement)); err != nil {
		return pool.Config{}, err
	}
	limits, err := limits.Settle(f.limits, codemode.DefaultLimits())
	return pool.Config{Engine: engine, Limits: limits, Confinement: confinement, WorkerEnv: f.workerEnv, Packages: f.packages}, asUsage(err)
}

// asUsage turns the refusal of a setting that came from a flag into wrong usage. Other errors stay as they are.
func asUsage(err error) error {
	if fault, ok := errors.AsType[*codemode.Fault](err); ok && fault.Code == codemode.FaultInvalidRequest {
		return errors.New(fault.Message)
	}
	return err
}

// A limitFlag is a limit, which may not be negative.
type limitFlag[N ~int | ~int64] struct {
	value  *N
	kind   string
	parse  func(string) (N, error)
	format func(N) string

	// positive refuses zero, which the settings behind the flags would take for their default.
	positive bool
}

// orZero is for a flag whose zero means none.
func (f limitFlag[N]) orZero() limitFlag[N] {
	f.positive = false
	return f
}

func (f limitFlag[N]) Type() string { return f.kind }

func (f limitFlag[N]) String() string {
	if *f.value == 0 {
		return "0"
	}
	return f.format(*f.value)
}

func (f limitFlag[N]) Set(text string) (err error) {
	*f.value, err = f.parse(text)
	switch {
	case err != nil:
		return err
	case f.positive && *f.value <= 0:
		return errors.New("it must be more than zero")
	case *f.value < 0:
		return errors.New("it may not be negative")
	}
	return nil
}

func duration(value *time.Duration) limitFlag[time.Duration] {
	parse := func(text string) (time.Duration, error) {
		parsed, err := time.ParseDuration(text)
		if err != nil {
			return 0, errors.New("it must be a time with a unit, such as 500ms, 2s or 1m")
		}
		return parsed, nil
	}
	return limitFlag[time.Duration]{value, "duration", parse, time.Duration.String, *value != 0}
}

func bytesFlag(value *int64) limitFlag[int64] {
	format := func(n int64) string { return strings.ReplaceAll(size.Format(n), " ", "") }
	return limitFlag[int64]{value, "size", size.Parse, format, *value != 0}
}

func count(value *int) limitFlag[int] {
	parse := func(text string) (int, error) {
		parsed, err := strconv.Atoi(text)
		if err != nil {
			return 0, errors.New("it must be a whole number")
		}
		return parsed, nil
	}
	return limitFlag[int]{value, "number", parse, strconv.Itoa, *value != 0}
}
