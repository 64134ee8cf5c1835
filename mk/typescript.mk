# The TypeScript client, and Cloudflare's executor and workerd, against which it is proved.
CLIENT := clients/typescript
CLIENT_MODULES := $(CLIENT)/node_modules/.package-lock.json
CLOUDFLARE_PEERS := proof/cloudflare/node_modules/.package-lock.json
CLIENT_PATH = PATH="$(CURDIR)/$(CLIENT)/node_modules/.bin:$(LIBNODE_PREFIX)/bin:$$PATH"

$(CLIENT_MODULES) $(CLOUDFLARE_PEERS): %/node_modules/.package-lock.json: %/package-lock.json | $(NODE_HEADER)
	cd $* && $(CLIENT_PATH) npm ci --ignore-scripts --no-audit --no-fund

.PHONY: peers lint typescript lint-typescript

typescript: $(CLIENT_MODULES)
	rm -rf $(CLIENT)/dist
	$(CLIENT_PATH) tsc -p $(CLIENT)

# The tests import what is built, and the proof holds the client to Cloudflare's types.
lint-typescript: typescript $(CLOUDFLARE_PEERS)
	$(CLIENT_PATH) tsc -p $(CLIENT)/test
	$(CLIENT_PATH) tsc -p proof/cloudflare

peers: typescript $(CLOUDFLARE_PEERS)
lint: lint-typescript
