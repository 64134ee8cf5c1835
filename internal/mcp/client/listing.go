package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/size"
)

// A Listing is what a server offers at one time.
type Listing struct {
	Instructions string
	Tools        []Tool
}

// A Tool is as its server describes it. It has no Call, and always has an InputSchema.
type Tool struct {
	codemode.Tool
	Title    string
	ReadOnly bool
}

// ReadTools reads the items of a tools/list result. A field of the wrong type is left out, as is a tool whose name is
// missing or taken.
func ReadTools(items []json.RawMessage) (tools []Tool) {
	seen := map[string]bool{"": true}
	for _, item := range items {
		var read struct {
			Name, Title, Description  string
			InputSchema, OutputSchema json.RawMessage
			Annotations               struct {
				Title        string
				ReadOnlyHint bool
			}
		}
		if _ = json.Unmarshal(item, &read); seen[read.Name] { // it fills in what it can
			continue
		}
		seen[read.Name] = true
		if len(read.InputSchema) == 0 || read.InputSchema[0] != '{' {
			read.InputSchema = json.RawMessage(`{"type":"object"}`)
		}
		title := cmp.Or(read.Title, read.Annotations.Title)
		tool := codemode.Tool{Name: read.Name, Description: cmp.Or(read.Description, title), InputSchema: read.InputSchema, OutputSchema: read.OutputSchema}
		tools = append(tools, Tool{tool, title, read.Annotations.ReadOnlyHint})
	}
	return tools
}

func (c *connection) list(ctx context.Context) (*Listing, error) {
	var items []json.RawMessage
	room, seen := c.tap.limit, map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		seen[cursor] = true
		var decoded *mcp.ListToolsResult
		text, _, err := c.tap.exchange(ctx, &exchange{}, func(ctx context.Context) (err error) {
			decoded, err = c.session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			return err
		})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
			break // it has only resources or prompts
		}
		if err != nil {
			return nil, c.explain(cmp.Or(context.Cause(ctx), err))
		}
		if text == nil {
			text, _ = json.Marshal(decoded) // from the SDK's cache, and so from JSON
		}
		var page struct {
			Tools      []json.RawMessage
			NextCursor string
		}
		if err := json.Unmarshal(text, &page); err != nil {
			return nil, fmt.Errorf("its list of tools is malformed: %w", err)
		}
		if room -= int64(len(text)); room < 0 {
			return nil, fmt.Errorf("its list of tools is over the limit of %s", size.Format(c.tap.limit))
		}
		items, cursor = append(items, page.Tools...), page.NextCursor
	}
	return &Listing{c.session.InitializeResult().Instructions, ReadTools(items)}, nil
}
