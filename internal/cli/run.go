package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/inspector"
	"github.com/codemode/codemode/internal/textfile"
	"github.com/codemode/codemode/pool"
)

type runFlags struct {
	poolFlags
	grants
	store   storeFlags
	files   fileFlags
	code    string
	modules []string
	session string
	retryOf string
	json    bool
	trace   bool
	echo    bool
	plan    bool

	traced *inspector.Run // what --trace has recorded of a run that has no store
}

func newRunCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run [FILE | - | -e CODE]",
		Short: "Run one program",
		Long: `Run one program, from a file, from standard input or from -e.

Its logs go to standard error as they are written, and its value to standard output as JSON.
The value is what it returns, its last expression or its default export.

Exit status: 0 the program succeeded, 1 it failed or is paused, 2 wrong usage, 3 a fault of the executor.`,
		Example: `  codemode run -e '[1, 2, 3].map((n) => n * 2)'
  codemode run --echo -e 'await tools.echo({ hello: "world" })'
  codemode run --json --timeout 2s --memory 64MiB task.ts
  codemode run --module lib=./lib.js task.js
  codemode run --store runs.db --session notes -e 'const answer = 42'`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringVarP(&f.code, "eval", "e", "", "run this `code`")
	flags.StringArrayVar(&f.modules, "module", nil, "let the program import a file: `NAME=FILE` (repeatable)")
	flags.StringVar(&f.session, "session", "", "keep top-level variables for the next run of this `name` (needs --store)")
	flags.StringVar(&f.retryOf, "retry-of", "", "mend this `run`: its completed writes are not made again (needs --store)")
	f.addSharedTo(command)
	return command
}

// addSharedTo adds the flags that resume has too.
func (f *runFlags) addSharedTo(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.json, "json", false, "print one JSON object with the result, the logs and the error")
	flags.BoolVar(&f.trace, "trace", false, "at the end, print the program with each call under its line, and the logs, on standard error")
	flags.BoolVar(&f.echo, "echo", false, "declare tools.echo, which returns its first argument")
	flags.BoolVar(&f.plan, "plan", true, "at a pause, rehearse the rest of the run, so that all of it can be approved at once")
	f.store.addTo(command)
	f.files.addTo(command)
	f.grants.addTo(command)
	f.poolFlags.addTo(command)
}

// echo is the provider behind --echo.
var echo = codemode.Provider{Name: "tools", Tools: []codemode.Tool{{
	Name:        "echo",
	Description: "Returns its first argument.",
	Call: func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
		if len(args) == 0 {
			return nil, nil
		}
		return args[0], nil
	},
}}}

func (f *runFlags) run(command *cobra.Command, args []string) error {
	config, err := f.config()
	if err != nil {
		return err
	}
	if f.store.path == "" && (f.session != "" || f.retryOf != "") {
		return errors.New("--session and --retry-of need --store, since nothing else outlives this command")
	}
	req := codemode.Request{Session: f.session, RetryOf: f.retryOf}
	name, err := f.read(command, args, config.Limits.Payload, &req)
	if err != nil {
		return err
	}
	return f.perform(command, config, req, name)
}

// perform grants a request what the flags say, runs it, and prints how it ended. name is what to call the program.
func (f *runFlags) perform(command *cobra.Command, config pool.Config, req codemode.Request, name string) error {
	late, cancel := context.WithTimeout(command.Context(), config.Limits.Timeout)
	defer cancel()
	var progress *progressLine
	showsProgress := canShowProgress(command.ErrOrStderr())
	command.SetErr(&deadlineWriter{out: command.ErrOrStderr(), late: late})
	if showsProgress {
		progress = &progressLine{out: command.ErrOrStderr()}
		command.SetErr(progress)
	}
	granted, err := f.files.settle(files.DefaultDir())
	if err != nil {
		return err
	}
	req.Files = granted
	release, err := f.grant(command, &req, &config.Limits, f.store.path != "")
	if err != nil {
		return err
	}
	defer release()
	req.Plan = f.plan
	if f.echo {
		ordered := echo
		ordered.OrderWrites = true // so that a program gives the same output each time
		req.Providers = append(req.Providers, ordered)
	}
	if !f.json {
		req.OnLog = func(log codemode.Log) { printLog(command.ErrOrStderr(), log) }
	}
	execute, closeAll := f.open(command.Context(), config)
	defer closeAll() // after the ending is printed, since it waits for the worker to exit
	result, err := f.runWatched(command.Context(), execute, req, command.ErrOrStderr(), progress)
	if f.json {
		return printJSON(command.OutOrStdout(), result, err)
	}
	printFiles(command.ErrOrStderr(), result.Files)
	switch {
	case err != nil:
		printKept(command.ErrOrStderr(), result, &f.store, grantingFlags(command))
		return err
	case result.Error == nil:
		if len(result.Lost) > 0 {
			printLog(command.ErrOrStderr(), codemode.Log{Level: "warn", Text: strings.Join(result.Lost, ", ") + ", which JSON shows as null"})
		}
		return printValue(command.OutOrStdout(), result.Value)
	case result.Error.Kind == codemode.KindPaused:
		printPause(command.ErrOrStderr(), result, &f.store, grantingFlags(command))
	default:
		printFailure(command.ErrOrStderr(), result.Error, name, req.Code)
		printKept(command.ErrOrStderr(), result, &f.store, grantingFlags(command))
	}
	return exitFailed
}

