// Package mcptool adds a toolkit to a server of the MCP Go SDK:
//
//	mcptool.Add(ctx, server, kit, nil)
//
// Calls that need approval are put to the person by elicitation, in any revision of MCP. Progress and cancellation are
// passed on, as are the questions of the MCP servers that a program calls.
package mcptool

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/toolkit"
)

// Options shape how a toolkit is served. A zero field means its default.
type Options struct {
	// ConfirmTimeout is how long one call of execute may wait for a person in all.
	ConfirmTimeout time.Duration
}

// DefaultConfirmTimeout is the default of [Options.ConfirmTimeout].
const DefaultConfirmTimeout = 10 * time.Minute

// maxWaiting bounds the calls that wait for a client to come back with an answer.
const maxWaiting = 1024

// A binding is a toolkit on one server.
type binding struct {
	life    context.Context
	server  *mcp.Server
	kit     *toolkit.Toolkit
	options Options
	waiting *lru.Cache[stateKey, *exchange]

	connections connections

	mu       sync.Mutex
	isListed bool // a client has asked for the tools
	offered  map[string]toolkit.Tool
}

// Add adds the toolkit's tools to a server, and tells its clients when they change. options may be nil. When ctx ends,
// so do the calls in progress. Give the server [toolkit.Toolkit.Instructions] as its own.
//
// A caller's identity is the UserID of its token, if the server checks tokens, and else that of the request's context.
// A conversation is a session on HTTP, and else a connection. On HTTP, wrap the server's handler with [Track].
//
// A client without elicitation is refused the calls that need approval, unless [toolkit.Toolkit.CanWait]: then the run
// pauses, and the client also gets the tool resume.
func Add(ctx context.Context, server *mcp.Server, kit *toolkit.Toolkit, options *Options) {
	waiting, _ := lru.New[stateKey, *exchange](maxWaiting) // fails only for a size below 1
	b := &binding{life: ctx, server: server, kit: kit, waiting: waiting, offered: map[string]toolkit.Tool{}}
	if options != nil {
		b.options = *options
	}
	b.options.ConfirmTimeout = cmp.Or(b.options.ConfirmTimeout, DefaultConfirmTimeout)
	b.offer(b.toolsNow())
	server.AddReceivingMiddleware(b.describing, b.hearingCancellations)
	kit.Watch(ctx, b.announce)
}

// toolsNow does not wait for sources that are starting.
func (b *binding) toolsNow() []toolkit.Tool {
	ended, end := context.WithCancel(b.life)
	end()
	return b.kit.Tools(ended)
}

// offer brings the server's tools up to date, and so tells its clients of a change. It needs the lock.
func (b *binding) offer(tools []toolkit.Tool) {
	for name := range b.offered {
		if !slices.ContainsFunc(tools, func(tool toolkit.Tool) bool { return tool.Name == name }) {
			delete(b.offered, name)
			b.server.RemoveTools(name)
		}
	}
	for _, tool := range tools {
		isOfUse := tool.Name != "resume" || b.kit.CanWait() || b.kit.Yields()
		if isOfUse && !reflect.DeepEqual(b.offered[tool.Name], tool) {
			b.offered[tool.Name] = tool
			b.add(tool)
		}
	}
}

// offerDirect has the direct tools of sources that have started since. A change of execute alone is not announced for that.
func (b *binding) offerDirect(tools []toolkit.Tool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.offer(append([]toolkit.Tool{b.offered[tools[0].Name]}, tools[1:]...))
}

// isSettled reports whether the server has a tool of that name if the toolkit does.
func (b *binding) isSettled(name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.isListed || b.offered[name].Name != ""
}

func (b *binding) add(tool toolkit.Tool) {
	added := &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}
	if tool.ReadOnly {
		added.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	}
	b.server.AddTool(added, b.serve)
}

// announce tells clients of a new description. Changes are held back until one has asked for the list, or each
// source's start would be announced.
func (b *binding) announce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isListed {
		b.offer(b.toolsNow())
	}
}

// describing gives each list the description that holds now, for its caller. So a client can connect at once, and waits
// for the sources only when it needs their tools.
func (b *binding) describing(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == "subscriptions/listen" { // its client may have the list from an earlier process
			b.noteListed()
		}
		call, isCall := request.(*mcp.CallToolRequest)
		if method != "tools/list" && (!isCall || call.Params == nil || b.isSettled(call.Params.Name)) {
			return next(ctx, method, request)
		}
		asking, cancel := context.WithCancel(withIdentity(ctx, request))
		defer cancel()
		defer context.AfterFunc(b.life, cancel)()
		if isCall { // it may be of a direct tool that was listed by an earlier process
			b.offerDirect(b.kit.Tools(asking))
			return next(ctx, method, request)
		}
		tools := b.kit.Tools(asking)
		if b.noteListed() {
			tools = b.kit.Tools(asking) // a change just before would not be announced
		}
		b.offerDirect(tools)
		execute := tools[0]
		result, err := next(ctx, method, request)
		list, isList := result.(*mcp.ListToolsResult)
		if err != nil || !isList || list == nil {
			return result, err
		}

		list.CacheScope = "private" // observed shapes are each identity's own
		list.Tools = slices.Clone(list.Tools)
		for i, tool := range list.Tools {
			if tool.Name == execute.Name {
				described := *tool
				described.Description = execute.Description
				list.Tools[i] = &described
			}
		}
		return list, nil
	}
}

// noteListed reports whether this is the first time that the tools are listed.
func (b *binding) noteListed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	isFirst := !b.isListed
	b.isListed = true
	return isFirst
}

func withIdentity(ctx context.Context, request mcp.Request) context.Context {
	extra := request.GetExtra()
	if extra == nil || extra.TokenInfo == nil || extra.TokenInfo.UserID == "" {
		return ctx
	}
	return codemode.WithIdentity(ctx, extra.TokenInfo.UserID)
}

func resultOf(output toolkit.Output) *mcp.CallToolResult {
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: output.Text}}, IsError: output.IsError}
	for _, image := range output.Images {
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: image.MIMEType, Data: image.Data})
	}
	return result
}

// Elicit is the Options.Elicit of package providers/mcp that passes a server's question on to the client whose program
// called it. The run's clock stands while the person answers.
func Elicit(ctx context.Context, question dispatch.Elicitation) (dispatch.Answer, error) {
	elicit := dispatch.AudienceOf(ctx).Elicit
	if elicit == nil {
		return dispatch.Answer{}, dispatch.ErrNobodyToAsk
	}
	return elicit(ctx, question)
}
