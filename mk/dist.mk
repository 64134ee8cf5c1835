# dist/codemode-VERSION-linux-ARCH.tar.gz: both programs, and the libraries that the V8 worker needs.
BUNDLE := .cache/bundle

.PHONY: dist dist-tree peers

dist: dist-tree
	scripts/dist pack $(BUNDLE) "codemode-$(VERSION)-linux-$$(go env GOARCH)"

# The bundle as a folder, which is also what the container image holds. Its worker has the old kind of run path
# (DT_RPATH), which also holds for the libraries' own libraries.
dist-tree: $(NODE_HEADER)
	rm -rf $(BUNDLE)
	CGO_ENABLED=0 go build -ldflags '-s -w -X main.version=$(VERSION)' -o $(BUNDLE)/bin/codemode ./cmd/codemode
	$(V8_ENV) go build -tags v8 -ldflags '-s -w -r $$ORIGIN/../lib -extldflags=-Wl,--disable-new-dtags' -o $(BUNDLE)/bin/codemode-v8 ./cmd/codemode-v8
	$(ADD_SNAPSHOT) $(BUNDLE)/bin/codemode-v8 $(BUNDLE)/bin/codemode-v8
	scripts/dist fill $(BUNDLE) $(LIBNODE_PREFIX)

peers: dist
