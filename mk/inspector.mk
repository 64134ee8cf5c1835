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

# The list with 100,000 runs against 1,000, and a run of 10,000 calls.
bench-inspector: all $(INSPECTOR_MODULES) $(CHROMIUM) $(CURDIR)/.cache/postgres/bin/postgres
	$(TEST_ENV) go test -count=1 -v -parallel 1 -bench . -timeout 30m ./proof/inspector

# The page in each of its states, in .cache/screenshots. docs/inspector.png is paused.png, in 200 colours.
screenshots: all $(INSPECTOR_MODULES) $(CHROMIUM)
	$(TEST_ENV) node proof/inspector/screenshots.js .cache/screenshots
