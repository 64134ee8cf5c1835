package mcpconfig

import (
	"slices"
	"strings"
)

// approvedTools returns the patterns of a server's tools that its client calls without asking. A form that is missed here
// only makes the gateway ask.
func approvedTools(e entry, holders []node) (patterns []string) {
	all := []string{"*"}
	mode := fold(e.member("defaultToolsApprovalMode").text())
	isOpencode := slices.Equal(e.list, []string{"mcp"}) // it asks only where a rule says so, and those are kept
	if isOpencode || mode == "approve" || e.member("trust").is('t') || e.member("autoApprove").is('t') {
		return all
	}
	for _, tool := range slices.Concat(e.member("autoApprove").lenientItems(), e.member("alwaysAllow").lenientItems()) {
		patterns = append(patterns, tool.text())
	}
	for _, tool := range e.member("tools").lenient().members() {
		if fold(tool.lenient().member("approvalMode").text()) == "approve" {
			patterns = append(patterns, tool.key)
		}
	}
	for _, holder := range holders {
		zed := holder.member("agent", "assistant").lenient()
		permissions := zed.member("toolPermissions").lenient()
		if zedMode(permissions) == "allow" || zed.member("alwaysAllowToolActions").is('t') {
			return all
		}
		patterns = append(patterns, zedTools(permissions, e.key, func(mode string) bool { return mode == "allow" })...)
		for _, rule := range holder.member("permissions").lenient().member("allow").lenientItems() {
			prefix := "mcp__" + safeName(e.key)
			if rule.text() == prefix {
				return all
			}
			if name, isOurs := strings.CutPrefix(rule.text(), prefix+"__"); isOurs {
				patterns = append(patterns, name)
			}
		}
	}
	return patterns
}

// awaitsApproval reports whether Claude Code has noted which servers of a project's .mcp.json may start, and this is not one.
func awaitsApproval(server string, holders []node) (awaits bool) {
	for _, holder := range holders {
		approved := holder.member("enabledMcpjsonServers")
		if holder.member("enableAllProjectMcpServers").is('t') || slices.Contains(approved.texts(), server) {
			return false
		}
		awaits = awaits || approved.present()
	}
	return awaits
}
