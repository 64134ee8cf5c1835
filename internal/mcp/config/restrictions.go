package mcpconfig

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
)

// Each client has its own keys for withholding a server or a tool. To ignore one would grant what the user withheld,
// so this file reads all that it knows. unread.go warns of the others, and mentions.go finds those that are about a server.

// readPolicy reads the keys that may stand both in an entry and at the top level.
func readPolicy(holder node) Policy {
	policy := Policy{ReadOnly: holder.member("readOnly").flag(false)}
	policy.Allow = holder.member("allow", "allowTools", "allowedTools", "includeTools", "enabledTools").texts()
	for _, key := range []string{"deny", "denyTools", "deniedTools", "excludeTools", "disabledTools"} {
		policy.Deny = append(policy.Deny, holder.member(key).texts()...)
	}
	if confirm := holder.member("confirm"); confirm.is('t') || confirm.is('f') {
		policy.ConfirmWrites = confirm.flag(false)
	} else {
		policy.Confirm = confirm.texts()
	}
	policy.ConfirmExcept = holder.member("confirmExcept").texts()
	for _, item := range holder.member("rules").items() {
		var rule policyRule
		if err := json.Unmarshal(item.json(), &rule); err != nil {
			item.fail("%v", err)
		}
		policy.Rules = append(policy.Rules, rule)
	}
	return policy
}

func readEntryPolicies(entry node) []Policy {
	policies := []Policy{readPolicy(entry)}
	for _, more := range entry.member("policies").items() {
		policies = append(policies, readPolicy(more))
		warnOfUnreadKeys(more)
	}

	var policy Policy
	switch tools := entry.member("tools"); {
	case tools.is('{'):
		policy = readToolSettings(tools)
	case tools.is('"'): // Copilot's allow list, as one text
		policy.Allow = append([]string{}, strings.FieldsFunc(tools.text(), func(r rune) bool { return r == ',' || r == ' ' })...)
	default:
		policy.Allow = tools.texts()
	}
	switch fold(entry.member("defaultToolsApprovalMode").text()) { // Codex
	case "prompt":
		policy.Confirm = []string{"*"}
	case "writes":
		policy.ConfirmWrites = true
	}
	return appendPolicy(policies, policy)
}

// readToolSettings reads an object with a member for each tool: a flag, or Codex's settings.
func readToolSettings(tools node) (policy Policy) {
	for _, tool := range tools.members() {
		if !tool.is('{') {
			if !tool.flag(true) {
				policy.Deny = append(policy.Deny, tool.key)
			}
			continue
		}
		if isDisabled(tool) {
			policy.Deny = append(policy.Deny, tool.key)
		}
		if mode := fold(tool.member("approvalMode").text()); mode == "prompt" || mode == "writes" {
			policy.Confirm = append(policy.Confirm, tool.key)
		}
		warnOfUnreadKeys(tool)
	}
	return policy
}

// appendPolicy leaves out a policy that says nothing.
func appendPolicy(policies []Policy, p Policy) []Policy {
	if !p.Restricts() {
		return policies
	}
	return append(policies, p)
}

// restrictions are those that a client keeps outside a server's entry.
type restrictions struct {
	excluded    []string
	denials     []node     // the lists of excluded that are about the servers in their own file
	allowed     [][]string // a server must be on each of these lists
	rules       []rule
	profiles    []node // Zed's: which servers and tools its agent may use
	permissions []node // Zed's: what its agent may use unasked
	switches    []node // opencode's: patterns of SERVER_TOOL, of which the last that matches decides

	holders    []node
	understood map[nodeID]bool // the members of holders that all this was read from
}

// A rule denies tools, or has them confirmed. Its pattern has the server's name in it, as its client spells that.
type rule struct {
	pattern string
	confirm bool
	source  node
}

// readRestrictions takes top levels of files, and the settings of projects.
func readRestrictions(holders ...node) *restrictions {
	r := &restrictions{holders: holders, understood: map[nodeID]bool{}}
	for _, holder := range holders {
		r.readServerLists(holder)
		r.readRules(holder)
		r.readZed(holder.member("agent", "assistant").lenient())
		for _, switches := range []node{holder.member("tools"), holder.member("permission")} {
			if switches.is('{') || switches.is('"') {
				r.switches = append(r.switches, switches)
				r.understand(slices.DeleteFunc(switches.lenient().members(), func(n node) bool { return n.is('{') || n.is('[') })...)
			}
		}
	}
	return r
}

func (r *restrictions) readServerLists(holder node) {
	gemini := holder.member("mcp").lenient()
	for _, list := range []node{
		gemini.member("excluded"), holder.member("excludeMCPServers"), holder.member("disabledMcpServers"), holder.member("deniedMcpServers"),
	} {
		r.understand(list)
		r.denials = append(r.denials, list)
		r.excluded = append(r.excluded, serverNames(list)...)
	}
	refused := holder.member("disabledMcpjsonServers")
	r.understand(refused)
	r.excluded = append(r.excluded, serverNames(refused)...)
	for _, list := range []node{gemini.member("allowed"), holder.member("allowMCPServers"), holder.member("allowedMcpServers")} {
		if list.is('[') {
			r.understand(list)
			r.allowed = append(r.allowed, serverNames(list))
		}
	}
}

