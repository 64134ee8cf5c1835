package mcpconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/textfile"
)

// expand returns a node's text with each variable replaced. What a variable holds is not expanded in turn.
func (s *Server) expand(n node) string { return s.expandText(n, n.text(), s.variable) }

// expandArgument leaves alone a variable that only the server's own "env" has. Files for clients that expand nothing
// have such arguments, for the server or its shell to fill in.
func (s *Server) expandArgument(n node) string {
	return s.expandText(n, n.text(), func(n node, reference string) string {
		_, isOwn := s.Env[reference]
		if _, isSet := os.LookupEnv(reference); isOwn && !isSet {
			return "${" + reference + "}"
		}
		return s.variable(n, reference)
	})
}

// expandValue is for a variable or a header, where Gemini CLI also takes $NAME. In any other file that may be a part
// of a password.
func (s *Server) expandValue(n node) string {
	if filepath.Base(n.file.folder()) == ".gemini" {
		return s.expandText(n, BraceVariables(n.text()), s.variable)
	}
	_, name, _ := strings.Cut(strings.ReplaceAll(n.text(), "${", ""), "$")
	name = name[:nameLength(name)]
	_, isSet := os.LookupEnv(name)
	if name != "" && (isSet || name == strings.ToUpper(name) && strings.HasSuffix(" "+n.text(), " $"+name)) {
		n.warn("%q of %q has $%s, which is passed on as it is written. For the variable, write ${%[3]s}", n.key, s.Name, name)
	}
	return s.expand(n)
}

// BraceVariables rewrites each $NAME as ${NAME}.
func BraceVariables(text string) string {
	pieces := strings.Split(text, "$")
	for i, piece := range pieces[1:] {
		if n := nameLength(piece); n > 0 {
			pieces[i+1] = "{" + piece[:n] + "}" + piece[n:]
		}
	}
	return strings.Join(pieces, "$")
}

// nameLength returns the length of the variable's name that a text starts with.
func nameLength(text string) int {
	for i, c := range []byte(text) {
		isLetter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !isLetter && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}

// expandText replaces ${…}, and opencode's {env:…} and {file:…}.
func (s *Server) expandText(n node, rest string, replace func(n node, reference string) string) string {
	var expanded strings.Builder
	for {
		before, after, opened := strings.Cut(rest, "{")
		if !opened {
			return expanded.String() + rest
		}
		if !strings.HasSuffix(before, "$") && !strings.HasPrefix(after, "env:") && !strings.HasPrefix(after, "file:") {
			expanded.WriteString(before + "{")
			rest = after
			continue
		}
		reference, after, closed := strings.Cut(after, "}")
		if !closed {
			n.fail("%q has a ${ without its }", n.key)
		}
		expanded.WriteString(strings.TrimSuffix(before, "$") + replace(n, reference))
		rest = after
	}
}

func (s *Server) variable(n node, reference string) string {
	switch reference {
	case "workspaceFolder", "workspaceRoot":
		n.file.usesWorkspace = true
		return n.file.workspace()
	case "workspaceFolderBasename":
		n.file.usesWorkspace = true
		return filepath.Base(n.file.workspace())
	case "userHome":
		return home("~")
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	if id, isInput := strings.CutPrefix(reference, "input:"); isInput {
		return s.input(n, id)
	}
	if path, isFile := strings.CutPrefix(reference, "file:"); isFile {
		n.file.usesEditor = n.file.usesEditor || !filepath.IsAbs(home(path)) // it depends on where the file is
		value := strings.TrimSpace(s.readNamedFile(n, n.file.pathOf(path)))
		s.hide(value, "{"+reference+"}")
		return value
	}

	name, fallback, hasFallback := strings.Cut(reference, ":-")
	name = strings.TrimPrefix(name, "env:")
	value, isSet := n.file.lookUp(name)
	switch {
	case !isSet && !names.IsIdentifier(name):
		s.lacksEditor(n, reference)
	case value == "" && hasFallback:
		return fallback
	case !isSet:
		s.lacks(n, "server %q needs the environment variable %s, which is not set", s.Name, name)
	}
	s.hide(value, "${"+name+"}")
	return value
}

// lookUp reads the environment, and notes that the file depends on it.
func (f *file) lookUp(name string) (value string, isSet bool) {
	if !slices.Contains(f.variables, name) {
		f.variables = append(f.variables, name)
	}
	return os.LookupEnv(name)
}

// input returns the default of one of VS Code's inputs, since there is nobody to ask.
func (s *Server) input(n node, id string) string {
	n.file.usesEditor = true
	for _, input := range n.file.inputs {
		fallback := input.lenient().member("default")
		if input.lenient().member("id").text() == id && fallback.present() {
			if input.member("password").flag(false) {
				s.hide(fallback.text(), "${input:"+id+"}")
			}
			return fallback.text()
		}
	}
	s.lacksEditor(n, "input:"+id)
	return ""
}

func (s *Server) lacksEditor(n node, reference string) {
	n.file.usesEditor = true
	s.lacks(n, "${%s} is something that only an editor can fill in: name an environment variable instead, as in ${TOKEN}", reference)
}

// lacks notes the first thing that the server needs from outside the file, and does not have.
func (s *Server) lacks(n node, format string, args ...any) {
	if s.Problem == "" {
		s.Problem = n.place() + fmt.Sprintf(format, args...)
	}
}

// hide notes a secret. A short value is none, and would be found all over.
func (s *Server) hide(value, shown string) {
	s.Secrets.Add(value, shown)
}

// home replaces a leading ~, as a shell would have.
func home(path string) string {
	folder, err := os.UserHomeDir()
	if err == nil && (path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "~"+string(filepath.Separator))) {
		return folder + path[1:]
	}
	return path
}

// homeInArgument also replaces the ~ of --flag=~/path.
func homeInArgument(arg string) string {
	flag, value, _ := strings.Cut(arg, "=")
	if strings.HasPrefix(flag, "-") && strings.HasPrefix(value, "~/") {
		return flag + "=" + home(value)
	}
	return home(arg)
}

func (s *Server) readNamedFile(n node, path string) string {
	n.file.sources.add(path)
	text, err := textfile.ReadFile(path, maxFile)
	if err != nil {
		s.lacks(n, "%v", err)
	}
	return text
}
