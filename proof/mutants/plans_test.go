//go:build mutants

package mutants

func init() {
	property := family("./proof/plans", "TestOnlyWhatWasShownIsSent/%s")
	mutants = append(mutants, mutant{
		"a plan that compares no arguments",
		[]change{{"internal/plan/approval.go", "jsonx.Digest(args))", `"")`}},
		property, "was sent, and not shown",
	}, mutant{
		"a step that is never used up",
		[]change{{"internal/plan/approval.go", "a.open[key] = open[1:]", ""}},
		family("./proof/plans", "TestStruckStepsAreDeniedAndEachOtherIsSentOnce/%s"), "the ledger has",
	}, mutant{
		"a step that is struck out and sent",
		[]change{{"internal/journal/journal.go", " && !slices.Contains(d.Except, step)", " && slices.Index(d.Except, step) > -2"}},
		property, "was sent, and not shown",
	}, mutant{
		"a rehearsal that writes",
		[]change{
			{"internal/dispatch/rehearsal.go", "made.Pause == nil && call.ReadOnly && ", "made.Pause == nil && "},
			{"durable/rehearse.go", "if !readOnly || ", "if "},
		},
		property, "was sent twice, or in a rehearsal",
	}, mutant{
		"a total that a resume forgets",
		[]change{{"pool/journal.go", "r.meter.GoOnFrom(spec.Fold.Totals())", ""}},
		property, "a total was passed|was sent unapproved",
	})
}