// An executeFunc runs a request. If that has a RunID, it resumes that run.
type executeFunc func(context.Context, codemode.Request) (codemode.Result, error)

// open makes a pool for one run, with its store. If that fails, execute returns the error, to be printed as any fault is.
func (f *runFlags) open(ctx context.Context, config pool.Config) (execute executeFunc, closeAll func()) {
	failing := func(err error) (executeFunc, func()) {
		return func(context.Context, codemode.Request) (codemode.Result, error) { return codemode.Result{}, err }, func() {}
	}
	config.MaxWorkers = 1
	workers, err := pool.New(config)
	if err != nil {
		return failing(err)
	}
	if f.store.path == "" {
		execute = workers.Execute
		if f.trace {
			execute = func(ctx context.Context, req codemode.Request) (result codemode.Result, err error) {
				f.traced, result, err = inspector.Trace(ctx, workers.Runner(), req)
				return result, err
			}
		}
		return execute, func() { _ = workers.Close() }
	}
	executor, closeAll, err := f.store.open(ctx, workers)
	if err != nil {
		return failing(err)
	}
	return func(ctx context.Context, req codemode.Request) (codemode.Result, error) {
		if req.RunID != "" {
			return executor.Resume(ctx, req)
		}
		return executor.Execute(ctx, req)
	}, closeAll
}

// read fills in the program and its modules, and returns what to call the program.
func (f *runFlags) read(command *cobra.Command, args []string, limit int64, req *codemode.Request) (name string, err error) {
	req.Modules = map[string]string{}
	for _, pair := range f.modules {
		name, path, _ := strings.Cut(pair, "=")
		if _, doubled := req.Modules[name]; doubled {
			return "", fmt.Errorf("--module names %q twice", name)
		}
		if name == "" || path == "" {
			return "", fmt.Errorf("--module takes NAME=FILE, not %q", pair)
		}
		req.Modules[name], err = readSource(path, limit)
		if err != nil {
			return "", err
		}
	}
	switch inline := command.Flags().Changed("eval"); {
	case inline && len(args) > 0:
		return "", errors.New("give the program either with -e or as a file, not both")
	case inline:
		name, req.Code = "-e", f.code
	case len(args) > 0 && args[0] != "-":
		name = args[0]
		req.Code, err = readSource(name, limit)
	case len(args) == 0 && isTerminal(command.InOrStdin()):
		return "", errors.New("there is no program: give a file, - for standard input, or -e CODE")
	default:
		name = "stdin"
		text, readErr := readInput(command, limit)
		req.Code, err = orTooLong(text, readErr, limit)
	}
	return name, err
}

func readSource(path string, limit int64) (string, error) {
	text, err := textfile.ReadFile(path, limit)
	return orTooLong(text, err, limit)
}

// orTooLong stands in for a source that was not read to its end, with one that the executor finds as wrong.
func orTooLong(text string, err error, limit int64) (string, error) {
	if errors.Is(err, textfile.ErrTooLong) {
		return strings.Repeat(" ", int(limit)+1), nil
	}
	return text, err
}

// readInput reads standard input, but gives up at a signal.
func readInput(command *cobra.Command, limit int64) (string, error) {
	var text string
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		text, err = textfile.Read(command.InOrStdin(), limit)
		if err != nil {
			err = fmt.Errorf("standard input: %w", err)
		}
	}()
	select {
	case <-done:
		return text, err
	case <-command.Context().Done():
		return "", command.Context().Err()
	}
}

// isTerminal is also true of /dev/null, which holds no program either.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
