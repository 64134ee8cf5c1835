# A real API, a validator and published descriptions, against which providers/openapi is proved.
OPENAPI_PEERS := proof/openapi/node_modules/.package-lock.json
GITEA := $(CURDIR)/.cache/gitea-1.25.5/bin/gitea

$(OPENAPI_PEERS): proof/openapi/package-lock.json | $(NODE_HEADER)
	cd proof/openapi && $(WITH_NODE) npm ci --ignore-scripts --no-audit --no-fund

$(GITEA):
	scripts/conda $(@:/bin/gitea=) gitea=1.25.5

OPENAPI_ENV := CODEMODE_OPENAPI_PEERS=$(CURDIR)/proof/openapi/node_modules CODEMODE_GITEA=$(GITEA)
TEST_ENV += $(OPENAPI_ENV)

.PHONY: peers bench-openapi
peers: $(OPENAPI_PEERS) $(GITEA)

# Loading GitHub's description, beside decoding its JSON.
bench-openapi: $(OPENAPI_PEERS)
	$(OPENAPI_ENV) go test -count=1 -v -run TestGitHubLoadsNearlyAsCheaply ./proof/openapi
