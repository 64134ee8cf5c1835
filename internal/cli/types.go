package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/textfile"
	"github.com/codemode/codemode/typegen"
)

type typesFlags struct {
	servers     serverFlags
	tools, name string
}

func newTypesCommand() *cobra.Command {
	var f typesFlags
	command := &cobra.Command{
		Use:   "types --config FILE | --tools FILE",
		Short: "Print TypeScript declarations for tools",
		Long: `Print the TypeScript declarations of the tools that a program can call: those of the MCP
servers in a configuration, or those in a saved result of tools/list.

Exit status: 0 all are declared, 1 a server could not be reached, 2 wrong usage.`,
		Example: `  codemode types --config mcp.json > tools.d.ts
  codemode types --tools github-tools.json --name github`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.tools, "tools", "", "declare the tools in this `file`, or - for standard input")
	flags.StringVar(&f.name, "name", "tools", "the provider's `name`, with --tools")
	f.servers.addTo(command)
	return command
}

func (f *typesFlags) run(command *cobra.Command, _ []string) error {
	if (f.tools == "") == (f.servers.path == "") {
		return errors.New("give either --config FILE or --tools FILE")
	}
	declare := f.declareServers
	if f.tools != "" {
		declare = f.declareFile
	}
	text, status := declare(command)
	return cmp.Or(writeText(command.OutOrStdout(), display.Harmless(text)), status)
}

func (f *typesFlags) declareServers(command *cobra.Command) (string, error) {
	g, err := f.servers.start(command, false)
	if err != nil {
		return "", err
	}
	defer g.Close()
	text, complete := g.Declarations(command.Context())
	if err := command.Context().Err(); err != nil {
		return "", err
	} else if !complete {
		return text, exitFailed
	}
	return text, nil
}

func (f *typesFlags) declareFile(command *cobra.Command) (text string, err error) {
	const limit = 64 << 20
	if !names.IsIdentifier(f.name) || names.Reserved(f.name) {
		return "", fmt.Errorf("--name must be a JavaScript identifier that is not reserved, which %q is not", f.name)
	}
	source := f.tools
	if source == "-" {
		source = "standard input"
		text, err = readInput(command, limit)
	} else {
		text, err = textfile.ReadFile(f.tools, limit)
	}
	if err != nil {
		return "", err
	}
	items, err := mcpconfig.ToolList(source, text)
	if err != nil {
		return "", err
	}
	provider := codemode.Provider{Name: f.name}
	server := mcpconfig.Server{Name: f.name, Provider: f.name, Policies: []mcpconfig.Policy{f.servers.trimmedPolicy()}}
	for _, tool := range mcpclient.ReadTools(items) {
		if server.Refusal(tool.Name, tool.ReadOnly) == "" {
			provider.Tools = append(provider.Tools, tool.Tool)
		}
	}
	return typegen.Declarations(provider), nil
}
