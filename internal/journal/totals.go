package journal

import (
	"cmp"
	"math/big"

	"github.com/codemode/codemode"
)

// Amounts are what rules count, by the key of each rule's total.
type Amounts map[string]*big.Rat

// Add adds others to them.
func (a Amounts) Add(others Amounts) {
	for key, amount := range others {
		a[key] = new(big.Rat).Add(cmp.Or(a[key], new(big.Rat)), amount)
	}
}

// Totals returns what the run, and those that it mends, have added to the totals of rules.
func (r *Run) Totals() Amounts {
	totals := Amounts{}
	totals.Add(r.EarlierTotals)
	for _, call := range r.Calls {
		if outcome := call.Outcome(Finished); outcome == codemode.OutcomeOK || outcome == codemode.OutcomeUnknown {
			totals.Add(call.Charge)
		}
	}
	return totals
}
