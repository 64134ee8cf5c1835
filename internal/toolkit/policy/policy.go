// Package policy decides which tools a program may call, and which of them need a person's approval.
package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolset"
)

// A Policy says which tools a program may call. A pattern is TOOL or PROVIDER.TOOL, under either form of each name,
// and * in it stands for any text.
type Policy struct {
	// Allow, unless it is nil, has the only tools that may be called.
	Allow []string `json:"allow,omitzero"`

	// Deny wins over Allow.
	Deny []string `json:"deny,omitempty"`

	// ReadOnly denies the tools that are not marked read-only.
	ReadOnly bool `json:"readOnly,omitempty"`

	// Confirm has the tools of which a person must approve each call. ConfirmWrites adds all that are not read-only.
	Confirm       []string `json:"confirm,omitempty"`
	ConfirmWrites bool     `json:"confirmWrites,omitempty"`

	// ConfirmExcept has the tools that this policy leaves unconfirmed after all. Another policy may still have them confirmed.
	ConfirmExcept []string `json:"confirmExcept,omitempty"`

	// Rules judge each call by its argument, and by the calls before it.
	Rules []Rule `json:"rules,omitempty"`
}

// Rules are the policies that hold for one provider. A tool must pass all of them.
type Rules struct {
	// Names are those by which a pattern may name the provider: its identifier, and its name in a configuration file.
	Names []string

	Policies []Policy
}

// Refusal returns why a tool may not be called, or "" if it may.
func (r Rules) Refusal(tool string, readOnly bool) string {
	for _, policy := range r.Policies {
		switch {
		case r.matchesAnyCase(policy.Deny, tool):
			return "it is on the deny list"
		case policy.Allow != nil && !r.Matches(policy.Allow, tool):
			return "it is not on the allow list"
		case policy.ReadOnly && !readOnly:
			return "only read-only tools are"
		}
	}
	return ""
}

// NeedsApproval reports whether a person must approve each call of a tool.
func (r Rules) NeedsApproval(tool string, readOnly bool) bool {
	return slices.ContainsFunc(r.Policies, func(policy Policy) bool {
		isCovered := policy.ConfirmWrites && !readOnly || r.matchesAnyCase(policy.Confirm, tool)
		return isCovered && !r.Matches(policy.ConfirmExcept, tool)
	})
}

// Matches reports whether any pattern covers a tool of this provider.
func (r Rules) Matches(patterns []string, tool string) bool {
	return r.matchesBy(match, patterns, tool)
}

// matchesAnyCase is for the patterns that restrict, where a slip of case must not let a tool through.
func (r Rules) matchesAnyCase(patterns []string, tool string) bool {
	return r.matchesBy(func(pattern, name string) bool { return match(strings.ToLower(pattern), strings.ToLower(name)) }, patterns, tool)
}

func (r Rules) matchesBy(match func(pattern, name string) bool, patterns []string, tool string) bool {
	if len(patterns) == 0 {
		return false
	}
	forms := names.Forms(tool)
	for _, pattern := range patterns {
		if slices.ContainsFunc(forms, func(form string) bool { return match(pattern, form) }) {
			return true
		}
		// A leading * must not take the provider's name for the tool's: *file* is not all of "filesystem".
		if !strings.Contains(pattern, ".") {
			continue
		}
		for _, provider := range r.Names {
			if slices.ContainsFunc(forms, func(form string) bool { return match(pattern, provider+"."+form) }) {
				return true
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
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// Apply returns the provider as the rules leave it. Refused tools are not listed, and a call of one says why. The
// tools that need a person have NeedsApproval set.
//
// If the provider has a Find, each call is judged by the tool that it finds then, whatever the program was told.
func (r Rules) Apply(provider codemode.Provider) codemode.Provider {
	if !slices.ContainsFunc(r.Policies, Policy.Restricts) {
		return provider
	}
	provider.Restrictions = slices.Concat(provider.Restrictions, r.restrictions())
	find := provider.Find
	if find == nil {
		find = toolset.Finder(provider)
	}
	all := provider.Tools
	provider.Tools = nil
	for _, tool := range all {
		if r.Refusal(tool.Name, tool.ReadOnly) == "" {
			provider.Tools = append(provider.Tools, r.mark(tool))
		}
	}
	findAllowed := toolset.Finder(provider)

	provider.Find = func(ctx context.Context, name string) (codemode.Tool, error) {
		tool, err := find(ctx, name)
		if _, isUnknown := errors.AsType[toolset.NameError](err); isUnknown {
			// Only the allowed tools may be suggested, or make a name ambiguous.
			allowed, allowedErr := findAllowed(ctx, name)
			if allowedErr != nil {
				return codemode.Tool{}, allowedErr
			}
			tool, err = find(ctx, allowed.Name)
		}
		if err != nil {
			return codemode.Tool{}, err
		}
		refusal := r.Refusal(tool.Name, tool.ReadOnly)
		if refusal != "" {
			return codemode.Tool{}, dispatch.Denied(fmt.Sprintf("Tool %q is not allowed: %s", names.Shorten(name), refusal))
		}
		return r.mark(tool), nil
	}
	return provider
}

func (r Rules) mark(tool codemode.Tool) codemode.Tool {
	tool.NeedsApproval = tool.NeedsApproval || r.NeedsApproval(tool.Name, tool.ReadOnly)
	for _, rule := range r.rulesOf(tool.Name) {
		tool.Description += "\nRule: " + rule.String() + "."
	}
	return tool
}

func (r Rules) rulesOf(tool string) (rules []*Rule) {
	for _, policy := range r.Policies {
		for i := range policy.Rules {
			if r.matchesAnyCase([]string{policy.Rules[i].Tool}, tool) {
				rules = append(rules, &policy.Rules[i])
			}
		}
	}
	return rules
}

// Restricts reports whether a policy can refuse or hold any call.
func (p Policy) Restricts() bool {
	return p.Allow != nil || len(p.Deny) > 0 || p.ReadOnly || len(p.Confirm) > 0 || p.ConfirmWrites || len(p.Rules) > 0
}

// Patterns returns all the patterns of a policy, so that those that match no tool can be reported.
func (p Policy) Patterns() []string { return slices.Concat(p.Allow, p.restricting()) }

func (p Policy) restricting() []string {
	patterns := slices.Concat(p.Deny, p.Confirm)
	for _, rule := range p.Rules {
		patterns = append(patterns, rule.Tool)
	}
	return patterns
}
