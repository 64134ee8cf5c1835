package mcpconfig

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

// readTimeouts follows Codex's keys, and the "timeout" of several clients. That is in seconds for Cline and Roo Code, which
// allow an hour at most, and in milliseconds for Gemini CLI and opencode. opencode's is for the start.
func (s *Server) readTimeouts(e entry) {
	const mostSeconds = 3600
	s.StartTimeout = cmp.Or(e.member("startupTimeoutSec").duration(time.Second), e.member("startupTimeoutMs").duration(time.Millisecond))
	s.ToolTimeout = e.member("toolTimeoutSec").duration(time.Second)

	timeout := e.member("timeout")
	switch milliseconds := timeout.duration(time.Millisecond); {
	case slices.Equal(e.list, []string{"mcp"}):
		s.StartTimeout = cmp.Or(s.StartTimeout, milliseconds)
	case milliseconds > mostSeconds*time.Millisecond || filepath.Base(e.file.folder()) == ".gemini":
		s.ToolTimeout = cmp.Or(s.ToolTimeout, milliseconds)
	default:
		s.ToolTimeout = cmp.Or(s.ToolTimeout, timeout.duration(time.Second))
	}
}

// duration is zero if the node is absent. Any other value only gets a warning, since it is another client's to refuse.
func (n node) duration(unit time.Duration) time.Duration {
	const longest = 30 * 24 * time.Hour
	literal, _ := n.value.(hujson.Literal)
	count, err := strconv.ParseFloat(strings.ReplaceAll(literal.String(), "_", ""), 64)
	if err == nil && count >= 0 {
		return time.Duration(min(count*float64(unit), float64(longest)))
	}
	if n.present() {
		n.warn("%q has no effect, since it is not a number from 0 up", n.key)
	}
	return 0
}
