package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/plan"
)

type resumeFlags struct {
	runFlags
	identity string
}

func newResumeCommand() *cobra.Command {
	var f resumeFlags
	command := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a paused or interrupted run",
		Long: `Go on with a run that is in a store, and print its ending as 'codemode run' does.

The calls that it has made are not made again. Its tools, hosts and limits are those that you
grant now, so give --config again. The policy that it began under still holds. A run that has
finished prints its result again.

Exit status: 0 the program succeeded, 1 it failed or is paused, 2 wrong usage, 3 a fault.`,
		Example: `  codemode approve 3f9c0a7be1d24c58a6b0 --store runs.db
  codemode resume 3f9c0a7be1d24c58a6b0 --store runs.db --config mcp.json`,
		Args: cobra.ExactArgs(1),
		RunE: f.resume,
	}
	f.addSharedTo(command)
	command.Flags().Lookup("store").Usage = "the SQLite `FILE` or postgres:// URL that has the run"
	command.Flags().StringVar(&f.identity, "identity", "", "resume a run of the daemon's caller with this `name`")
	return command
}

func (f *resumeFlags) resume(command *cobra.Command, args []string) error {
	if err := f.store.checkExists(); err != nil {
		return err
	}
	config, err := f.config()
	if err != nil {
		return err
	}
	command.SetContext(codemode.WithIdentity(command.Context(), f.identity))
	run, err := f.store.inspect(command.Context(), f.identity, args[0])
	if _, isFault := errors.AsType[*codemode.Fault](err); isFault && f.json {
		return printJSON(command.OutOrStdout(), codemode.Result{}, err)
	}
	if err != nil {
		return err
	}
	req := codemode.Request{RunID: run.ID}
	if run.Journal.Program != nil {
		req.Code = run.Journal.Program.Code // to show the line of a failure
	}
	return f.perform(command, config, req, "program")
}

// grantingFlags returns the flags of a command that a resume of its run needs too, as they would be typed.
func grantingFlags(command *cobra.Command) (typed string) {
	resume := newResumeCommand().Flags()
	command.Flags().Visit(func(flag *pflag.Flag) {
		if resume.Lookup(flag.Name) == nil || slices.Contains([]string{"store", "json", "trace", "worker-env"}, flag.Name) {
			return // a worker's variable may be a secret
		}
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			typed += " --" + flag.Name
			if flag.NoOptDefVal == "" {
				typed += " " + display.ShellWord(value)
			} else if value != flag.NoOptDefVal {
				typed += "=" + value
			}
		}
	})
	return typed
}

// printPause says what a paused run awaits, and what to do about it.
func printPause(out io.Writer, result codemode.Result, store *storeFlags, granting string) {
	fmt.Fprintf(out, "Run %s is paused. These calls await a decision:\n", display.Harmless(result.RunID))
	for _, call := range result.Pending {
		fmt.Fprintln(out, " ", describePending(call))
	}
	run := display.ShellWord(result.RunID) + " --store " + store.shown()
	fmt.Fprintf(out, "Decide with: codemode approve %s [--deny]\n", run)
	if made := result.Plan; plan.HasLaterSteps(made) {
		fmt.Fprintf(out, "\nIts plan has %d steps:\n%s\n\n", len(made.Steps), plan.Text(made))
		fmt.Fprintf(out, "See every step: codemode approve %s --show\n", run)
		fmt.Fprintf(out, "Decide on them all: codemode approve %s --plan [--except STEP,…] [--deny]\n", run)
	}
	fmt.Fprintf(out, "Then go on: codemode resume %s%s\n", run, granting)
}

// printKept says how to go on from a kept run that failed or was interrupted.
func printKept(out io.Writer, result codemode.Result, store *storeFlags, granting string) {
	switch {
	case result.RunID == "":
	case result.Error == nil:
		fmt.Fprintf(out, "The run is kept. To go on: codemode resume %s --store %s%s\n", display.ShellWord(result.RunID), store.shown(), granting)
	default:
		fmt.Fprintf(out, "The run is kept. To run mended code without repeating its writes, add: --retry-of %s\n", display.ShellWord(result.RunID))
	}
}

// describePending returns a pending call with its index and its whole arguments, on one line.
func describePending(call codemode.PendingCall) string {
	args := make([]string, len(call.Args))
	for i, arg := range call.Args {
		args[i] = string(arg)
	}
	text := fmt.Sprintf("call %d: %s.%s(%s)", call.Index, call.Provider, call.Tool, strings.Join(args, ", "))
	if call.Rule != "" {
		text += ", by the rule: " + call.Rule
	}
	return display.Visible(text)
}
