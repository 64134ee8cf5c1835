package mcptool_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
	"github.com/codemode/codemode/toolkit/mcptool"
)

func TestAQuestionThatIsNotDeliveredIsNoDenial(t *testing.T) {
	pay := codemode.NewTool("pay", "", func(context.Context, struct{}) (int, error) {
		t.Error("it was sent unapproved")
		return 0, nil
	})
	pay.NeedsApproval = true
	kit, err := toolkit.New(testbed.New(t, pool.Config{}), toolkit.Config{Providers: []codemode.Provider{{Name: "t", Tools: []codemode.Tool{pay}}}})
	if err != nil {
		t.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	mcptool.Add(t.Context(), server, kit, nil)

	// With plain JSON responses and no stream of the client's own, a question has no way to it.
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{JSONResponse: true}))
	defer site.Close()
	asks := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}
	transport := &mcp.StreamableClientTransport{Endpoint: site.URL, DisableStandaloneSSE: true}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, asks).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	const code = "await t.pay({}).catch(() => {}); return 'went on without it'"
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "execute", Arguments: map[string]string{"code": code}})
	if err == nil {
		t.Fatal(result.Content[0])
	}
	if !strings.Contains(err.Error(), "did not reach the client") {
		t.Error(err)
	}
}
