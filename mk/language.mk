# The npm packages whose answers here are compared with their answers in Node.
LANGUAGE_PEERS := proof/language/node_modules/.package-lock.json

$(LANGUAGE_PEERS): proof/language/package-lock.json | $(NODE_HEADER)
	cd proof/language && $(WITH_NODE) npm ci --ignore-scripts --no-audit --no-fund

TEST_ENV += CODEMODE_LANGUAGE_PEERS=$(CURDIR)/proof/language

.PHONY: peers
peers: $(LANGUAGE_PEERS)

# Has both engines compile every script in the project's node_modules folders.
.PHONY: sweep
sweep: all v8 peers
	$(TEST_ENV) CODEMODE_SWEEP=all go test -count=1 -timeout 60m ./proof/language -run Installed

nightly: sweep
