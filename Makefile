# make          bin/codemode, with the embedded engine; needs only Go
# make v8       bin/codemode-v8, against LIBNODE_PREFIX or a libnode that it installs

LIBNODE_PREFIX ?= $(CURDIR)/.cache/libnode
NODE_HEADER := $(LIBNODE_PREFIX)/include/node/v8.h
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

# The worker looks for its libraries beside itself first, as a bundle has them, and then where it was built.
V8_ENV = CGO_ENABLED=1 CGO_CXXFLAGS='-O2 -isystem $(LIBNODE_PREFIX)/include/node' \
	CGO_LDFLAGS='-L$(LIBNODE_PREFIX)/lib -l:$(notdir $(firstword $(wildcard $(LIBNODE_PREFIX)/lib/libnode.so*))) -Wl,--allow-shlib-undefined'

.PHONY: all v8

all:
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION)' -o bin/codemode ./cmd/codemode

$(NODE_HEADER):
	scripts/libnode $(LIBNODE_PREFIX)

v8: $(NODE_HEADER)
	$(MAKE) --no-print-directory v8-worker

v8-worker:
	$(V8_ENV) go build -tags v8 -ldflags '-r $(LIBNODE_PREFIX)/lib' -o bin/codemode-v8 ./cmd/codemode-v8

# What tests need to run on V8 and against Node, and to fail rather than skip without them.
TEST_ENV = CODEMODE_VERIFY=1 CODEMODE_COMMAND=$(CURDIR)/bin/codemode CODEMODE_V8_WORKER=$(CURDIR)/bin/codemode-v8 \
	CODEMODE_NODE=$(LIBNODE_PREFIX)/bin/node PATH="$(LIBNODE_PREFIX)/bin:$$PATH"

.PHONY: test
test: all v8
	$(TEST_ENV) go test $(ARGS)

-include mk/*.mk
