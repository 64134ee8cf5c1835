package mcp

import (
	"fmt"
	"slices"

	"github.com/codemode/codemode/internal/jsonx"
)

// narrowed returns the running servers with what an edit of their file takes away, and nothing that it adds. A program
// that has a tool for files may have made the edit, and must not get more tools or start a command by it.
func narrowed(running, edited []*Server, warn func(message string)) (servers []*Server) {
	const advice = "Restart to apply that"
	for _, wanted := range edited {
		at := slices.IndexFunc(running, func(server *Server) bool { return server.Name == wanted.Name })
		if at < 0 {
			warn(fmt.Sprintf("The edited file adds %q, which is not started. %s", wanted.Name, advice))
			continue
		}
		server := *running[at]
		isWider := len(uncovered(server.Policies, wanted.Policies)) > 0 || wanted.Parallel && !server.Parallel
		server.Policies = slices.Concat(server.Policies, uncovered(wanted.Policies, server.Policies))
		server.Parallel = server.Parallel && wanted.Parallel
		server.ReadOnlyTools = slices.DeleteFunc(slices.Clone(server.ReadOnlyTools), func(pattern string) bool {
			return !slices.Contains(wanted.ReadOnlyTools, pattern)
		})
		switch {
		case !reachedAlike(&server, wanted):
			warn(fmt.Sprintf("The edited file changes how %q is reached, which stays as it was. %s", wanted.Name, advice))
		case isWider || !isSubset(wanted.ReadOnlyTools, server.ReadOnlyTools):
			warn(fmt.Sprintf("The edited file lifts a restriction of %q, which still holds. %s", wanted.Name, advice))
		}
		servers = append(servers, &server)
	}
	return servers
}

// uncovered returns the policies that restrict something, and that none of some others covers.
func uncovered(policies, others []Policy) []Policy {
	return slices.DeleteFunc(slices.Clone(policies), func(policy Policy) bool {
		return !policy.Restricts() || slices.ContainsFunc(others, func(other Policy) bool { return covers(other, policy) })
	})
}

// covers reports whether one policy plainly restricts all that another does.
func covers(one, other Policy) bool {
	hasRules := isSubset(ruleTexts(other), ruleTexts(one))
	return hasRules && isSubset(other.Deny, one.Deny) && isSubset(other.Confirm, one.Confirm) &&
		(other.Allow == nil || one.Allow != nil && isSubset(one.Allow, other.Allow)) &&
		(one.ReadOnly || !other.ReadOnly) && (one.ConfirmWrites || !other.ConfirmWrites) && isSubset(one.ConfirmExcept, other.ConfirmExcept)
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(pattern string) bool { return !slices.Contains(all, pattern) })
}

func ruleTexts(policy Policy) (texts []string) {
	for _, rule := range policy.Rules {
		texts = append(texts, string(jsonx.Marshal(rule)))
	}
	return texts
}
