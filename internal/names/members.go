package names

// Members returns the one name under which each of a provider's tools is shown: its identifier form, or its own name
// where that form would reach another tool, or none.
func Members(tools []string) []string {
	members := make([]string, len(tools))
	sharing := map[string]int{} // how many tools have each identifier form
	for i, tool := range tools {
		members[i] = Identifier(tool)
		sharing[members[i]]++
	}
	for i, tool := range tools {
		if sharing[members[i]] > 1 || Unbound(members[i]) {
			members[i] = tool
		}
	}
	return members
}

// Unbound reports whether a provider cannot have such a member, since awaiting or serialising it would call the tool.
func Unbound(member string) bool { return member == "then" || member == "toJSON" }
