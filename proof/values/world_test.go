package values_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/mcp"
	"github.com/codemode/codemode/providers/openapi"
	"github.com/codemode/codemode/toolkit"
)

const spec = `
openapi: 3.0.3
info: {title: "a\/b \ud83d\ude00", contact: {url: http://x/y?z}}
components:
  schemas:
    Edit: {type: object, properties: {owner: {type: integer, format: int64}, due: {type: string}, price: {type: number, nullable: true}}}
    Pet: {type: object, required: [kind], properties: {kind: {type: string}}, discriminator: {propertyName: kind}}
    Cat: {allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {lives: {type: integer}}}]}
    Dog: {allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {bark: {type: string}}}]}
paths:
  /users/{id}:
    parameters: [{name: id, in: path, schema: {type: integer, format: int64}}, {name: tag, in: query, schema: {type: string, nullable: true}}]
    get: {operationId: repos/get, parameters: [{name: q, in: query, schema: {type: string}}]}
    patch: {operationId: edit, requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Edit"}}}}}
    put: {operationId: merge, requestBody: {content: {application/merge-patch+json: {schema: {$ref: "#/components/schemas/Edit"}}}}}
    post: {operationId: form, requestBody: {content: {application/x-www-form-urlencoded: {}}}}
  /pets:
    post:
      operationId: créerDevis
      description: |
        ` + "\t" + `Adopts.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  /issues:
    get: {operationId: issues, parameters: [{name: page, in: query}, {name: limit, in: query}, {name: state, in: query}]}
  /latin: {get: {operationId: latin}}
  /empty: {get: {operationId: empty}}
  /заказы: {get: {}}
  /товары: {get: {}}
`

// A world has a REST API, an MCP server and a Go tool behind one toolkit, and notes what reaches them.
type world struct {
	*toolkit.Toolkit
	mu      sync.Mutex
	arrived []string
}

func (w *world) note(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.arrived = append(w.arrived, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	out.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/issues":
		page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
		if page < 3 && r.FormValue("state") == "" {
			out.Header().Set("Link", fmt.Sprintf(`</v2/issues?limit=30&page=%d>; rel="next", </v2/issues?page=3>; rel="last"`, page+1))
		}
		fmt.Fprint(out, "[1]")
	case "/latin":
		fmt.Fprint(out, "{\"city\":\"K\xf6ln\"}")
	case "/empty":
	default:
		w.note("%s %s %s", r.Method, r.URL.RequestURI(), body)
		fmt.Fprint(out, `{"id":1234567890123456800}`)
	}
}

// server answers each call with a block for each of its texts.
func (w *world) server() http.Handler {
	server := sdk.NewServer(&sdk.Implementation{Name: "m"}, nil)
	schema := json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"},"n":{"type":"number"},"texts":{"type":"array"}}}`)
	for _, name := range []string{"save", "say", "slow"} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: schema}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			var input struct{ Texts []string }
			_ = json.Unmarshal(call.Params.Arguments, &input)
			switch name {
			case "save":
				w.note("%s", call.Params.Arguments)
			case "slow":
				time.Sleep(3 * time.Second)
			}
			result := &sdk.CallToolResult{Content: []sdk.Content{}}
			for _, text := range input.Texts {
				result.Content = append(result.Content, &sdk.TextContent{Text: text})
			}
			return result, nil
		})
	}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}

type order struct {
	ID   int64  `json:"id,omitempty"`
	Note string `json:"note,omitempty"`
}

func newWorld(t *testing.T, engine pool.Engine, config toolkit.Config) *world {
	w := &world{}
	rest, remote := httptest.NewServer(w), httptest.NewServer(w.server())
	t.Cleanup(rest.Close)
	t.Cleanup(remote.Close)
	api, err := openapi.Load(t.Context(), openapi.Config{Name: "api", Document: []byte(spec), BaseURL: rest.URL})
	if err != nil {
		t.Fatal(err)
	}
	servers := mcp.Start([]*mcp.Server{{Name: "m", URL: remote.URL}, {Name: "hasty", URL: remote.URL, ToolTimeout: 100 * time.Millisecond}}, mcp.Options{})
	t.Cleanup(func() { _ = servers.Close() })
	local := codemode.Provider{Name: "地图"}
	for _, name := range []string{"список_заказов", "größe-prüfen", "查询订单v2"} {
		local.Tools = append(local.Tools, codemode.NewTool(name, "", func(_ context.Context, o order) (string, error) {
			w.note("%+v", o)
			return name, nil
		}))
	}

	config.Providers, config.Sources = append(config.Providers, api, local), []toolkit.Source{servers}
	w.Toolkit, err = toolkit.New(testbed.New(t, pool.Config{Engine: engine}), config)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// run returns what the model reads, and what has arrived. Each program has a conversation of its own.
func (w *world) run(t *testing.T, code string) (text, arrived string) {
	arguments, _ := json.Marshal(map[string]string{"code": code})
	output, err := w.Call(codemode.WithConversation(t.Context(), code), "execute", arguments)
	if err != nil {
		t.Fatal(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	arrived, w.arrived = strings.Join(w.arrived, "; "), nil
	return output.Text, arrived
}
