package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/names"
)

// Tools are a request's providers, checked and indexed.
type Tools struct {
	providers []provider
	raw       func(context.Context, codemode.Call) (json.RawMessage, error)
}

type provider struct {
	*codemode.Provider

	// reach maps each name to the tools that answer to it: one, or several for an identifier form that they share.
	reach   map[string][]*codemode.Tool
	aliases []string
}

// NewTools checks a request's providers. The error is an INVALID_REQUEST.
func NewTools(request *codemode.Request) (*Tools, error) {
	tools := &Tools{raw: request.Dispatch}
	for i := range request.Providers {
		switch name := request.Providers[i].Name; {
		case names.Reserved(name):
			return nil, Invalid("Provider name %q is reserved", name)
		case !names.IsIdentifier(name):
			return nil, Invalid("Provider name %q is not a valid JavaScript identifier", name)
		case tools.find(name) != nil:
			return nil, Invalid("Duplicate provider name %q", name)
		}
		indexed, err := index(&request.Providers[i], tools.raw == nil)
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

func (t *Tools) find(name string) *provider {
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

// Dispatch serves one call, and is where its authority is checked. A tool's panic becomes its error.
func (t *Tools) Dispatch(ctx context.Context, call codemode.Call) (reply json.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			reply, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	if t.raw != nil {
		return t.raw(ctx, call)
	}
	tool, err := t.resolve(call)
	if err != nil {
		return nil, err
	}
	return tool.Call(ctx, call.Args)
}

func (t *Tools) resolve(call codemode.Call) (*codemode.Tool, error) {
	var known []string
	shown := names.Shorten(call.Tool)
	p := t.find(call.Provider)
	if p == nil {
		for _, other := range t.providers {
			known = append(known, other.Name)
		}
		return nil, fmt.Errorf("Tool %q not found: there is no provider %q%s", shown, names.Shorten(call.Provider), names.Suggest(call.Provider, known))
	}
	switch sharing := p.reach[call.Tool]; len(sharing) {
	case 1:
		return sharing[0], nil
	case 0:
		for _, tool := range p.Tools {
			known = append(known, tool.Name)
		}
		return nil, fmt.Errorf("Tool %q not found%s", shown, names.Suggest(call.Tool, known))
	default:
		for _, tool := range sharing {
			known = append(known, fmt.Sprintf("%s[%q]", p.Name, tool.Name))
		}
		return nil, fmt.Errorf("Tool %q is ambiguous. Call %s", shown, strings.Join(known, " or "))
	}
}
