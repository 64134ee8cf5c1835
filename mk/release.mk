# The last release, against which proof/release holds today's code. Move RELEASED on with each release.
RELEASED := c38de70
RELEASED_TREE := $(CURDIR)/.cache/release/$(RELEASED)
APIDIFF := $(CURDIR)/.cache/release/apidiff

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5

# The tree with its command, its TypeScript client and a summary of its Go API. It needs the history, so not a shallow clone.
$(RELEASED_TREE)/api: | $(APIDIFF) $(NODE_HEADER)
	rm -rf $(@D) && mkdir -p $(@D)
	git archive -o $(@D).tar $(RELEASED) && tar -xf $(@D).tar -C $(@D)
	cd $(@D) && CGO_ENABLED=0 go build -buildvcs=false -o bin/codemode ./cmd/codemode
	cd $(@D)/clients/typescript && $(WITH_NODE) npm ci --ignore-scripts --no-audit --no-fund && $(WITH_NODE) npm run build
	cd $(@D) && $(APIDIFF) -m -w $@ "$$(go list -m)"

TEST_ENV += CODEMODE_RELEASED=$(RELEASED_TREE) CODEMODE_APIDIFF=$(APIDIFF)

.PHONY: peers
peers: $(RELEASED_TREE)/api
