package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/codemode/codemode"
	mcpclient "github.com/codemode/codemode/internal/mcp/client"
	"github.com/codemode/codemode/internal/names"
)

const listResourcesOutput = `{"type":"object","required":["resources","resourceTemplates"],"properties":{
"resources":{"type":"array","items":{"type":"object","required":["uri","name"],"properties":{
	"uri":{"type":"string"},"name":{"type":"string"},"description":{"type":"string"},"mimeType":{"type":"string"}}}},
"resourceTemplates":{"type":"array","items":{"type":"object","required":["uriTemplate","name"],"properties":{
	"uriTemplate":{"type":"string"},"name":{"type":"string"},"description":{"type":"string"}}}}}}`

// readResourceInput allows other keys, so that a resource_link or a listed resource can be passed as it is.
const readResourceInput = `{"type":"object","required":["uri"],"properties":{"uri":{"type":"string"}},"additionalProperties":true}`

const readResourceOutput = `{"type":"object","required":["contents"],"properties":{
"contents":{"type":"array","items":{"type":"object","required":["uri"],"properties":{
	"uri":{"type":"string"},"mimeType":{"type":"string"},"text":{"type":"string"},"blob":{"type":"string","description":"base64"}}}}}}`

// resourceToolNames returns the names of the tools that list and read. The server's own tools keep theirs.
func resourceToolNames(listing *mcpclient.Listing) []string {
	free := []string{"list_resources", "read_resource"}
	for i := range free {
		for slices.ContainsFunc(listing.Tools, func(tool mcpclient.Tool) bool { return names.Identifier(tool.Name) == free[i] }) {
			free[i] = "mcp_" + free[i]
		}
	}
	return free
}

// resourceTools offer a server's resources as tools, so that policy, search, types and the journal all cover them.
func (s *set) resourceTools(config *Server, listing *mcpclient.Listing) []codemode.Tool {
	if !listing.Resources {
		return nil
	}
	free := resourceToolNames(listing)
	list, read := free[0], free[1]
	return []codemode.Tool{{
		Name:          list,
		Description:   "Lists this server's resources.",
		InputSchema:   json.RawMessage(`{"type":"object","additionalProperties":false}`),
		OutputSchema:  json.RawMessage(listResourcesOutput),
		EnforceSchema: true,
		ReadOnly:      true,
		Call:          s.callOf(config.Provider, list, listResources),
	}, {
		Name:          read,
		Description:   "Reads one of this server's resources, or what a resource_link points to.",
		InputSchema:   json.RawMessage(readResourceInput),
		OutputSchema:  json.RawMessage(readResourceOutput),
		EnforceSchema: true,
		ReadOnly:      true,
		Call:          s.callOf(config.Provider, read, readResource),
	}}
}

func listResources(ctx context.Context, b *backend, _ json.RawMessage) (json.RawMessage, error) {
	return b.client.ListResources(ctx)
}

func readResource(ctx context.Context, b *backend, argument json.RawMessage) (json.RawMessage, error) {
	// A map, since a struct would also take "URI", which neither the schema nor a person's approval has looked at.
	var members map[string]json.RawMessage
	var uri string
	err := json.Unmarshal(argument, &members)
	if err == nil {
		err = json.Unmarshal(members["uri"], &uri)
	}
	if err != nil {
		return nil, fmt.Errorf("A resource is read by { uri }: %w", err)
	}
	return b.client.ReadResource(ctx, uri)
}
