// Package mcpconfig reads the files in which MCP clients list their servers.
package mcpconfig

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/textfile"
)

// Builtin is the provider that the gateway itself adds. No server gets this name.
const Builtin = "codemode"

const maxFile = 16 << 20

// ProtocolVersions are the revisions of MCP that a server may speak, newest first.
var ProtocolVersions = []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// A Server is one entry, with its variables replaced. It has either a Command or a URL.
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

	// ProtocolVersion, if not empty, is the revision of MCP to ask for, in place of finding one.
	ProtocolVersion string

	// Roots are the file: URIs that the server is told to work in. Without any, it is not offered roots.
	Roots []string

	// ReadOnlyTools has patterns of the tools that count as read-only although the server does not mark them.
	ReadOnlyTools []string

	// Parallel lets calls that may write overlap.
	Parallel bool

	// Policies all hold at once.
	Policies []Policy

	// Secrets maps each value that must not appear in a message to what stands for it.
	Secrets map[string]string
}

// Load returns the servers that are enabled, in the file's order. An error names the file and the line.
func Load(path string) ([]*Server, error) {
	text, err := textfile.ReadFile(path, maxFile)
	if err != nil {
		return nil, err
	}
	f := &file{path: path}
	root := f.parse(text)
	lists := []node{root.member("mcpServers"), root.member("servers"), root.member("mcp").lenient().member("servers")}
	if !slices.ContainsFunc(lists, node.present) {
		root.fail(`there is no "mcpServers" or "servers" object`)
	}
	shared := readPolicy(root)
	var servers []*Server
	for _, list := range lists {
		for _, entry := range list.members() {
			isComment := !entry.is('{') && (strings.IndexAny(entry.key, "_/#$") == 0 || fold(entry.key) == "comment")
			if isComment || entry.member("disabled").flag(false) || !entry.member("enabled").flag(true) {
				continue
			}
			if slices.ContainsFunc(servers, func(s *Server) bool { return s.Name == entry.key }) {
				entry.fail("there is already a server called %q", entry.key)
			}
			server := readServer(entry)
			server.Policies = []Policy{shared, readPolicy(entry)}
			server.ReadOnlyTools = slices.Concat(root.member("readOnlyTools").texts(), entry.member("readOnlyTools").texts())
			roots := entry.member("roots")
			if !roots.present() {
				roots = root.member("roots")
			}
			server.Roots = server.readRoots(roots)
			servers = append(servers, server)
		}
	}
	if f.err != nil {
		return nil, f.err
	}
	nameProviders(servers)
	return servers, nil
}

func readServer(entry node) *Server {
	s := &Server{Name: entry.key, Env: map[string]string{}, Headers: map[string]string{}, Secrets: map[string]string{}}
	s.Parallel = entry.member("parallel").flag(false)
	version := entry.member("protocolVersion")
	s.ProtocolVersion = version.text()
	if version.present() && !slices.Contains(ProtocolVersions, s.ProtocolVersion) {
		version.fail("%q must be one of %s", version.key, strings.Join(ProtocolVersions, ", "))
	}
	command, address, kind := entry.member("command"), entry.member("url", "serverUrl", "httpUrl"), entry.member("type")
	if transport := entry.member("transport"); !kind.present() && transport.is('"') {
		kind = transport
	}
	remote := command.text() == ""
	switch fold(kind.text()) {
	case "":
		if !remote && address.text() != "" {
			entry.fail(`server %q has both a "command" and a "url": remove one, or give its "type"`, s.Name)
		}
	case "stdio", "local":
		remote = false
	case "http", "streamablehttp", "remote":
		remote = true
	case "sse":
		remote, s.SSE = true, true
	default:
		kind.fail(`server %q has the type %q: use "stdio", "http" or "sse"`, s.Name, kind.text())
	}
	switch {
	case remote && address.text() != "":
		s.readRemote(entry, address)
		s.readOAuth(entry)
	case !remote && command.text() != "":
		s.readLocal(entry, command)
	default:
		entry.fail(`server %q needs a "command" (stdio) or a "url" (http)`, s.Name)
	}
	return s
}

func (s *Server) readLocal(entry, command node) {
	s.Command, s.Dir = home(strings.TrimSpace(s.expand(command))), home(s.expand(entry.member("cwd")))
	for _, arg := range entry.member("args").items() {
		s.Args = append(s.Args, s.expand(arg))
	}
	if envFile := entry.member("envFile"); envFile.present() {
		s.readEnvFile(envFile)
	}
	for _, variable := range entry.member("env").members() {
		if variable.key == "" || strings.Contains(variable.key, "=") {
			variable.fail("%q cannot be the name of a variable", variable.key)
		}
		if variable.present() {
			s.Env[variable.key] = s.expand(variable)
		}
	}
	for name, value := range s.Env {
		hints := func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }
		if slices.ContainsFunc([]string{"TOKEN", "KEY", "SECRET", "PASS", "AUTH", "CREDENTIAL"}, hints) {
			s.hide(value, "${"+name+"}")
		}
	}
}

func (s *Server) readRemote(entry, address node) {
	s.URL = strings.TrimSpace(s.expand(address))
	if parsed, err := url.Parse(s.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		address.fail("%q is not an http or https URL", address.text())
	} else {
		s.hide(parsed.RawQuery, "…")
	}
	for _, header := range entry.member("headers").members() {
		value := strings.TrimSpace(s.expand(header))
		if header.key == "" || strings.ContainsAny(header.key, ": \t\r\n") || strings.ContainsAny(value, "\r\n") {
			header.fail("the header %q has a name or a value that HTTP does not allow", header.key)
		}
		if header.present() {
			s.Headers[header.key] = value
			s.hide(value[strings.LastIndexByte(value, ' ')+1:], "<"+header.key+">")
		}
	}
}

// readPolicy also reads other clients' names for the lists: to ignore those would grant what the user withheld.
func readPolicy(entry node) Policy {
	policy := Policy{ReadOnly: entry.member("readOnly").flag(false)}
	policy.Allow = entry.member("allow", "allowTools", "allowedTools", "includeTools", "enabledTools").texts()
	for _, key := range []string{"deny", "denyTools", "deniedTools", "excludeTools", "disabledTools"} {
		policy.Deny = append(policy.Deny, entry.member(key).texts()...)
	}
	if confirm := entry.member("confirm"); confirm.is('t') || confirm.is('f') {
		policy.ConfirmWrites = confirm.flag(false)
	} else {
		policy.Confirm = confirm.texts()
	}
	return policy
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

// workspace is the folder that an editor would have open: the file's own, or the one above .vscode or .cursor.
func (f *file) workspace() string {
	folder, _ := filepath.Abs(filepath.Dir(f.path)) // it was read, so there is a working directory
	if base := filepath.Base(folder); base == ".vscode" || base == ".cursor" {
		return filepath.Dir(folder)
	}
	return folder
}
