# The published MCP servers over whose tools the toolkit's search is measured. They take minutes to install.
CATALOGUES := $(CURDIR)/.cache/catalogues

.PHONY: catalogues bench-search nightly

catalogues: | $(NODE_HEADER) $(CURDIR)/.cache/python/tools/bin/uv
	PATH="$(LIBNODE_PREFIX)/bin:$(PYTHON_TOOLS):$$PATH" UV_CACHE_DIR=$(PYTHON_CACHE)/uv UV_PYTHON_DOWNLOADS=never \
		$(PYTHON_TOOLS)/python scripts/catalogues.py internal/toolkit/search/testdata/servers.json $(CATALOGUES) $(NAMES)

bench-search: catalogues
	CODEMODE_CATALOGUES=$(CATALOGUES) go test -count=1 -v -tags nightly ./internal/toolkit/search

nightly: bench-search
