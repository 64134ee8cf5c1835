package mcpconfig

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/subosito/gotenv"
)

// readEnvFile adds the variables of a .env file to a server's.
func (s *Server) readEnvFile(n node) {
	path := home(s.expand(n))
	if !filepath.IsAbs(path) {
		n.file.usesWorkspace = true
		path = filepath.Join(n.file.workspace(), path)
	}

	// Passwords have $ and # in them, which the parser would take for a variable and a comment. So it is shown escapes
	// with a zero byte, which no variable can hold.
	text := strings.ReplaceAll(s.readNamedFile(n, path), "$", "\x00d")
	text = regexp.MustCompile(`[^\s"'#]#+`).ReplaceAllStringFunc(text, func(s string) string { return strings.ReplaceAll(s, "#", "\x00h") })
	unescape := strings.NewReplacer("\x00d", "$", "\x00h", "#")

	variables, err := gotenv.Unmarshal(text)
	if err != nil { // which quotes the line, and so perhaps a secret
		s.lacks(n, "%s has a line that is not NAME=VALUE, or a quote that is not closed", path)
	}
	for name, value := range variables {
		s.Env[name] = unescape.Replace(value)
	}
}
