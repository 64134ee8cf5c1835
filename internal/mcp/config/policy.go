package mcpconfig

import (
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/policy"
)

// A Policy says which tools a program may call.
type Policy = policy.Policy

type policyRule = policy.Rule

// ownRules names the server in its entry's rules, so that another entry's rule of the same words has a total of its own.
func (s *Server) ownRules() {
	for _, p := range s.Policies {
		for i := range p.Rules {
			if !strings.HasPrefix(p.Rules[i].Tool, s.Name+".") && !strings.HasPrefix(p.Rules[i].Tool, names.Identifier(s.Name)+".") {
				p.Rules[i].Tool = s.Name + "." + p.Rules[i].Tool
			}
		}
	}
}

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
