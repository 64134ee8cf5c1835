package mcp

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// ancestry lists, in a server's environment, the files of the gateways that it runs under.
const ancestry = "CODEMODE_MCP_ANCESTRY"

// Open is [Start] for the servers and APIs in a configuration file. An error names the file and the line. What in the
// file has no effect, such as a misspelt key, goes to [Options.OnWarning].
func Open(path string, options Options) (*Servers, error) {
	read, err := mcpconfig.Read(path)
	if err != nil {
		return nil, err
	}
	// A client's own file may list the gateway beside the servers, and it must not start itself without end.
	absolute, _ := filepath.Abs(path) // it was read, so there is a working directory
	above := filepath.SplitList(os.Getenv(ancestry))
	if slices.Contains(above, absolute) {
		return nil, fmt.Errorf("%s lists a server that is this gateway itself", path)
	}
	chain := strings.Join(append(above, absolute), string(filepath.ListSeparator))
	prepare := func(listed []*Server) (servers []*Server) {
		for _, server := range listed {
			if !isGatewayOver(server, absolute) {
				marked := *server
				marked.Env = maps.Clone(server.Env)
				marked.Env[ancestry] = chain
				servers = append(servers, &marked)
			}
		}
		return servers
	}

	if options.OnWarning == nil {
		options.OnWarning = func(string) {}
	}
	for _, warning := range read.Warnings {
		options.OnWarning(warning)
	}
	options.ConfigFile = path
	s := Start(prepare(read.Servers), options)
	if options.Watch {
		running := read.Servers
		s.set.watcher = mcpconfig.Watch(path, read, func(listed []*Server) {
			if !options.TrustEdits {
				listed = narrowed(running, listed, options.OnWarning)
			}
			running = listed
			s.Update(prepare(listed))
		}, options.OnWarning)
	}
	return s, nil
}

func isGatewayOver(server *Server, path string) bool {
	// An entry in an unusual form is started, and then the check of its ancestry says why it cannot run.
	isUsual := len(server.Args) > 0 && !strings.HasPrefix(server.Args[0], "--")
	file, err := os.Stat(path)
	return err == nil && isUsual && server.IsGateway() && slices.ContainsFunc(server.Args, func(arg string) bool {
		named, err := os.Stat(strings.TrimPrefix(arg, "--config="))
		return err == nil && os.SameFile(file, named)
	})
}
