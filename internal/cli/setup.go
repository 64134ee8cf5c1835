package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode/internal/display"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	mcpserver "github.com/codemode/codemode/internal/mcp/server"
	"github.com/codemode/codemode/internal/mcp/setup"
	"github.com/codemode/codemode/providers/mcp"
)

type setupFlags struct {
	options           setup.Options
	yes, dryRun, undo bool
	confirmWrites     bool

	say func(line string)
}

func newSetupCommand() *cobra.Command {
	var f setupFlags
	command := &cobra.Command{
		Use:   "setup [--client NAME] [--config FILE] [--undo]",
		Short: "Move your MCP clients' servers behind the gateway",
		Long: `Find the MCP servers in the files of the usual clients, for you and for the working directory.
Show the change and, on a yes, move the servers to a file of the gateway's and put one entry for
"codemode mcp" in their place. Each file keeps its comments, and a backup is made.

Clients: ` + strings.Join(setup.Clients(), ", ") + `.

Exit status: 0 done or nothing to do, 1 a file could not be changed, 2 wrong usage.`,
		Example: `  codemode setup
  codemode setup --client cursor --yes
  codemode setup --undo`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&f.options.Clients, "client", nil, "only the files of the client with this `name` (repeatable)")
	flags.StringArrayVar(&f.options.Files, "config", nil, "only this `file`, wherever it is (repeatable)")
	flags.BoolVar(&f.confirmWrites, "confirm-writes", false, "have the gateway ask before every write, or with =false before none (default: as the client did)")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show the change")
	flags.BoolVar(&f.undo, "undo", false, "put the servers back")
	return command
}

func (f *setupFlags) run(command *cobra.Command, _ []string) error {
	f.say = printer(command.OutOrStdout())
	var homeErr, configErr, projectErr, commandErr error
	f.options.Home, homeErr = os.UserHomeDir()
	f.options.Config, configErr = os.UserConfigDir()
	f.options.Project, projectErr = os.Getwd()
	f.options.Command, commandErr = ownPath()
	if err := errors.Join(homeErr, configErr, projectErr, commandErr); err != nil {
		return err
	}
	f.options.Timeout, f.options.StartTimeout = mcpserver.DefaultTimeout, mcp.DefaultStartTimeout
	if f.undo {
		return f.putBack(command)
	}
	if isInCache(f.options.Command) {
		return fmt.Errorf("this codemode is in a cache (%s), and the clients would lose their servers when that is cleaned. "+
			"Install it first, with `npm install --global`, `uv tool install` or `go install`, and run that one", f.options.Command)
	}
	if command.Flags().Changed("confirm-writes") {
		f.options.Confirm = setup.ConfirmNone
	}
	if f.confirmWrites {
		f.options.Confirm = setup.ConfirmAll
	}
	return f.move(command)
}

// ownPath prefers the name on PATH, which outlasts an upgrade. It is absolute, since desktop clients have another PATH.
func ownPath() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	onPath, _ := exec.LookPath("codemode") // if there is none, Stat fails
	own, ownErr := os.Stat(path)
	other, otherErr := os.Stat(onPath)
	if ownErr == nil && otherErr == nil && os.SameFile(own, other) && filepath.IsAbs(onPath) {
		return onPath, nil
	}
	return path, nil
}

// isInCache knows where npx, uvx, pipx run, pnpm dlx, bunx and go run keep what they have fetched.
func isInCache(path string) bool {
	cache, err := os.UserCacheDir()
	if err == nil && strings.HasPrefix(path, cache+string(filepath.Separator)) {
		return true
	}
	return regexp.MustCompile(`/(_npx|archive-v\d+|pipx/\.cache|dlx(-\w+)?|bunx-[^/]+|go-build\d*/b\d+/exe)/`).MatchString(filepath.ToSlash(path))
}

