# gVisor and systemd-analyze, for proof/deploy. conda-forge has neither, so they are Debian's.
OPERATIONS_PEERS := $(CURDIR)/.cache/operations

$(OPERATIONS_PEERS)/runsc:
	$(call link_system_program,runsc,runsc)

$(OPERATIONS_PEERS)/systemd-analyze:
	$(call link_system_program,systemd-analyze,systemd)

TEST_ENV += CODEMODE_RUNSC=$(OPERATIONS_PEERS)/runsc CODEMODE_SYSTEMD_ANALYZE=$(OPERATIONS_PEERS)/systemd-analyze

.PHONY: peers
peers: $(OPERATIONS_PEERS)/runsc $(OPERATIONS_PEERS)/systemd-analyze
