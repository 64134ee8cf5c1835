// Package cli is the codemode command: its subcommands, their flags and what they print.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
)

// An exitStatus ends the command with that status. Whatever there was to say has been said.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// The exit statuses. Any other error that a command returns is wrong usage, unless it is a fault.
const (
	exitFailed      exitStatus = 1
	exitUsage       exitStatus = 2
	exitFault       exitStatus = 3
	exitInterrupted exitStatus = 130
)

// version is what Main was given. `go install` leaves it to the build information.
var version string

// Main runs the command of that version, and exits.
func Main(builtVersion string) {
	version = builtVersion
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "codemode",
		Short: "Run JavaScript that a language model wrote, inside hard bounds",
		Long: `codemode runs JavaScript or TypeScript that a language model wrote. Each program gets a
fresh isolate in a child process, a deadline, a memory limit and the tools that you grant.`,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newRunCommand(), newResumeCommand(), newApproveCommand(), newRunsCommand(), newUICommand(), newCloseSessionCommand(),
		newServeCommand(), newMCPCommand(), newSetupCommand(), newLoginCommand(), newLogoutCommand(), newTypesCommand(),
		newDoctorCommand(), newProbeCommand(), newBenchCommand(),
	)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	if status, said := errors.AsType[exitStatus](err); said || err == nil {
		return int(status)
	}
	stderr = command.ErrOrStderr() // a command may have made it one that cannot block for ever
	if ctx.Err() != nil {
		fmt.Fprintln(stderr, "codemode: interrupted")
		return int(exitInterrupted)
	}
	fmt.Fprintln(stderr, "codemode:", err)
	if _, isFault := errors.AsType[*codemode.Fault](err); isFault {
		return int(exitFault)
	}
	fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	return int(exitUsage)
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
