package names

import (
	"fmt"
	"strings"
	"unicode"
)

// A Provider is a global of a program, and the names of its tools.
type Provider struct {
	Name  string
	Tools []string
}

// Bare drops all that differs between github.list_issues, github__list-issues and githubListIssues.
func Bare(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Respell returns how to call the tools that a path such as a.b.c may have been meant for, or "". A path that ends in a
// provider and a tool, however joined, is the best guess; then the longest end of it that is a tool's name.
func Respell(path []string, providers []Provider) string {
	const longestPath = 8
	path = path[max(len(path)-longestPath, 0):]
	whole := Bare(strings.Join(path, ""))
	found := matching(providers, func(provider, tool string) bool { return strings.HasSuffix(whole, provider+tool) })
	for i := 0; i < len(path) && found == nil; i++ {
		end := Bare(strings.Join(path[i:], ""))
		found = matching(providers, func(_, tool string) bool { return tool == end })
	}
	return strings.Join(found, " or ")
}

func matching(providers []Provider, matches func(provider, tool string) bool) (calls []string) {
	for _, provider := range providers {
		name := Bare(provider.Name)
		for i, tool := range provider.Tools {
			if form := Bare(tool); form != "" && len(calls) < suggestions && matches(name, form) {
				calls = append(calls, provider.Call(i))
			}
		}
	}
	return calls
}

// Call returns how a program calls one of the tools.
func (p Provider) Call(tool int) string {
	member := Members(p.Tools)[tool]
	switch {
	case Unbound(member):
		return fmt.Sprintf("__callTool(%q, %q, …)", p.Name, member)
	case IsIdentifier(member):
		return p.Name + "." + Shorten(member) + "(…)"
	}
	return fmt.Sprintf("%s[%q](…)", p.Name, Shorten(member))
}

// Spell returns a tool as a program can write it.
func Spell(provider, tool string) string {
	provider, tool = Shorten(provider), Shorten(tool)
	if IsIdentifier(tool) {
		return provider + "." + tool
	}
	return fmt.Sprintf("%s[%q]", provider, tool)
}
