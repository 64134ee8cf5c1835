//go:build mutants

package mutants

func init() {
	mutants = append(mutants, mutant{
		"a dropped intent",
		[]change{{"pool/serve.go", "r.record(&journal.Entry{Kind: journal.KindIntent, ID: made.ID})", ""}},
		family("./proof/durable", "TestKillsOnSQLite/%s"), `was made \d times`,
	}, mutant{
		"a replay that compares no arguments",
		[]change{{"internal/journal/call.go", "bytes.Equal(c.Args, other.Args)", "bytes.Equal(nil, nil)"}},
		family("./durable", "TestAMismatchCallsNoTool/%s"), "want an error of kind mismatch",
	}, mutant{
		"a mended run that compares no arguments",
		[]change{{"durable/digest.go", "jsonx.Digest(call.Args)", `""`}},
		family("./durable", "TestWhatAMendedRunReuses/%s"), `got \[1,2,3,`,
	}, mutant{
		"a dropped lease",
		[]change{{"internal/runstore/sqlstore/write.go", "THEN {now} + CAST($2 AS BIGINT) ELSE", "THEN 0 ELSE"}},
		family("./proof/durable", "TestAFrozenDaemonIsTakenOverAndFenced/%s"), "while the first had the run",
	}, mutant{
		"a read that ignores the lease",
		[]change{{"durable/flush.go", " && r.attempt.lease.holds()", ""}},
		family("./durable", "TestAProcessThatLostItsLeaseSendsNothingMore/%s"), `the shop got \["hang" "get" "get"\]`,
	})
}
