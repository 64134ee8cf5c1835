// Package mcpconfig reads the files in which MCP clients list their servers, and ours list APIs too.
package mcpconfig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/redact"
	"github.com/codemode/codemode/internal/textfile"
)

// Builtin is the provider that the gateway itself adds. No server gets this name.
const Builtin = "codemode"

const maxFile = 16 << 20

// ProtocolVersions are the revisions of MCP that a server may speak, newest first.
var ProtocolVersions = []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// A Server is one entry, with its variables replaced. It has a Command, a URL or an API.
type Server struct {
	// Name is as the file has it, and Provider is what a program calls it.
	Name, Provider string

	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	URL     string
	Headers map[string]string
	SSE     bool // the transport that came before streamable HTTP
	OAuth   OAuth

	// API, if not nil, makes this a REST API in place of an MCP server. It is sent the Headers.
	API *API

	// ProtocolVersion, if not empty, is the revision of MCP to ask for, in place of finding one.
	ProtocolVersion string

	// Roots are the file: URIs that the server is told to work in. Without any, it is not offered roots.
	Roots []string

	// ReadOnlyTools has patterns of the tools that count as read-only although the server does not mark them.
	ReadOnlyTools []string

	// Direct has patterns of the tools that a toolkit also offers as ordinary ones.
	Direct []string

	// RateLimit is that of its provider.
	RateLimit string

	// StartTimeout, if not zero, takes the place of the one that all servers have. ToolTimeout, if not zero, bounds each call.
	StartTimeout, ToolTimeout time.Duration

	// Parallel lets calls that may write overlap.
	Parallel bool

	// Policies all hold at once.
	Policies []Policy

	// Secrets maps each value that must not appear in a message to what stands for it.
	Secrets redact.Secrets

	// Problem, if not empty, says why the server cannot be started, such as a variable that is not set.
	Problem string
}

// A File is a configuration file that has been read.
type File struct {
	// Servers are those that are enabled, in the file's order, and then the APIs.
	Servers []*Server

	// Warnings say what in the file has no effect. Each names the file and the line.
	Warnings []string

	sources sources
}

// Load returns the servers of [Read].
func Load(path string) ([]*Server, error) {
	read, err := Read(path)
	return read.Servers, err
}

// Read reads a file of any client that it knows. An error names the file and the line. A server that lacks only
// something from outside the file, such as a variable, has a Problem instead, unless that leaves none to start.
// The File is never nil, so that one with an error can be watched.
func Read(path string) (*File, error) {
	f := newFile(path)
	f.sources.add(path)
	read := &File{sources: f.sources}
	text, err := textfile.ReadFile(path, maxFile)
	if err != nil {
		return read, err
	}
	directory, _ := os.Getwd() // without one, no project's settings apply
	servers := f.readServers(f.parse(text), directory)
	if f.err != nil {
		return read, f.err
	}
	read.Warnings = f.warnings
	canStart := func(s *Server) bool { return s.Problem == "" }
	if len(servers) > 0 && !slices.ContainsFunc(servers, canStart) {
		var problems []error
		for _, s := range servers {
			problems = append(problems, errors.New(s.Problem))
		}
		return read, errors.Join(problems...)
	}
	nameProviders(servers)
	noteTenants(servers)
	read.Servers = servers
	return read, nil
}

func (f *file) readServers(root node, directory string) (servers []*Server) {
	l := f.layout(root, directory)
	shared := readPolicy(l.settings)
	readOnlyTools := l.settings.member("readOnlyTools").texts()
	direct := l.settings.member("direct").texts()
	roots := l.settings.member("roots")
	inheritEnv := l.settings.member("inheritEnv")
	foreign := readRestrictions(l.settings, l.project)
	followed := f.follow(l.settings, directory)

	for _, entry := range l.entries {
		if isDisabled(entry.node) || foreign.excludes(entry.key) || followed.excludes(entry.key) {
			continue
		}
		if slices.ContainsFunc(servers, func(s *Server) bool { return s.Name == entry.key }) {
			entry.fail("there is already a server called %q", entry.key)
		}
		s := readEntry(entry, roots)
		if s == nil {
			continue
		}
		s.Policies = slices.Concat([]Policy{shared}, s.Policies, foreign.policies(s.Name), followed.policies(s.Name))
		if mention, ok := (search{restrictions: followed, server: s.Name}).find(); ok {
			s.lacks(mention, "this may restrict %q in a way that the gateway cannot keep. To give the server back to its client: codemode setup --undo", s.Name)
		}
		s.inherit(inheritEnv)
		s.ReadOnlyTools = slices.Concat(readOnlyTools, s.ReadOnlyTools)
		s.Direct = slices.Concat(direct, s.Direct)
		servers = append(servers, s)
	}
	foreign.warnOfIdleNames(l.entries)
	warnOfOtherProjects(l, servers)
	warnOfSettings(l.settings)
	return servers
}

func isDisabled(entry node) bool {
	return entry.member("disabled").flag(false) || !entry.member("enabled").flag(true)
}

// nameProviders lets each server keep its name if a provider may have it. The others get a free identifier form.
func nameProviders(servers []*Server) {
	taken := map[string]bool{Builtin: true}
	for _, s := range servers {
		if names.IsIdentifier(s.Name) && !names.Reserved(s.Name) && !taken[s.Name] {
			s.Provider, taken[s.Name] = s.Name, true
		}
	}
	for _, s := range servers {
		if s.Provider != "" {
			continue
		}
		form := names.Identifier(s.Name)
		if form == "_" || strings.HasPrefix(form, "__") {
			form = names.Identifier(cmp.Or(strings.TrimLeft(form, "_"), "server"))
		}
		if names.Reserved(form) || form == Builtin {
			form += "_"
		}
		s.Provider = form
		for n := 2; taken[s.Provider]; n++ {
			s.Provider = fmt.Sprintf("%s_%d", form, n)
		}
		taken[s.Provider] = true
	}
}

// folder is the one that the file is in.
func (f *file) folder() string {
	folder, _ := filepath.Abs(filepath.Dir(f.path)) // it was read, so there is a working directory
	return folder
}

// workspace is the folder that an editor would have open: the file's own, or the one above .vscode or .cursor.
func (f *file) workspace() string {
	if f.workspaceFolder != "" {
		return f.workspaceFolder
	}
	folder := f.folder()
	if base := filepath.Base(folder); base == ".vscode" || base == ".cursor" {
		return filepath.Dir(folder)
	}
	return folder
}
