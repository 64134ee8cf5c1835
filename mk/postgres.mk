# The PostgreSQL server on which the store of that name is proved.
POSTGRES := $(CURDIR)/.cache/postgres

$(POSTGRES)/bin/postgres:
	scripts/conda $(POSTGRES) postgresql=18.6

TEST_ENV += CODEMODE_POSTGRES=$(POSTGRES)
RACE_PACKAGES += ./durable ./store/sqlite

.PHONY: peers nightly nightly-kills bench-durable

peers: $(POSTGRES)/bin/postgres

# Three daemons on one Postgres are killed at random, under runs that write to a ledger.
nightly: nightly-kills
nightly-kills: all $(POSTGRES)/bin/postgres
	$(TEST_ENV) go test -count=1 -v -timeout 30m -tags nightly -run TestKillsOnPostgres ./proof/durable

# What a journal costs, and the rate of runs on each store.
bench-durable: all v8 $(POSTGRES)/bin/postgres
	$(TEST_ENV) go test -count=1 -run '^$$' -bench . -timeout 30m ./proof/durable
