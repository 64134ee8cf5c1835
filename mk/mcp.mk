# The official conformance suite and a real authorization server, against which the MCP client is proved.
MCP_PEERS := proof/mcp/node_modules/.package-lock.json

$(MCP_PEERS): proof/mcp/package-lock.json | $(NODE_HEADER)
	cd proof/mcp && $(WITH_NODE) npm ci --ignore-scripts --no-audit --no-fund

TEST_ENV += CODEMODE_MCP_PEERS=$(CURDIR)/proof/mcp/node_modules

.PHONY: peers
peers: $(MCP_PEERS)
