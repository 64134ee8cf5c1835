package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
)

// Providers are those of one run.
type Providers []names.Provider

// mostShown bounds the names in one piece of advice.
const mostShown = 8

func (p Providers) find(name string) *names.Provider {
	i := slices.IndexFunc(p, func(provider names.Provider) bool { return provider.Name == name })
	if i < 0 {
		return nil
	}
	return &p[i]
}

// resembling returns the provider whose name differs from this one only in case or punctuation, or "".
func (p Providers) resembling(name string) string {
	for _, provider := range p {
		if names.Bare(provider.Name) == names.Bare(name) {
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

func hasTool(p *names.Provider, member string) bool {
	return slices.ContainsFunc(p.Tools, func(tool string) bool { return slices.Contains(names.Forms(tool), member) })
}

// ForImport returns what to say of a specifier that names a provider and no module: a sentence and a space, or "".
func ForImport(specifier string, providers Providers) string {
	isSeparator := func(r rune) bool { return r == '/' || r == ':' || r == '@' || r == '.' }
	for _, part := range strings.FieldsFunc(specifier, isSeparator) {
		provider := providers.find(providers.resembling(part))
		if provider == nil {
			continue
		}
		example := provider.Name + ".tool(…)"
		if len(provider.Tools) > 0 {
			example = provider.Call(0)
		}
		return fmt.Sprintf("%s is a global, and needs no import: call its tools as in await %s. ", provider.Name, example)
	}
	if len(providers) > 0 && slices.Contains([]string{"tools", "codemode", "mcp", "servers"}, names.Bare(specifier)) {
		return fmt.Sprintf("Each provider is a global, and needs no import: %s. ", providers.names())
	}
	return ""
}
