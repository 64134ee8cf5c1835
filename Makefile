# make              bin/codemode, with the embedded engine; needs only Go
# make v8           bin/codemode-v8, against LIBNODE_PREFIX or a libnode that it installs with micromamba
# make dist         both, with the libraries that they need, in dist/*.tar.gz
# make packages     the npm packages and the wheels, in dist/; PLATFORMS='linux/amd64 darwin/arm64' narrows it
# make verify       what a change must pass: linters, both engines, the peers, the race detector, the latency guard
# make test         go test on both engines; ARGS='./pool -run Close' narrows it
# make nightly      other systems, installs from git, faults, the soak, long jobs, Wine, fuzzing and the mutants
# make bench        the measurement, on both engines
# make bench-peers  the same programs on isolated-vm, on workerd and here
# make bench-search   how often the toolkit's search finds the right tool, over published servers
# make bench-clients  an empty run and 100 calls from each client, beside @ai-sdk/code-mode and pydantic-monty

BIN ?= $(CURDIR)/bin
LIBNODE_PREFIX ?= $(CURDIR)/.cache/libnode
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
ARGS ?= ./...
ENGINES ?= quickjs v8
FUZZ_TIME ?= 20s

# One configuration of the compiler wherever no C is needed, so that a package is compiled once for the command, the
# tests and the installers.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

NODE_HEADER := $(LIBNODE_PREFIX)/include/node/v8.h
GOLANGCI_LINT := .cache/golangci-lint-2.12.2/bin/golangci-lint
WITH_NODE = PATH="$(LIBNODE_PREFIX)/bin:$$PATH"

# libnode's own dependencies are resolved when the worker starts, by its run path.
V8_ENV = CGO_ENABLED=1 CGO_CXXFLAGS='-O2 -isystem $(LIBNODE_PREFIX)/include/node' \
	CGO_LDFLAGS="-L$(LIBNODE_PREFIX)/lib -l:$$(cd $(LIBNODE_PREFIX)/lib && ls libnode.so* | head -n 1) -Wl,--allow-shlib-undefined"

# Takes a V8 worker, and where to put it with the snapshot that it would otherwise make at each start.
ADD_SNAPSHOT = $(V8_ENV) go run -tags v8 -ldflags '-r $(LIBNODE_PREFIX)/lib' ./internal/sandbox/engine/v8/addsnapshot

# What tests need to run on V8 and against Node, and to fail rather than skip without them.
TEST_ENV = CODEMODE_VERIFY=1 CODEMODE_COMMAND=$(BIN)/codemode CODEMODE_V8_WORKER=$(BIN)/codemode-v8 \
	CODEMODE_NODE=$(LIBNODE_PREFIX)/bin/node $(WITH_NODE)

# The packages whose goroutines share the most. `make nightly` adds others.
RACE_PACKAGES = ./pool ./client ./toolkit/... ./internal/capacity ./internal/dispatch ./internal/mcp/server ./proof/contract ./proof/jobs ./proof/auto

.PHONY: all v8 peers lint cross test race guard verify environment nightly fuzz mutants bench bench-peers clean

all:
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION)' -o $(BIN)/codemode ./cmd/codemode

v8: $(NODE_HEADER)
	$(V8_ENV) go build -tags v8 -ldflags '-r $(LIBNODE_PREFIX)/lib' -o $(BIN)/.codemode-v8 ./cmd/codemode-v8
	$(ADD_SNAPSHOT) $(BIN)/.codemode-v8 $(BIN)/codemode-v8

$(NODE_HEADER):
	scripts/conda $(LIBNODE_PREFIX) nodejs=26.10

$(GOLANGCI_LINT):
	scripts/conda $(CURDIR)/$(@:/bin/golangci-lint=) golangci-lint=2.12.2

tools/node_modules/.package-lock.json bench/peers/node_modules/.package-lock.json: %/node_modules/.package-lock.json: %/package-lock.json | $(NODE_HEADER)
	cd $* && $(WITH_NODE) npm ci --ignore-scripts --no-audit --no-fund

