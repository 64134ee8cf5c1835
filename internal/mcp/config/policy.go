package mcpconfig

import (
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
)

// A Policy says which tools a program may call. A pattern is TOOL or SERVER.TOOL, under either form of each name,
// and * in it stands for any text.
type Policy struct {
	// Allow, unless it is nil, has the only tools that may be called.
	Allow []string

	// Deny wins over Allow.
	Deny []string

	// ReadOnly denies the tools that their server does not mark with readOnlyHint.
	ReadOnly bool

	// Confirm has the tools of which a person must approve each call. ConfirmWrites adds all without readOnlyHint.
	Confirm       []string
	ConfirmWrites bool
}

// Refusal returns why a tool may not be called, or "" if it may.
func (s *Server) Refusal(tool string, readOnly bool) string {
	for _, policy := range s.Policies {
		switch {
		case s.Matches(policy.Deny, tool):
			return "it is on the deny list"
		case policy.Allow != nil && !s.Matches(policy.Allow, tool):
			return "it is not on the allow list"
		case policy.ReadOnly && !readOnly:
			return "only read-only tools are"
		}
	}
	return ""
}

// NeedsConfirmation reports whether a person must approve each call of a tool.
func (s *Server) NeedsConfirmation(tool string, readOnly bool) bool {
	return slices.ContainsFunc(s.Policies, func(policy Policy) bool {
		return policy.ConfirmWrites && !readOnly || s.Matches(policy.Confirm, tool)
	})
}

// Matches reports whether any pattern covers a tool of this server.
func (s *Server) Matches(patterns []string, tool string) bool {
	for _, pattern := range patterns {
		for _, prefix := range []string{"", s.Name + ".", s.Provider + "."} {
			if match(pattern, prefix+tool) || match(pattern, prefix+names.Identifier(tool)) {
				// A leading * must not take the server's name for the tool's: *file* is not all of "filesystem".
				if prefix == "" || strings.Contains(pattern, ".") {
					return true
				}
			}
		}
	}
	return false
}

// match is not path.Match, whose * stops at a slash: a tool's name may have one.
func match(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 || !ok {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}
