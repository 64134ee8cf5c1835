package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/names"
)

// A nameError says that a name reaches no tool, or several.
type nameError struct{ error }

func isNameError(err error) bool {
	_, ok := errors.AsType[nameError](err)
	return ok
}

func denied(message string) error { return errors.New(message) }

// Finder returns a [codemode.Provider.Find] over the provider's Tools, with the executor's rules for names.
func Finder(provider codemode.Provider) func(ctx context.Context, name string) (codemode.Tool, error) {
	index := sync.OnceValue(func() map[string][]int {
		reach := map[string][]int{}
		for i, tool := range provider.Tools {
			form := names.Identifier(tool.Name)
			reach[form] = append(reach[form], i)
		}
		for i, tool := range provider.Tools {
			reach[tool.Name] = []int{i} // an exact name wins
		}
		return reach
	})
	return func(_ context.Context, name string) (codemode.Tool, error) {
		reached := index()[name]
		if len(reached) == 1 {
			return provider.Tools[reached[0]], nil
		}
		var known []string
		if len(reached) == 0 {
			for _, tool := range provider.Tools {
				known = append(known, tool.Name)
			}
			return codemode.Tool{}, nameError{fmt.Errorf("Tool %q not found%s", names.Shorten(name), names.Suggest(name, known))}
		}
		for _, i := range reached {
			known = append(known, fmt.Sprintf("%s[%q]", provider.Name, provider.Tools[i].Name))
		}
		return codemode.Tool{}, nameError{fmt.Errorf("Tool %q is ambiguous. Call %s", names.Shorten(name), strings.Join(known, " or "))}
	}
}
