.PHONY: nightly nightly-repeats bench-repeats

# Careless models and flaky clients, against a gateway that is killed under them.
nightly: nightly-repeats
nightly-repeats: all $(POSTGRES)/bin/postgres
	$(TEST_ENV) go test -count=1 -v -timeout 60m -tags nightly -run TestCarelessModels ./proof/repeats

# How many right mends are stopped, and what the guard adds to a run that it lets through.
bench-repeats: all v8
	$(TEST_ENV) go test -count=1 -v -run TestWhichMendsAreStopped -bench Guard -benchtime 300x ./proof/repeats
