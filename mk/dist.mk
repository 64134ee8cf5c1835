# make dist     dist/codemode-VERSION-linux-ARCH.tar.gz: both programs and the libraries that the V8 worker needs

.PHONY: dist dist-tree dist-link peers

BUNDLE := .cache/bundle

dist: dist-tree
	scripts/dist pack $(BUNDLE) 'codemode-$(VERSION)-linux-$(shell go env GOARCH)'

# The bundle as a folder, which is also what the container image holds.
dist-tree: $(NODE_HEADER)
	rm -rf $(BUNDLE)
	$(MAKE) --no-print-directory dist-link
	scripts/dist fill $(BUNDLE) $(LIBNODE_PREFIX)

# A make of its own, since V8_ENV looks for a libnode that may only just have been installed. The old kind of run path
# (DT_RPATH) also holds for the libraries' own libraries.
dist-link:
	CGO_ENABLED=0 go build -ldflags '-s -w -X main.version=$(VERSION)' -o $(BUNDLE)/bin/codemode ./cmd/codemode
	$(V8_ENV) go build -tags v8 -ldflags '-s -w -r $$ORIGIN/../lib -extldflags=-Wl,--disable-new-dtags,-rpath-link,$(LIBNODE_PREFIX)/lib' \
		-o $(BUNDLE)/bin/codemode-v8 ./cmd/codemode-v8

peers: dist