// serverNames reads a list of names, or Claude Code's list of {"serverName": …}.
func serverNames(list node) (names []string) {
	if isServer(list) { // in opencode's file, a server that happens to have the list's name
		return nil
	}
	for _, item := range list.items() {
		if item.is('{') && !item.member("serverName").present() {
			item.warn("%s does not name a server, and has no effect here", item.key)
			continue
		}
		if item.is('{') {
			item = item.member("serverName")
		}
		names = append(names, strings.TrimSpace(item.text()))
	}
	return names
}

func (r *restrictions) readRules(holder node) {
	add := func(list node, prefix string, confirm bool) {
		for _, item := range list.items() {
			if pattern := strings.TrimSpace(item.text()); strings.HasPrefix(pattern, prefix) || pattern == "*" {
				r.understood[item.id()] = !strings.Contains(pattern, "(") // that is a condition on the input
				r.rules = append(r.rules, rule{pattern, confirm, list})
			}
		}
	}
	claude := holder.member("permissions").lenient()
	add(claude.member("deny"), "mcp__", false)
	add(claude.member("ask"), "mcp__", true)
	add(holder.member("disallowedTools"), "", false)
	excluded := holder.member("excludeTools")
	r.understand(excluded)
	for _, pattern := range excluded.texts() { // a plain name there is part of the shared policy
		if isQualified(pattern) {
			r.rules = append(r.rules, rule{pattern, false, excluded})
		}
	}
	if gemini := holder.member("tools").lenient().member("exclude"); gemini.is('[') {
		add(gemini, "", false)
	}
}

func (r *restrictions) readZed(agent node) {
	permissions := agent.member("toolPermissions").lenient()
	r.permissions = append(r.permissions, permissions)
	for _, tool := range permissions.member("tools").lenient().members() {
		mode := zedMode(tool)
		if len(tool.lenient().members()) == 1 && mode != "" { // patterns for the input are not understood
			r.understand(tool)
		}
		if strings.HasPrefix(tool.key, "mcp:") && (mode == "deny" || mode == "confirm") {
			r.rules = append(r.rules, rule{tool.key, mode == "confirm", tool})
		}
	}
	chosen := agent.member("defaultProfile")
	for _, profile := range agent.member("profiles").lenient().members() {
		isDefault := profile.key == chosen.text() || !chosen.present() && profile.key == "write"
		switch {
		case isDefault:
			r.understand(profile)
			r.profiles = append(r.profiles, profile.lenient())
		case len(profile.lenient().member("contextServers").members()) > 0:
			profile.warn("the tools chosen for the profile %q have no effect here: only those of the default profile do", profile.key)
		}
	}
	// In opencode's file this key holds agents, each with switches of its own.
	for _, each := range agent.members() {
		own := each.lenient()
		if fold(each.key) != "toolpermissions" && (own.member("tools").present() || own.member("permission").present()) {
			each.warn("the tools chosen for the agent %q have no effect here", each.key)
		}
	}
}

func zedMode(holder node) string {
	return fold(holder.lenient().member("default", "defaultMode").text())
}

// zedTools returns the tools of a server whose own default is one that is wanted. It is never nil.
func zedTools(permissions node, server string, isWanted func(mode string) bool) []string {
	tools := []string{}
	for _, tool := range permissions.member("tools").lenient().members() {
		if name, isOurs := strings.CutPrefix(tool.key, "mcp:"+server+":"); isOurs && isWanted(zedMode(tool)) {
			tools = append(tools, name)
		}
	}
	return tools
}

// zedDefaultPolicy is about the tools of a server that have no default of their own.
func zedDefaultPolicy(permissions node, server string) Policy {
	own := zedTools(permissions, server, func(mode string) bool { return mode != "" })
	switch zedMode(permissions) {
	case "deny":
		return Policy{Allow: own}
	case "confirm":
		return Policy{Confirm: []string{"*"}, ConfirmExcept: own}
	}
	return Policy{}
}

func (r *restrictions) excludes(server string) bool {
	isNamed := func(name string) bool { return strings.EqualFold(name, server) }
	lacks := func(list []string) bool { return !slices.ContainsFunc(list, isNamed) }
	return slices.ContainsFunc(r.excluded, isNamed) || slices.ContainsFunc(r.allowed, lacks)
}

