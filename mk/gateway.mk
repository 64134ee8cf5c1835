# The official MCP client and the reference servers, against which the gateway is proved.
GATEWAY_PEERS := proof/gateway/node_modules/.package-lock.json

$(GATEWAY_PEERS): proof/gateway/package-lock.json | $(NODE_HEADER)
	cd proof/gateway && PATH="$(LIBNODE_PREFIX)/bin:$$PATH" npm ci --ignore-scripts --no-audit --no-fund

.PHONY: peers
peers: $(GATEWAY_PEERS)

# Servers with no output schemas, on the current Python SDK. mk/python.mk installs uv and Python.
GATEWAY_VENV := $(CURDIR)/.cache/python/gateway-venv

$(GATEWAY_VENV)/installed: proof/gateway/requirements.txt | $(CURDIR)/.cache/python/tools/bin/uv
	$(UV) venv --clear --python $(PYTHON_TOOLS)/python $(@D)
	$(UV) pip sync --python $(@D) $<
	touch $@

TEST_ENV += CODEMODE_GATEWAY_VENV=$(GATEWAY_VENV)

peers: $(GATEWAY_VENV)/installed
