package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/names"
)

// Tools are a request's providers, checked and indexed, with its stages and its Dispatch.
type Tools struct {
	providers []provider
	stages    []codemode.Stage
	dispatch  codemode.Handler
}

type provider struct {
	*codemode.Provider

	// reach maps each name to the tools that answer to it: one, or several for an identifier form that they share.
	reach   map[string][]*codemode.Tool
	aliases []string
}

// NewTools checks a request's providers. The error is an INVALID_REQUEST.
func NewTools(request *codemode.Request) (*Tools, error) {
	tools := &Tools{stages: request.Stages, dispatch: request.Dispatch}
	if slices.ContainsFunc(tools.stages, func(stage codemode.Stage) bool { return stage == nil }) {
		return nil, Invalid("a stage of the request is nil")
	}
	for i := range request.Providers {
		switch name := request.Providers[i].Name; {
		case names.Reserved(name):
			return nil, Invalid("Provider name %q is reserved", name)
		case !names.IsIdentifier(name):
			return nil, Invalid("Provider name %q is not a valid JavaScript identifier", name)
		case tools.provider(name) != nil:
			return nil, Invalid("Duplicate provider name %q", name)
		}
		indexed, err := index(&request.Providers[i], tools.dispatch == nil && request.Providers[i].Find == nil)
		if err != nil {
			return nil, err
		}
		tools.providers = append(tools.providers, indexed)
	}
	return tools, nil
}

func index(declared *codemode.Provider, needsCall bool) (provider, error) {
	p := provider{Provider: declared, reach: make(map[string][]*codemode.Tool, len(declared.Tools))}
	for i := range p.Tools {
		switch tool := &p.Tools[i]; {
		case tool.Name == "" || !utf8.ValidString(tool.Name):
			return p, Invalid("Provider %q has a tool whose name is empty or not UTF-8", p.Name)
		case p.reach[tool.Name] != nil:
			return p, Invalid("Duplicate tool name %q in provider %q", tool.Name, p.Name)
		case tool.Call == nil && needsCall:
			return p, Invalid("Tool %q of provider %q has no Call, and the request has no Dispatch", tool.Name, p.Name)
		default:
			p.reach[tool.Name] = []*codemode.Tool{tool}
		}
	}
	for i := range p.Tools {
		form := names.Identifier(p.Tools[i].Name)
		switch sharing := p.reach[form]; {
		case sharing == nil:
			p.aliases = append(p.aliases, form)
		case sharing[0].Name == form:
			continue // an exact name wins
		}
		p.reach[form] = append(p.reach[form], &p.Tools[i])
	}
	return p, nil
}

func (t *Tools) provider(name string) *provider {
	if i := slices.IndexFunc(t.providers, func(p provider) bool { return p.Name == name }); i >= 0 {
		return &t.providers[i]
	}
	return nil
}

// Declarations returns the providers as the guest is told of them: see workerproto.Run.
func (t *Tools) Declarations() string {
	if len(t.providers) == 0 {
		return ""
	}
	all := make([][3]any, len(t.providers))
	for i, p := range t.providers {
		own, aliases := make([]string, len(p.Tools)), [][2]string{}
		for j, tool := range p.Tools {
			own[j] = tool.Name
		}
		for _, form := range p.aliases {
			if sharing := p.reach[form]; len(sharing) == 1 {
				aliases = append(aliases, [2]string{form, sharing[0].Name})
			}
		}
		all[i] = [3]any{p.Name, own, aliases}
	}
	text, _ := json.Marshal(all) // strings and arrays cannot fail
	return string(text)
}

// only returns the one tool that answers to a name, or nil.
func (p *provider) only(name string) *codemode.Tool {
	if sharing := p.reach[name]; len(sharing) == 1 {
		return sharing[0]
	}
	return nil
}

// explain says why no one tool answers to a name.
func (t *Tools) explain(providerName, name string) NameError {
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
		for _, tool := range sharing {
			known = append(known, fmt.Sprintf("%s[%q]", p.Name, tool.Name))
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

// Spell returns a tool as a program can write it.
func Spell(provider, tool string) string {
	provider, tool = names.Shorten(provider), names.Shorten(tool)
	if names.IsIdentifier(tool) {
		return provider + "." + tool
	}
	return fmt.Sprintf("%s[%q]", provider, tool)
}

// Dispatch serves one call by itself.
func (t *Tools) Dispatch(ctx context.Context, call codemode.Call) (json.RawMessage, error) {
	ticket := (&Pipeline{Tools: t}).Admit(call)
	defer ticket.Finish(false)
	return ticket.Serve(ctx)
}