// policies returns what the restrictions mean for one server's tools.
func (r *restrictions) policies(server string) (policies []Policy) {
	var ruled Policy
	for _, each := range r.rules {
		pattern, applies := toolPattern(each.pattern, server)
		if applies && each.confirm {
			ruled.Confirm = append(ruled.Confirm, pattern)
		} else if applies {
			ruled.Deny = append(ruled.Deny, pattern)
		}
	}
	policies = appendPolicy(policies, ruled)
	for _, profile := range r.profiles {
		policies = appendPolicy(policies, profilePolicy(profile, server))
	}
	for _, permissions := range r.permissions {
		policies = appendPolicy(policies, zedDefaultPolicy(permissions, server))
	}
	for _, switches := range r.switches {
		policies = appendPolicy(policies, switchesPolicy(switches, server))
	}
	return policies
}

// toolPattern takes the server's name out of mcp__SERVER__TOOL, SERVER__TOOL, mcp_SERVER_TOOL or mcp:SERVER:TOOL.
func toolPattern(pattern, server string) (tool string, applies bool) {
	var prefixes []string
	for _, name := range []string{server, safeName(server), "*"} {
		if pattern == "mcp__"+name {
			return "*", true
		}
		prefixes = append(prefixes, "mcp__"+name+"__", name+"__", "mcp_"+name+"_", "mcp:"+name+":")
	}
	for _, prefix := range prefixes {
		if tool, found := strings.CutPrefix(pattern, prefix); found {
			return tool, true
		}
	}
	for _, prefix := range prefixes {
		if tool, applies := afterPrefix(pattern, prefix); applies {
			return tool, true
		}
	}
	return pattern, !isQualified(pattern)
}

func isQualified(pattern string) bool {
	return strings.Contains(pattern, "__") || strings.HasPrefix(pattern, "mcp_") || strings.HasPrefix(pattern, "mcp:")
}

// afterPrefix returns what a pattern says of the names that start with a prefix, once that is taken off.
func afterPrefix(pattern, prefix string) (rest string, applies bool) {
	if rest, found := strings.CutPrefix(pattern, prefix); found {
		return rest, true
	}
	before, after, hasStar := strings.Cut(pattern, "*")
	return "*" + after, hasStar && strings.HasPrefix(prefix, before)
}

// safeName is a server's name as clients put it into the names of tools.
func safeName(server string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, server)
}

func profilePolicy(profile node, server string) Policy {
	var tools node
	for _, each := range profile.member("contextServers").members() {
		if each.key == server {
			tools = each.member("tools")
		}
	}
	policy := readToolSettings(tools)
	if !profile.member("enableAllContextServers").flag(true) {
		policy.Allow = []string{}
		for _, tool := range tools.members() {
			policy.Allow = append(policy.Allow, tool.key)
		}
	}
	return policy
}

// switchesPolicy may be stricter than opencode: a later switch undoes an earlier one only if that was for all tools.
func switchesPolicy(switches node, server string) (policy Policy) {
	members := switches.lenient().members()
	if switches.is('"') {
		switches.key = "*"
		members = []node{switches}
	}
	for _, member := range members {
		pattern, applies := afterPrefix(member.key, safeName(server)+"_")
		if !applies || member.is('{') || member.is('[') {
			continue
		}
		word := fold(member.text())
		if pattern == "*" {
			policy = Policy{}
		}
		switch {
		case (word == "false" || word == "deny") && pattern == "*":
			policy.Allow = []string{}
		case word == "false" || word == "deny":
			policy.Deny = append(policy.Deny, pattern)
		case policy.Allow != nil:
			policy.Allow = append(policy.Allow, pattern)
		}
		if word == "ask" {
			policy.Confirm = append(policy.Confirm, pattern)
		}
	}
	return policy
}

// warnOfIdleNames is needed since a misspelt name excludes nothing.
func (r *restrictions) warnOfIdleNames(entries []entry) {
	var known []string
	for _, e := range entries {
		known = append(known, e.key)
	}
	for _, list := range r.denials {
		for _, name := range serverNames(list) {
			if !slices.ContainsFunc(known, func(server string) bool { return strings.EqualFold(server, name) }) {
				list.warn("%q names %q, which is not a server of this file%s", list.key, names.Shorten(name), names.Suggest(name, known))
			}
		}
	}
	for _, each := range r.rules {
		applies := func(server string) bool {
			_, applies := toolPattern(each.pattern, server)
			return applies
		}
		if !slices.ContainsFunc(known, applies) {
			each.source.warn("%q is about no server of this file", names.Shorten(each.pattern))
		}
	}
}

// warnOfOtherProjects says so if a server is used here although it is turned off for some other project.
func warnOfOtherProjects(l layout, servers []*Server) {
	for _, s := range servers {
		for _, project := range l.settings.member("projects").lenient().members() {
			if slices.Contains(serverNames(project.lenient().member("disabledMcpServers")), s.Name) {
				project.warn("server %q is turned off for %s, but not for the working directory, so it is used", s.Name, project.key)
				break
			}
		}
	}
}
