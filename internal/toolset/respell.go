package toolset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/names"
)

// Respell returns an error that gives a tool's right spelling, if err says that the tool was not found, and it is
// another provider's or has its provider's name joined to its own. Otherwise it returns err.
func (t *Set) Respell(providerName, name string, err error) error {
	notFound := fmt.Sprintf("Tool %q not found", names.Shorten(name))
	unknown, isUnknown := errors.AsType[NameError](err)
	if !isUnknown || !strings.HasPrefix(string(unknown), notFound) {
		return err
	}
	bare := names.Bare(name)
	providers := make([]names.Provider, len(t.providers))
	for i, p := range t.providers {
		isOwn := p.Name == providerName && slices.ContainsFunc(p.names, func(tool string) bool { return names.Bare(tool) == bare })
		if isOwn { // it is among the nearest names already
			return err
		}
		providers[i] = names.Provider{Name: p.Name, Tools: p.names}
	}
	calls := names.Respell([]string{name}, providers)
	if calls == "" || t.provider(providerName) == nil {
		return err
	}
	return NameError(fmt.Sprintf("%s in %s. Call it as %s", notFound, providerName, calls))
}

// A NameError says that no tool, or more than one, answers to a name.
type NameError string

func (e NameError) Error() string { return string(e) }
