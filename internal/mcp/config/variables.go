package mcpconfig

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/textfile"
)

// expand returns a node's text with each ${…} replaced. What a variable holds is not expanded in turn.
func (s *Server) expand(n node) string {
	var expanded strings.Builder
	for rest := n.text(); ; {
		before, after, opened := strings.Cut(rest, "${")
		expanded.WriteString(before)
		if !opened {
			return expanded.String()
		}
		reference, after, closed := strings.Cut(after, "}")
		if !closed {
			n.fail("%q has a ${ without its }", n.key)
		}
		expanded.WriteString(s.variable(n, reference))
		rest = after
	}
}

func (s *Server) variable(n node, reference string) string {
	switch reference {
	case "workspaceFolder", "workspaceRoot":
		return n.file.workspace()
	case "workspaceFolderBasename":
		return filepath.Base(n.file.workspace())
	case "userHome":
		return home("~")
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	name = strings.TrimPrefix(name, "env:")
	value, set := os.LookupEnv(name)
	switch {
	case !set && !names.IsIdentifier(name):
		n.fail("${%s} is something that only an editor can fill in: name an environment variable instead, as in ${TOKEN}", reference)
	case value == "" && hasFallback:
		return fallback
	case !set:
		n.fail("server %q needs the environment variable %s, which is not set", s.Name, name)
	}
	s.hide(value, "${"+name+"}")
	return value
}

// hide notes a secret. A short value is none, and would be found all over.
func (s *Server) hide(value, shown string) {
	if len(value) >= 8 && s.Secrets[value] == "" {
		s.Secrets[value] = shown
	}
}

// home replaces a leading ~, as a shell would have.
func home(path string) string {
	if folder, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return folder + path[1:]
	}
	return path
}

// readEnvFile reads lines of NAME=VALUE.
func (s *Server) readEnvFile(n node) {
	path := home(s.expand(n))
	if !filepath.IsAbs(path) {
		path = filepath.Join(n.file.workspace(), path)
	}
	text, err := textfile.ReadFile(path, maxFile)
	if err != nil {
		n.fail("%v", err)
	}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if value = strings.TrimSpace(value); strings.IndexAny(value, `"'`) == 0 {
			value, _, ok = strings.Cut(value[1:], value[:1])
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		if !ok {
			n.fail("line %d of %s is not NAME=VALUE", i+1, path)
		}
		s.Env[strings.TrimSpace(name)] = value
	}
}
