# The last release, against which proof/release holds today's code. Move RELEASED on with each release.
RELEASED := 99d5156
RELEASED_TREE := $(CURDIR)/.cache/release/$(RELEASED)

# The tree with its TypeScript client and its command. It needs the history, so not a shallow clone.
$(RELEASED_TREE)/bin/codemode: | $(NODE_HEADER)
	rm -rf $(RELEASED_TREE) && mkdir -p $(RELEASED_TREE)
	git archive -o $(RELEASED_TREE).tar $(RELEASED) && tar -xf $(RELEASED_TREE).tar -C $(RELEASED_TREE)
	cd $(RELEASED_TREE)/clients/typescript && $(WITH_NODE) npm ci --ignore-scripts --no-audit --no-fund && $(WITH_NODE) npm run build
	cd $(RELEASED_TREE) && CGO_ENABLED=0 go build -buildvcs=false -o $@ ./cmd/codemode

TEST_ENV += CODEMODE_RELEASED=$(RELEASED_TREE)

.PHONY: peers
peers: $(RELEASED_TREE)/bin/codemode
