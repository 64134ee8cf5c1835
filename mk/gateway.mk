# The official MCP client and the reference servers, against which the gateway is proved.
GATEWAY_PEERS := proof/gateway/node_modules/.package-lock.json

$(GATEWAY_PEERS): proof/gateway/package-lock.json | $(NODE_HEADER)
	cd proof/gateway && PATH="$(LIBNODE_PREFIX)/bin:$$PATH" npm ci --ignore-scripts --no-audit --no-fund

.PHONY: peers
peers: $(GATEWAY_PEERS)
