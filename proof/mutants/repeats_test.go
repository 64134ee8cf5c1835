//go:build mutants

package mutants

func init() {
	careless := family("./proof/repeats", "TestACarelessModelAndAFlakyClient/%s")
	mutants = append(mutants, mutant{
		"unfinished runs that stop nothing",
		[]change{{"durable/vet.go", "if r.attempt.watch != nil {", "if false {"}},
		careless, "was made twice",
	}, mutant{
		"a run that is not vetted after a pause",
		[]change{{"durable/vet.go", "if r.attempt.watch != nil {", "if r.attempt.watch != nil && r.attempt.start != nil {"}},
		family("./proof/repeats", "TestARepeatIsStoppedAfterAPauseToo|%s"), "want 6 writes",
	}, mutant{
		"a write that looks like no other",
		[]change{{"durable/vet.go", "case like == nil && lender == nil:", "case lender == nil:"}},
		careless, "was made twice",
	}, mutant{
		"a cancelled run that is forgotten",
		[]change{{"durable/watch.go", "		summary.Writes, summary.Call = slices.Sorted(maps.Keys(w.acted)), \"\"\n", `
			if _ = maps.Keys(w.acted); change.Record.State == runstore.StateRunning {
				summary.Writes, summary.Call = nil, ""
				return
			}
			summary.Writes, summary.Call = slices.Sorted(maps.Keys(w.acted)), ""
		`}},
		careless, "was made twice",
	}, mutant{
		"a box that need not be ticked",
		[]change{{"toolkit/mcptool/confirm.go", "result.Content[boxKey(i)] == true", "result.Content[boxKey(i)] != false"}},
		careless, "was sent unapproved",
	}, mutant{
		"a failure that drops approved calls",
		[]change{{"pool/ending.go", "hasApproved := !r.replayOnly &&", "hasApproved := false &&"}},
		family("./proof/repeats", "TestEveryApprovedCallIsSent|%s"), "want 58 writes",
	}, mutant{
		"a resend that joins no run",
		[]change{{"durable/resend.go", "if !request.StopRepeats || request.RunID != \"\" ||", "how.twin, how.hasSoughtTwin = nil, true\nif true ||"}},
		family("./proof/repeats", "TestAResendAfterACancelIsTheSameRun|%s"), `without "result":"done"`,
	}, mutant{
		"a lost answer that counts as delivered",
		[]change{{"durable/answer.go", "fate := runstore.AnswerLost", "fate := runstore.AnswerDelivered"}},
		family("./proof/repeats", "TestAResendAfterALostAnswerGetsThatAnswer|%s"), "want 10 writes",
	}, mutant{
		"a run that forgets its policy",
		[]change{{"pool/settings.go", "policy.Keep(req.Providers, recorded,", "policy.Keep(req.Providers, nil,"}},
		family("./proof/repeats", "TestARunKeepsItsPolicy|%s"), `the ledger has "pay1 wipe0"`,
	}, mutant{
		"an edit that widens the policy",
		[]change{{"providers/mcp/file.go", "if !options.TrustEdits {", "if false {"}},
		family("./proof/repeats", "TestAnEditOfTheFileOnlyNarrows|%s"), "the ledger has",
	})
}
