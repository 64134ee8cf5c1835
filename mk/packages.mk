# dist/npm/*.tgz and dist/wheels/*.whl: the clients with the command. V8's packages are made on linux/amd64 only.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
COMPRESSION ?= 9
PACKAGE_VERSION = $(shell sed -n 's/^version = "\(.*\)"$$/\1/p' clients/python/pyproject.toml)
PACKAGE_COMMANDS := .cache/commands
HOST_PLATFORM := $(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH)
PACKS_V8 = $(filter linux/amd64,$(filter $(HOST_PLATFORM),$(PLATFORMS)))
TESTED_PACKAGES := $(CURDIR)/.cache/packages

# Takes the platforms, the folder to write to, and the level of compression.
define pack
	rm -rf $(PACKAGE_COMMANDS)
	for target in $(1); do \
		CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} go build -ldflags '-s -w -X main.version=$(PACKAGE_VERSION)' \
			-o $(PACKAGE_COMMANDS)/$$target/ ./cmd/codemode || exit 1; \
	done
	scripts/dist licenses $(PACKAGE_COMMANDS) '$(1)'
	$(PYTHON_TOOLS)/python packaging/pack.py $(1) --commands $(PACKAGE_COMMANDS) --out $(2) --level $(3) $(if $(PACKS_V8),--v8 $(BUNDLE))
endef

.PHONY: packages tested-packages peers

packages: typescript $(if $(PACKS_V8),dist-tree) | $(CURDIR)/.cache/python/tools/bin/uv
	$(call pack,$(PLATFORMS),dist,$(COMPRESSION))

# This machine's alone and uncompressed, for proof/clients to install.
tested-packages: typescript $(if $(PACKS_V8),dist-tree) | $(CURDIR)/.cache/python/tools/bin/uv
	$(call pack,$(HOST_PLATFORM),$(TESTED_PACKAGES),0)

TEST_ENV += CODEMODE_PACKAGES=$(TESTED_PACKAGES)

peers: tested-packages
