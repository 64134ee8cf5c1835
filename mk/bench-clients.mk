# The three clients beside their peers, as one table. Each ratio is to the peer in the same language.
ROUNDS ?= 200

bench/clients/node_modules/.package-lock.json: bench/clients/package-lock.json | $(NODE_HEADER)
	cd bench/clients && $(WITH_NODE) npm ci --ignore-scripts --no-audit --no-fund

.PHONY: bench-clients

bench-clients: all v8 typescript bench/clients/node_modules/.package-lock.json $(CURDIR)/.cache/python/venv/installed
	@printf '| Median, in ms | An empty run | 100 calls in a row |\n|---|---|---|\n'
	@$(TEST_ENV) node --no-warnings bench/clients/measure.ts $(ROUNDS)
	@$(TEST_ENV) PYTHONPATH=clients/python/src $(PYTHON_VENV)/bin/python bench/clients/measure.py $(ROUNDS)
	@$(TEST_ENV) go run ./bench/clients $(ROUNDS)
	@$(MAKE) -s $(RELEASED_TREE)/bin/codemode
	@$(TEST_ENV) $(PYTHON_VENV)/bin/python bench/clients/release.py $(RELEASED_TREE) 7
