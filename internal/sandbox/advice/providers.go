package advice

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/codemode/codemode/internal/names"
)

// A Provider is a global of the program, and the names of its tools.
type Provider struct {
	Name  string
	Tools []string
}

// Providers are those of one run.
type Providers []Provider

// mostShown bounds the names in one piece of advice.
const mostShown = 8

// fold drops all that differs between github.list_issues, github__list-issues and githubListIssues.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func (p Providers) find(name string) *Provider {
	i := slices.IndexFunc(p, func(provider Provider) bool { return provider.Name == name })
	if i < 0 {
		return nil
	}
	return &p[i]
}

// resembling returns the provider whose name differs from this one only in case or punctuation, or "".
func (p Providers) resembling(name string) string {
	for _, provider := range p {
		if fold(provider.Name) == fold(name) {
			return provider.Name
		}
	}
	return ""
}

func (p Providers) names() string {
	var shown []string
	for _, provider := range p[:min(len(p), mostShown)] {
		shown = append(shown, provider.Name)
	}
	if len(p) > mostShown {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

// spell returns how to call the tools that a path may have been meant for, or "". A path that ends in a provider and
// a tool, however joined, is the best guess; then the longest end of it that is a tool's name.
func (p Providers) spell(path []string) string {
	whole := fold(strings.Join(path, ""))
	found := p.matching(func(provider, tool string) bool { return strings.HasSuffix(whole, provider+tool) })
	for i := 0; i < min(len(path), mostShown) && found == nil; i++ {
		end := fold(strings.Join(path[i:], ""))
		found = p.matching(func(_, tool string) bool { return tool == end })
	}
	return strings.Join(found[:min(len(found), mostShown)], " or ")
}

func (p Providers) matching(matches func(provider, tool string) bool) (spellings []string) {
	for _, provider := range p {
		folded := fold(provider.Name)
		for i, tool := range provider.Tools {
			if form := fold(tool); form != "" && matches(folded, form) {
				spellings = append(spellings, provider.spelling(i)+"(…)")
			}
		}
	}
	return spellings
}

func (p *Provider) spelling(tool int) string {
	member := names.Members(p.Tools)[tool]
	switch {
	case names.Unbound(member):
		return fmt.Sprintf("__callTool.bind(null, %q, %q)", p.Name, member)
	case names.IsIdentifier(member):
		return p.Name + "." + member
	}
	return fmt.Sprintf("%s[%q]", p.Name, member)
}

func (p *Provider) has(member string) bool {
	return slices.ContainsFunc(p.Tools, func(tool string) bool { return tool == member || names.Identifier(tool) == member })
}

func (p *Provider) nearest(path []string) string {
	return names.Suggest(strings.Join(path, "_"), names.Members(p.Tools))
}

// ForImport returns what to say of a specifier that names a provider and no module: a sentence and a space, or "".
func ForImport(specifier string, providers Providers) string {
	isSeparator := func(r rune) bool { return r == '/' || r == ':' || r == '@' || r == '.' }
	for _, part := range strings.FieldsFunc(specifier, isSeparator) {
		provider := providers.find(providers.resembling(part))
		if provider == nil {
			continue
		}
		example := provider.Name + ".tool"
		if len(provider.Tools) > 0 {
			example = provider.spelling(0)
		}
		return fmt.Sprintf("%s is a global, and needs no import: call its tools as in await %s(…). ", provider.Name, example)
	}
	if len(providers) > 0 && slices.Contains([]string{"tools", "codemode", "mcp", "servers"}, fold(specifier)) {
		return fmt.Sprintf("Each provider is a global, and needs no import: %s. ", providers.names())
	}
	return ""
}
