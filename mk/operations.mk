# gVisor and systemd-analyze, for proof/deploy. conda-forge has neither, so they are Debian's.
OPERATIONS_PEERS := $(CURDIR)/.cache/operations

# Takes a program and its package.
define link_system_program
	command -v $(1) || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(2); } || \
		{ echo 'Install $(1), and make again.' >&2; exit 1; }; \
	mkdir -p $(@D) && ln -sf "$$(command -v $(1))" $@
endef

$(OPERATIONS_PEERS)/runsc:
	$(call link_system_program,runsc,runsc)

$(OPERATIONS_PEERS)/systemd-analyze:
	$(call link_system_program,systemd-analyze,systemd)

TEST_ENV += CODEMODE_RUNSC=$(OPERATIONS_PEERS)/runsc CODEMODE_SYSTEMD_ANALYZE=$(OPERATIONS_PEERS)/systemd-analyze

.PHONY: peers
peers: $(OPERATIONS_PEERS)/runsc $(OPERATIONS_PEERS)/systemd-analyze