# Takes a program and its Debian packages, and links the program as the target. Under -j, apt must take turns.
define link_system_program
	export PATH="$$PATH:/usr/sbin" DEBIAN_FRONTEND=noninteractive; \
	command -v $(1) || flock Makefile sh -c 'apt-get update -qq && apt-get install -y -qq --no-install-recommends $(2)' || \
		{ echo 'Install $(1), and make again.' >&2; exit 1; }; \
	mkdir -p $(@D) && ln -sf "$$(command -v $(1))" $@
endef

# The programs that tests run against. The files in mk add theirs.
peers: tools/node_modules/.package-lock.json

lint: $(GOLANGCI_LINT) tools/node_modules/.package-lock.json
	go mod tidy -diff
	go test -tags mutants -run StillApplies ./proof/mutants
	$(V8_ENV) $(GOLANGCI_LINT) run --build-tags v8,nightly,mutants
	$(WITH_NODE) tools/node_modules/.bin/oxlint --deny-warnings
	$(WITH_NODE) tools/node_modules/.bin/tsc -p internal/sandbox/guest/js
	$(WITH_NODE) tools/node_modules/.bin/tsc -p tools

# `go list -export` compiles each package and its tests, and links nothing. Only the system call filter differs between the
# processors of one system.
cross:
	GOOS=darwin GOARCH=arm64 go list -export -test ./... >/dev/null
	GOOS=windows GOARCH=amd64 go list -export -test ./... >/dev/null
	GOOS=linux GOARCH=arm64 go list -export -test ./internal/sandbox/confine >/dev/null

# golangci-lint has run go vet.
test: all v8
	$(TEST_ENV) go test -count=1 -vet=off -timeout 20m $(ARGS)

race: all v8
	$(TEST_ENV) CGO_ENABLED=1 go test -count=1 -vet=off -race $(RACE_PACKAGES)

guard: all v8
	for engine in $(ENGINES); do $(BIN)/codemode bench --guard --engine $$engine || exit 1; done

# The last three go one after another, even under -j: they time things.
verify: all v8 peers
	$(MAKE) lint
	$(MAKE) -j 1 test race guard ARGS=./...

# For running go test by hand as `make test` does: eval "$(make -s environment)".
environment:
	@echo export CGO_ENABLED=0 GOFLAGS="'$(GOFLAGS)'" '$(TEST_ENV)'

nightly: all v8 peers
	go test ./...
	$(MAKE) cross
	$(MAKE) race RACE_PACKAGES='. ./daemon ./internal/... ./proof/outbound'
	$(TEST_ENV) go test -count=1 -v -p 1 -timeout 60m -tags nightly ./proof/fault ./proof/soak ./proof/capacity ./proof/install
	$(TEST_ENV) CODEMODE_JOBS=full go test -count=1 -v -timeout 20m -run LongJobs ./proof/gateway
	$(TEST_ENV) $(PYTHON_VENV)/bin/python -m pytest -q -p no:cacheprovider packaging/nightly
	$(MAKE) wine
	$(MAKE) fuzz
	$(MAKE) mutants

fuzz:
	go test -run '^$$' -fuzz FuzzFrames -fuzztime $(FUZZ_TIME) ./internal/workerproto
	go test -run '^$$' -fuzz FuzzCheck -fuzztime $(FUZZ_TIME) ./internal/jsonx
	go test -run '^$$' -fuzz FuzzPrepare -fuzztime $(FUZZ_TIME) ./internal/sandbox/source

mutants: $(NODE_HEADER)
	LIBNODE_PREFIX=$(LIBNODE_PREFIX) go test -count=1 -v -timeout 60m -tags mutants ./proof/mutants

bench: all v8
	for engine in $(ENGINES); do $(BIN)/codemode bench --engine $$engine || exit 1; done

bench-peers: all v8 bench/peers/node_modules/.package-lock.json
	$(TEST_ENV) node bench/peers/measure.js
	$(TEST_ENV) node bench/peers/waiting.js

clean:
	rm -rf bin dist

-include mk/*.mk

.PHONY: bench-plans bench-fairness
bench-fairness: v8
	$(TEST_ENV) go test -run '^$$' -bench Fairness -benchtime 12x ./proof/auto

bench-plans: v8
	$(TEST_ENV) go test -run '^$$' -bench Rehearsal -benchtime 31x ./proof/plans
	$(TEST_ENV) go test -run '^$$' -bench LateApprovals -benchtime 3x ./proof/plans
