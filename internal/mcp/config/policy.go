package mcpconfig

import (
	"slices"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/policy"
)

// A Policy says which tools a program may call.
type Policy = policy.Policy

// Rules returns all the policies that hold for the server's tools.
func (s *Server) Rules() policy.Rules {
	return policy.Rules{Names: slices.Compact([]string{s.Name, s.Provider, names.Stripped(s.Name)}), Policies: s.Policies}
}

// Refusal returns why a tool may not be called, or "" if it may.
func (s *Server) Refusal(tool string, readOnly bool) string {
	return s.Rules().Refusal(tool, readOnly)
}

// NeedsConfirmation reports whether a person must approve each call of a tool.
func (s *Server) NeedsConfirmation(tool string, readOnly bool) bool {
	return s.Rules().NeedsApproval(tool, readOnly)
}

// Matches reports whether any pattern covers a tool of this server.
func (s *Server) Matches(patterns []string, tool string) bool {
	return s.Rules().Matches(patterns, tool)
}
