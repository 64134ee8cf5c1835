package mcpclient

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/size"
)

// A Listing is what a server offers at one time.
type Listing struct {
	Instructions string
	Tools        []Tool

	// Resources says that the server can be asked for resources.
	Resources bool

	// Dropped says, for each tool that cannot be used, why not.
	Dropped []string

	mirrors map[string][]mirror // by tool
	tasks   map[string]bool     // the tools that must be called as tasks
	digest  [sha256.Size]byte   // equal for equal listings
}

// A Tool is as its server describes it. It has no Call, and always has an InputSchema.
type Tool struct {
	codemode.Tool
	needsTask bool
}

// ReadTools reads the items of a tools/list result. A field of the wrong type is left out, as is a tool whose name is
// missing or taken.
func ReadTools(items []json.RawMessage) (tools []Tool) {
	seen := map[string]bool{"": true}
	for _, item := range items {
		var read struct {
			Name, Title, Description  string
			InputSchema, OutputSchema json.RawMessage
			Execution                 struct{ TaskSupport string }
			Annotations               struct {
				Title        string
				ReadOnlyHint bool
			}
		}
		readLeniently(item, &read)
		if seen[read.Name] {
			continue
		}
		seen[read.Name] = true
		if !isObject(read.InputSchema) {
			read.InputSchema = json.RawMessage(`{"type":"object"}`)
		}
		if !present(read.OutputSchema) {
			read.OutputSchema = nil
		}
		title := cmp.Or(read.Title, read.Annotations.Title)
		tool := codemode.Tool{
			Name:         read.Name,
			Title:        title,
			Description:  cmp.Or(read.Description, title),
			InputSchema:  read.InputSchema,
			OutputSchema: read.OutputSchema,
			ReadOnly:     read.Annotations.ReadOnlyHint,
		}
		tools = append(tools, Tool{tool, read.Execution.TaskSupport == "required"})
	}
	return tools
}

func isObject(text json.RawMessage) bool { return len(text) > 0 && text[0] == '{' }

// listTools returns the listing and the time at which it goes stale, which is zero if it does not.
func (c *connection) listTools(ctx context.Context) (*Listing, time.Time, error) {
	items, expires, err := c.listAll(ctx, methodListTools, "tools")
	if err != nil {
		return nil, expires, err
	}
	agreed := c.terms.Load()
	listing := &Listing{Instructions: agreed.instructions, Resources: agreed.resources, mirrors: map[string][]mirror{}, tasks: map[string]bool{}}
	for _, tool := range ReadTools(items) {
		if agreed.stateless() && c.process == nil {
			listing.mirrors[tool.Name], err = mirrorsOf(tool.InputSchema)
		}
		if err != nil {
			listing.Dropped = append(listing.Dropped, fmt.Sprintf("Tool %q of server %q is left out: %v", names.Shorten(tool.Name), c.server.Config.Name, err))
			continue
		}
		if tool.needsTask && !agreed.stateless() {
			listing.tasks[tool.Name] = true
		}
		listing.Tools = append(listing.Tools, tool)
	}

	hash := sha256.New()
	fmt.Fprintf(hash, "%#v", *agreed)
	for _, item := range items {
		hash.Write(item)
	}
	hash.Sum(listing.digest[:0])
	return listing, expires, nil
}

// listAll returns the items under a key on all the pages of a list, and the time at which the first page goes stale.
// A server that does not know the method has none.
func (c *connection) listAll(ctx context.Context, method, key string) (items []json.RawMessage, expires time.Time, err error) {
	stateless := c.terms.Load().stateless()
	room := c.server.options.MaxMessage
	followed := map[string]bool{}
	params := object{}
	for {
		result, err := c.send(ctx, request{method: method, params: params})
		refusal, refused := errors.AsType[*jsonrpc.Error](err)
		if refused && refusal.Code == jsonrpc.CodeMethodNotFound {
			return items, expires, nil
		}
		if err != nil {
			return nil, expires, err
		}
		room -= int64(len(result))
		if room < 0 {
			return nil, expires, fmt.Errorf("its list of %s is over the limit of %s", key, size.Format(c.server.options.MaxMessage))
		}
		p, err := readPage(result, key)
		if err != nil {
			return nil, expires, fmt.Errorf("its list of %s is malformed: %w", key, err)
		}
		items = append(items, p.items...)
		stale := time.Now().Add(p.ttl)
		if stateless && (expires.IsZero() || stale.Before(expires)) {
			expires = stale
		}
		// Older servers end a list with an empty cursor. In the stateless revision that is a cursor like any other.
		if p.cursor == nil || followed[*p.cursor] || *p.cursor == "" && !stateless {
			return items, expires, nil
		}
		followed[*p.cursor] = true
		params = object{"cursor": *p.cursor}
	}
}

type page struct {
	items  []json.RawMessage
	cursor *string
	ttl    time.Duration
}

func readPage(result json.RawMessage, key string) (p page, err error) {
	const longestTTL = 24 * time.Hour
	var members map[string]json.RawMessage
	err = json.Unmarshal(result, &members)
	if err == nil && present(members[key]) {
		err = json.Unmarshal(members[key], &p.items)
	}
	if err == nil && present(members["nextCursor"]) {
		err = json.Unmarshal(members["nextCursor"], &p.cursor)
	}
	var milliseconds float64
	readLeniently(members["ttlMs"], &milliseconds)
	p.ttl = time.Duration(min(max(milliseconds, 0), float64(longestTTL.Milliseconds()))) * time.Millisecond
	return p, err
}
