package mcpconfig

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/limits"
)

// readEntry returns nil for an entry that only its own client can start.
func readEntry(e entry, sharedRoots node) *Server {
	s := &Server{Name: e.key, Env: map[string]string{}, Headers: map[string]string{}, Secrets: map[string]string{}}
	if !e.isAPI && isExtension(e.node) {
		e.warn("server %q is left out: it comes from an extension of the editor, and has no command here", e.key)
		return nil
	}
	s.Parallel = e.member("parallel").flag(e.member("supportsParallelToolCalls").flag(false))
	s.readTimeouts(e)
	s.Policies = readEntryPolicies(e.node)
	s.ownRules()
	s.ReadOnlyTools = e.member("readOnlyTools").texts()
	s.Direct = e.member("direct").texts()
	rate := e.member("rateLimit")
	s.RateLimit = rate.text()
	if _, err := limits.ParseRate(s.RateLimit); err != nil {
		rate.fail("%v", err)
	}
	if e.isAPI {
		s.readAPI(e.node)
	} else {
		s.readTransport(e.node)
		s.readProtocol(e.node, sharedRoots)
	}
	warnOfUnreadKeys(e.node)
	return s
}

// isExtension recognises Zed's entries for the servers that its extensions bring.
func isExtension(entry node) bool {
	return !isServer(entry) && (entry.member("settings").present() || entry.member("source").present())
}

func (s *Server) readProtocol(entry, sharedRoots node) {
	version := entry.member("protocolVersion")
	s.ProtocolVersion = version.text()
	if version.present() && !slices.Contains(ProtocolVersions, s.ProtocolVersion) {
		version.fail("%q must be one of %s", version.key, strings.Join(ProtocolVersions, ", "))
	}
	roots := entry.member("roots")
	if !roots.present() {
		roots = sharedRoots
	}
	s.Roots = s.readRoots(roots)
}

func (s *Server) readTransport(entry node) {
	command, address, kind := entry.member("command"), entry.member("url", "serverUrl", "httpUrl"), entry.member("type")
	transport := entry.member("transport", "transportType")
	if !kind.present() && transport.is('"') {
		kind = transport
	}
	if transport.is('{') && !command.present() && !address.present() {
		s.readTransport(entry.joined(transport))
		return
	}
	hasCommand := command.is('{') || command.is('[') || command.text() != ""
	remote := !hasCommand
	switch fold(kind.text()) {
	case "":
		if hasCommand && address.text() != "" {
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
		s.URL = s.readURL(address)
		s.readHeaders(entry)
		s.readOAuth(entry)
		if s.OAuth.Scopes == nil { // Codex has them here
			s.OAuth.Scopes = readScopes(entry.member("scopes"))
		}
	case !remote && hasCommand:
		s.readLocal(entry, command)
	case entry.member("spec").present():
		entry.fail(`server %q has a "spec", so it belongs under "apis"`, s.Name)
	default:
		entry.fail(`server %q needs a "command" (stdio) or a "url" (http)`, s.Name)
	}
}

func (s *Server) readLocal(entry, command node) {
	s.readEnv(entry)
	args := entry.member("args").items()
	switch {
	case command.is('{'): // as Zed once had it
		s.readEnv(command)
		args = append(command.member("args").items(), args...)
		command = command.member("path")
	case command.is('[') && len(command.items()) > 0: // opencode
		args = append(command.items()[1:], args...)
		command = command.items()[0]
	}
	s.Command = home(strings.TrimSpace(s.expand(command)))
	if s.Command == "" && s.Problem == "" {
		entry.fail(`server %q needs a "command" (stdio) or a "url" (http)`, s.Name)
	}
	s.Dir = home(s.expand(entry.member("cwd")))
	for _, arg := range args {
		s.Args = append(s.Args, homeInArgument(s.expandArgument(arg)))
	}
	warnOfBackslashes(slices.Concat(args, []node{command, entry.member("cwd")}, entry.member("env", "environment").members()))
}

// warnOfBackslashes is for a Windows path such as "d:\tools", each of whose backslashes happens to make a valid escape.
func warnOfBackslashes(values []node) {
	path := regexp.MustCompile(`(?s)^([^\s]*=)?([A-Za-z]:(\\.*)?|\.\.?|%\w+%)[\t\n\r\f\x08]`)
	for _, value := range values {
		if value.is('"') && path.MatchString(value.text()) {
			value.warn(`%q looks like a path, and has a tab or a line break where a backslash belongs. In double quotes a backslash is written \\`, value.key)
		}
	}
}

func (s *Server) readEnv(entry node) {
	if envFile := entry.member("envFile"); envFile.present() {
		s.readEnvFile(envFile)
	}
	for _, name := range entry.member("envVars").items() { // Codex's list of those to pass on
		if name.is('{') {
			name = name.member("name")
		}
		if value, isSet := entry.file.lookUp(name.text()); isSet {
			s.Env[name.text()] = value
		}
	}
	for _, variable := range entry.member("env", "environment").members() {
		if variable.key == "" || strings.Contains(variable.key, "=") {
			variable.fail("%q cannot be the name of a variable", variable.key)
		}
		if variable.present() {
			s.Env[variable.key] = s.expandValue(variable)
		}
	}
	for name, value := range s.Env {
		hints := func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }
		if slices.ContainsFunc([]string{"TOKEN", "KEY", "SECRET", "PASS", "AUTH", "CREDENTIAL"}, hints) {
			s.hide(value, "${"+name+"}")
		}
	}
}

func (s *Server) readURL(n node) string {
	address := strings.TrimSpace(s.expand(n))
	parsed, err := url.Parse(address)
	switch {
	case err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https"):
		s.hide(parsed.RawQuery, "…")
	case s.Problem != "": // a part of it may be missing
	case address != strings.TrimSpace(n.text()):
		s.lacks(n, "%q is not an http or https URL, once its variables are replaced", n.text())
	default:
		n.fail("%q is not an http or https URL", n.text())
	}
	return address
}

func (s *Server) readHeaders(entry node) {
	for _, header := range entry.member("headers", "httpHeaders").members() {
		if header.present() {
			s.setHeader(header, header.key, s.expandValue(header))
		}
	}
	// Codex names variables in keys of their own.
	for _, header := range entry.member("envHttpHeaders").members() {
		if value, _ := entry.file.lookUp(header.text()); value != "" {
			s.setHeader(header, header.key, value)
		}
	}
	if variable := entry.member("bearerTokenEnvVar"); variable.present() {
		s.setHeader(variable, "Authorization", "Bearer "+s.variable(variable, variable.text()))
	}
}

func (s *Server) setHeader(n node, name, value string) {
	value = strings.TrimSpace(value)
	if name == "" || strings.ContainsAny(name, ": \t\r\n") || strings.ContainsAny(value, "\r\n") {
		n.fail("the header %q has a name or a value that HTTP does not allow", name)
	}
	s.Headers[name] = value
	s.hide(value[strings.LastIndexByte(value, ' ')+1:], "<"+name+">")
}
