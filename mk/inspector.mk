# Chromium and playwright-core, with which proof/inspector drives the page of `codemode ui`.
INSPECTOR_MODULES := proof/inspector/node_modules/.package-lock.json
CHROMIUM := $(CURDIR)/.cache/inspector/chromium

$(INSPECTOR_MODULES): proof/inspector/package-lock.json | $(NODE_HEADER)
	cd proof/inspector && $(WITH_NODE) npm ci --ignore-scripts --no-audit --no-fund

$(CHROMIUM):
	$(call link_system_program,chromium,chromium)

TEST_ENV += CODEMODE_CHROMIUM=$(CHROMIUM)

.PHONY: peers lint lint-inspector bench-inspector screenshots

peers: $(INSPECTOR_MODULES) $(CHROMIUM)
lint: lint-inspector

lint-inspector: tools/node_modules/.package-lock.json
	$(WITH_NODE) tools/node_modules/.bin/tsc -p internal/inspector
