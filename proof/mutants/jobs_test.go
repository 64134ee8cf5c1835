//go:build mutants

package mutants

func init() {
	mutants = append(mutants, mutant{
		"a 429 that is sent again though it may have acted",
		[]change{{"internal/dispatch/pace.go", "refusal == nil || refusal.Unknown", "refusal == nil"}},
		family("./proof/jobs", "TestOnlyARefusedCallIsSentAgain/%s"), "the ledger has",
	}, mutant{
		"files that all conversations share",
		[]change{{"internal/files/files.go", "cmp.Or(codemode.Conversation(ctx), session)", "cmp.Or(session)"}},
		family("./proof/jobs", "TestFilesStayInTheirConversation/%s"), "There is no file",
	}, mutant{
		"an endless run that is never frozen",
		[]change{{"pool/freeze.go", "s.sizing.freezes && ", "!s.sizing.freezes && "}},
		family("./proof/auto", "TestAShortRunGetsPastRunsThatNeverEnd/%s"), "each run to go on",
	})
}
