package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/httpx"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	mcpoauth "github.com/codemode/codemode/internal/mcp/oauth"
	"github.com/codemode/codemode/internal/names"
)

type loginFlags struct {
	config    string
	noBrowser bool
	timeout   time.Duration
}

func newLoginCommand() *cobra.Command {
	f := loginFlags{timeout: 5 * time.Minute}
	command := &cobra.Command{
		Use:   "login SERVER [--config FILE]",
		Short: "Sign in to an MCP server that uses OAuth",
		Long: `Sign in to a remote MCP server, in a browser. SERVER is its name in the file, or its URL.

The browser is $BROWSER, or else the system's. The page's URL is printed too. If the browser is on
another machine, paste the address at which it ends up.

The tokens are kept in a file that only you can read: codemode/oauth.json in your configuration
folder, or $` + mcpoauth.FileVariable + `. Commands that are already running use them at once.`,
		Example: `  codemode login tracker --config mcp.json
  codemode login https://mcp.example.com/mcp`,
		Args: cobra.ExactArgs(1),
		RunE: f.login,
	}
	flags := command.Flags()
	flags.StringVar(&f.config, "config", "", "the `file` that lists the server")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "only print the page's URL")
	flags.Var(duration(&f.timeout), "timeout", "time to wait for the sign-in")
	return command
}

func newLogoutCommand() *cobra.Command {
	var f loginFlags
	command := &cobra.Command{
		Use:     "logout SERVER [--config FILE]",
		Short:   "Forget an MCP server's tokens, and ask their issuer to revoke them",
		Example: "  codemode logout tracker --config mcp.json",
		Args:    cobra.ExactArgs(1),
		RunE:    f.logout,
	}
	command.Flags().StringVar(&f.config, "config", "", "the `file` that lists the server")
	return command
}

// server finds the remote server that an argument means. Its error is wrong usage.
func (f *loginFlags) server(name string) (*mcpconfig.Server, error) {
	address, _ := url.Parse(name)
	isURL := httpx.IsWeb(address)
	if f.config == "" && isURL {
		return &mcpconfig.Server{Name: address.Host, URL: name}, nil
	}
	if f.config == "" {
		return nil, fmt.Errorf("give --config FILE to say where %q is listed, or give the server's URL", name)
	}
	servers, err := mcpconfig.Load(f.config)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(servers, func(s *mcpconfig.Server) bool { return s.Name == name })
	if at < 0 {
		at = slices.IndexFunc(servers, func(s *mcpconfig.Server) bool { return s.Provider == name || isURL && s.URL == name })
	}
	if at < 0 {
		var known []string
		for _, server := range servers {
			known = append(known, server.Name)
		}
		return nil, fmt.Errorf("%s has no server %q%s", f.config, name, names.Suggest(name, known))
	}
	if servers[at].Problem != "" {
		return nil, errors.New(servers[at].Problem)
	}
	if servers[at].URL == "" {
		return nil, fmt.Errorf("%q is not a remote MCP server, and only those have a sign-in", name)
	}
	return servers[at], nil
}

func (f *loginFlags) login(command *cobra.Command, args []string) error {
	server, err := f.server(args[0])
	switch {
	case err != nil:
		return err
	case server.OAuth.Disabled:
		return fmt.Errorf(`server %q has "oauth" turned off`, server.Name)
	case !mcpoauth.Applies(server):
		return fmt.Errorf(`server %q has an Authorization header, which is used in place of a sign-in: remove it from "headers"`, server.Name)
	case server.OAuth.ClientCredentials:
		fmt.Fprintf(command.OutOrStdout(), "%s needs no sign-in: it gets tokens with its client credentials.\n", server.Name)
		return nil
	}

	ctx, cancel := context.WithTimeoutCause(command.Context(), f.timeout, fmt.Errorf("nobody signed in within %v", f.timeout))
	defer cancel()
	say := printer(command.ErrOrStderr())
	pasted := make(chan string)
	login := mcpoauth.Login{Server: server, File: mcpoauth.DefaultFile(), Version: currentVersion(), Pasted: pasted}
	login.Open = func(page string) {
		say(fmt.Sprintf("To sign in to %s, open this page:\n\n  %s\n", server.Name, page))
		say("Waiting. If the browser is on another machine, paste the address at which it ends up.")
		go sendLines(ctx, command.InOrStdin(), pasted)
		if f.noBrowser {
			return
		}
		err := openBrowser(page)
		if err != nil {
			say("codemode: no browser was opened: " + err.Error())
		}
	}
	issuer, err := login.Run(ctx)
	if err != nil {
		return failedTo(command, "sign in to "+server.Name, err)
	}
	fmt.Fprintln(command.OutOrStdout(), display.Harmless(fmt.Sprintf("Signed in to %s through %s.", server.Name, issuer)))
	return nil
}

func (f *loginFlags) logout(command *cobra.Command, args []string) error {
	server, err := f.server(args[0])
	if err != nil {
		return err
	}
	outcome, err := mcpoauth.SignOut(command.Context(), server, mcpoauth.DefaultFile())
	if err != nil {
		return failedTo(command, "sign out of "+server.Name, err)
	}
	if !outcome.SignedIn {
		fmt.Fprintf(command.OutOrStdout(), "You were not signed in to %s.\n", server.Name)
		return nil
	}
	if outcome.NotRevoked != nil {
		fmt.Fprintln(command.ErrOrStderr(), display.Harmless("codemode: the tokens are deleted, but their issuer did not revoke them: "+outcome.NotRevoked.Error()))
	}
	fmt.Fprintf(command.OutOrStdout(), "Signed out of %s.\n", server.Name)
	return nil
}

// failedTo reports an error that is not wrong usage, and may quote a server.
func failedTo(command *cobra.Command, what string, err error) error {
	if command.Context().Err() != nil {
		return err
	}
	fmt.Fprintln(command.ErrOrStderr(), display.Harmless(fmt.Sprintf("codemode: could not %s: %v", what, err)))
	return exitFailed
}

func sendLines(ctx context.Context, in io.Reader, to chan<- string) {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		select {
		case to <- lines.Text():
		case <-ctx.Done():
			return
		}
	}
}

// openBrowser does not wait for it. No shell is involved, since the page's URL is a server's word.
func openBrowser(page string) error {
	candidates := filepath.SplitList(os.Getenv("BROWSER"))
	if len(candidates) == 0 {
		candidates = []string{systemBrowser()}
	}
	err := errors.New("$BROWSER is blank")
	for _, candidate := range candidates {
		words := browserCommand(candidate, page)
		if words == nil {
			continue
		}
		browser := exec.Command(words[0], words[1:]...)
		err = browser.Start()
		if err == nil {
			go func() { _ = browser.Wait() }() // the URL is printed, whatever becomes of it
			return nil
		}
	}
	return err
}

// browserCommand reads one entry of $BROWSER: a program, or a command line in which %s may stand for the page.
func browserCommand(entry, page string) []string {
	_, err := exec.LookPath(entry)
	if err == nil {
		return []string{entry, page}
	}
	words := strings.Fields(entry)
	if len(words) == 0 {
		return nil
	}
	if !strings.Contains(entry, "%s") {
		return append(words, page)
	}
	for i := 1; i < len(words); i++ {
		words[i] = strings.ReplaceAll(words[i], "%s", page)
	}
	return words
}

func systemBrowser() string {
	switch runtime.GOOS {
	case "darwin":
		return "open"
	case "windows":
		return "rundll32 url.dll,FileProtocolHandler"
	}
	return "xdg-open"
}