func (f *setupFlags) move(command *cobra.Command) error {
	plan, err := setup.NewPlan(f.options)
	if err != nil {
		return err
	}
	var status error
	for _, step := range plan.Steps {
		f.showStep(step)
		if step.Err != nil {
			status = exitFailed
		}
	}
	if !plan.HasChanges() {
		f.say("There is no server to move. A gateway that is set up follows the rules in its client's settings.")
		return status
	}
	if f.options.Confirm == setup.ConfirmAsClient {
		f.say("The gateway will ask before each write of the servers that move, unless the client had allowed that tool. --confirm-writes=false turns that off.")
	}
	done, err := f.apply(command, plan.Apply)
	if err != nil || !done {
		return cmp.Or(err, status)
	}

	for _, step := range plan.Steps {
		if step.Changes {
			f.say(fmt.Sprintf("Changed %s. Its backup is %s", step.File, step.Backup))
			f.say(fmt.Sprintf("  To check its servers: codemode doctor --config %q", step.GatewayFile))
		}
	}
	f.say("Restart the clients. To put the servers back: codemode setup --undo")
	return status
}

func (f *setupFlags) showStep(step *setup.Step) {
	defer f.say("")
	f.say(step.Client + ": " + step.File)
	if step.Err != nil {
		f.say(fmt.Sprintf("  left alone: %v", step.Err))
		return
	}
	for _, finding := range step.Moved {
		f.say(fmt.Sprintf("  - %s (%s)", finding.Name, summarizeFinding(finding)))
	}
	for line := range strings.Lines(step.Entry) {
		f.say("  + " + strings.TrimSuffix(line, "\n"))
	}
	if len(step.Moved) > 0 {
		f.say("  The servers move to " + step.GatewayFile)
	} else if step.Changes {
		f.say("  The gateway and its file are brought up to date: " + step.GatewayFile)
	}
	for _, finding := range step.Staying {
		f.say(fmt.Sprintf("  %s stays: %s", finding.Name, finding.Obstacle))
	}
	for _, warning := range step.Warnings {
		f.say("  warning: " + warning)
	}
	if step.Shared && len(step.Moved) > 0 {
		f.say("  warning: the new entry has paths of this machine, so do not commit it if others use this file")
	}
}

// summarizeFinding leaves out arguments and the path of a URL, which often have secrets.
func summarizeFinding(finding mcpconfig.Finding) string {
	summary := filepath.Base(finding.Server.Command)
	if finding.Server.Command == "" {
		summary = "remote; if the client signed in to it, so must `codemode login`"
	}
	if len(finding.Outside) > 0 {
		summary += "; the client's restrictions on it go along"
	}
	return summary
}

func (f *setupFlags) putBack(command *cobra.Command) error {
	undoing, err := setup.NewUndoing(f.options)
	if err != nil {
		return err
	}
	var status error
	for _, step := range undoing.Steps {
		servers := cmp.Or(strings.Join(step.Servers, ", "), "the gateway's earlier entry")
		switch {
		case step.Err != nil:
			f.say(fmt.Sprintf("%s: left alone: %v", step.File, step.Err))
			status = exitFailed
		case step.Edited:
			f.say(fmt.Sprintf("%s: put back %s, and keep what has been changed since", step.File, servers))
		default:
			f.say(fmt.Sprintf("%s: put back %s, as the file was", step.File, servers))
		}
	}
	for _, path := range undoing.Kept {
		f.say(fmt.Sprintf("warning: %s has been edited, so it is kept. The servers and restrictions added there do not go back to the client", path))
	}
	if !undoing.HasChanges() {
		f.say("There is nothing to undo.")
		return status
	}
	done, err := f.apply(command, undoing.Apply)
	if done {
		f.say("Done. Restart the clients.")
	}
	return cmp.Or(err, status)
}

// apply makes a change that has been shown, if the user agrees.
func (f *setupFlags) apply(command *cobra.Command, change func() error) (done bool, err error) {
	agreed := f.yes
	if !f.yes && !f.dryRun {
		agreed, err = askYesOrNo(command, "Make this change?")
		if err != nil {
			return false, err
		}
	}
	if f.dryRun || !agreed {
		f.say("Nothing was changed.")
		return false, nil
	}
	err = change()
	if err != nil {
		fmt.Fprintln(command.ErrOrStderr(), "codemode:", display.Harmless(err.Error()))
		return false, exitFailed
	}
	return true, nil
}

// askYesOrNo takes anything but a yes for a no, the end of the input too.
func askYesOrNo(command *cobra.Command, question string) (bool, error) {
	fmt.Fprint(command.OutOrStdout(), question+" [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes", nil
	case <-command.Context().Done():
		return false, command.Context().Err()
	}
}
