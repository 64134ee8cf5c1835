package mcp

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/mcp"
)

func TestRootsResourcesQuestionsAndTasksOfTheReferenceServer(t *testing.T) {
	testbed.Need(t, "CODEMODE_MCP_PEERS") // `make peers` installs the gateway's with them
	script := filepath.Join("..", "gateway", "node_modules", "@modelcontextprotocol", "server-everything", "dist", "index.js")
	server := &mcp.Server{Name: "everything", Command: testbed.Need(t, "CODEMODE_NODE"), Args: []string{script}, Roots: []string{"file:///notes"}}
	answer := func(context.Context, mcp.Elicitation) (mcp.Answer, error) {
		return mcp.Answer{Action: "accept", Content: []byte(`{"name":"account-1"}`)}, nil
	}
	servers := mcp.Start([]*mcp.Server{server}, mcp.Options{Elicit: answer})
	defer servers.Close()
	// It adds some tools once it has seen what the client can do.
	testbed.Eventually(t, "it offers to ask", func() bool {
		_, err := servers.Providers()[0].Find(t.Context(), "trigger-elicitation-request")
		return err == nil
	})

	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		result := testbed.Execute(t, testbed.New(t, pool.Config{Engine: engine}), codemode.Request{Providers: servers.Providers(), Code: `
			const link = (await everything.get_resource_links({count: 2})).content.find(({type}) => type === "resource_link");
			return [
				(await everything.get_roots_list()).includes("file:///notes"),
				(await everything.read_resource(link)).contents[0].uri === link.uri,
				(await everything.trigger_elicitation_request()).includes("Name: account-1"),
				(await everything.simulate_research_query({topic: "tides"})).includes("Research Report: tides"),
			];`})
		testbed.WantValue(t, result, `[true,true,true,true]`)
	})
}
