# The V8 engine's own tests, which need cgo and libnode.

.PHONY: test-v8
test-v8: $(NODE_HEADER)
	$(V8_ENV) go test -count=1 -tags v8 -ldflags '-r $(LIBNODE_PREFIX)/lib' ./internal/sandbox/engine/v8

test: test-v8
