// Package toolset checks what a request puts in a program's scope, and finds the tool that a program means by a name.
package toolset

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/names"
)

// A Set is a request's providers, checked and indexed, with its stages and its Dispatch.
type Set struct {
	providers []provider
	Stages    []codemode.Stage
	Dispatch  codemode.Handler
}

type provider struct {
	*codemode.Provider
	*nameIndex
}

// New checks a request's providers. The error is an INVALID_REQUEST.
func New(request *codemode.Request) (*Set, error) {
	tools := &Set{Stages: request.Stages, Dispatch: request.Dispatch}
	if slices.ContainsFunc(tools.Stages, func(stage codemode.Stage) bool { return stage == nil }) {
		return nil, fault.Invalid("a stage of the request is nil")
	}
	for i := range request.Providers {
		switch name := request.Providers[i].Name; {
		case names.Reserved(name):
			return nil, fault.Invalid("Provider name %q is reserved", name)
		case !names.IsIdentifier(name):
			return nil, fault.Invalid("Provider name %q is not a valid JavaScript identifier", name)
		case tools.provider(name) != nil:
			return nil, fault.Invalid("Duplicate provider name %q", name)
		}
		if _, err := limits.ParseRate(request.Providers[i].RateLimit); err != nil {
			return nil, fault.Invalid("Provider %q: %v", request.Providers[i].Name, err)
		}
		indexed, err := index(&request.Providers[i], tools.Dispatch == nil && request.Providers[i].Find == nil)
		if err != nil {
			return nil, err
		}
		tools.providers = append(tools.providers, indexed)
	}
	return tools, nil
}

func index(declared *codemode.Provider, needsCall bool) (provider, error) {
	x, err := indexOf(declared)
	if err != nil {
		return provider{}, err
	}
	for i := 0; needsCall && i < len(declared.Tools); i++ {
		if declared.Tools[i].Call == nil {
			return provider{}, fault.Invalid("Tool %q of provider %q has no Call, and the request has no Dispatch", declared.Tools[i].Name, declared.Name)
		}
	}
	return provider{declared, x}, nil
}

func (t *Set) provider(name string) *provider {
	if i := slices.IndexFunc(t.providers, func(p provider) bool { return p.Name == name }); i >= 0 {
		return &t.providers[i]
	}
	return nil
}

// Declarations returns the providers as the guest is told of them: see workerproto.Run.
//
// If they are long, the JSON begins with a space, and its last line is one more item of the last provider. That has
// each provider's name and the offsets of its two lists, so that the guest can leave a list unread until it is needed.
func (t *Set) Declarations() string {
	const long = 2 << 10
	if len(t.providers) == 0 {
		return ""
	}
	size := 0
	for _, p := range t.providers {
		size += len(p.Name) + len(p.own) + len(p.aliases)
	}
	var text strings.Builder
	text.Grow(size + 64*len(t.providers))
	if size > long {
		text.WriteString(" ")
	}

	var contents [][4]any
	opening := "[["
	for _, p := range t.providers {
		text.WriteString(opening + quoteName(p.Name) + ",") // in ASCII, since the guest counts the offsets in other units
		own := text.Len()
		text.WriteString(p.own)
		text.WriteString(",")
		text.WriteString(p.aliases)
		if size > long {
			contents = append(contents, [4]any{p.Name, own, own + len(p.own) + len(","), text.Len()})
		}
		opening = "],["
	}
	if size > long {
		last, _ := json.Marshal(contents) // strings and numbers cannot fail
		text.WriteString(",\n" + string(last))
	}
	text.WriteString("]]")
	return text.String()
}

// Lookup returns a provider, and the one tool of its list that answers to a name. Either may be nil.
func (t *Set) Lookup(providerName, name string) (*codemode.Provider, *codemode.Tool) {
	p := t.provider(providerName)
	if p == nil {
		return nil, nil
	}
	return p.Provider, p.only(name)
}

// NotFound returns the error for a name that [Set.Lookup] finds no tool for.
func (t *Set) NotFound(providerName, name string) error {
	return t.Respell(providerName, name, t.explain(providerName, name))
}

// only returns the one tool that answers to a name, or nil.
func (p *provider) only(name string) *codemode.Tool {
	if sharing := p.reach[name]; len(sharing) == 1 {
		return &p.Tools[sharing[0]]
	}
	return nil
}

// explain says why no one tool answers to a name.
func (t *Set) explain(providerName, name string) NameError {
	if p := t.provider(providerName); p != nil {
		return p.explain(name)
	}
	var known []string
	for _, other := range t.providers {
		known = append(known, other.Name)
	}
	return NameError(fmt.Sprintf("Tool %q not found: there is no provider %q%s", names.Shorten(name), names.Shorten(providerName), names.Suggest(providerName, known)))
}

func (p *provider) explain(name string) NameError {
	var known []string
	if sharing := p.reach[name]; len(sharing) > 1 {
		for _, i := range sharing {
			known = append(known, fmt.Sprintf("%s[%q]", p.Name, p.names[i]))
		}
		return NameError(fmt.Sprintf("Tool %q is ambiguous. Call %s", names.Shorten(name), strings.Join(known, " or ")))
	}
	for _, tool := range p.Tools {
		known = append(known, tool.Name)
	}
	return NameError(fmt.Sprintf("Tool %q not found%s", names.Shorten(name), names.Suggest(name, known)))
}

// Finder returns a [codemode.Provider.Find] over a provider's Tools, with the rules for names that hold without one.
// Its error is a [NameError], or an INVALID_REQUEST if the list is wrong.
func Finder(declared codemode.Provider) func(ctx context.Context, name string) (codemode.Tool, error) {
	indexed := sync.OnceValues(func() (provider, error) { return index(&declared, false) })
	return func(_ context.Context, name string) (codemode.Tool, error) {
		p, err := indexed()
		if err != nil {
			return codemode.Tool{}, err
		}
		if tool := p.only(name); tool != nil {
			return *tool, nil
		}
		return codemode.Tool{}, p.explain(name)
	}
}

// MayWrite reports whether any call could be of a tool that is not read-only.
func (t *Set) MayWrite() bool {
	writes := func(tool codemode.Tool) bool { return !tool.ReadOnly }
	return t.Dispatch != nil || slices.ContainsFunc(t.providers, func(p provider) bool { return p.Find != nil || slices.ContainsFunc(p.Tools, writes) })
}
