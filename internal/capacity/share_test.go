package capacity

import (
	"slices"
	"testing"
)

func TestRunsTakeTurnsAtLargeTransfers(t *testing.T) {
	const body = 30 << 20 // one at a time fits in a crowded budget
	budget := NewBudget(1 << 30)
	budget.IsCrowded.Store(true)
	shares := make([]Share, 3)
	for i := range shares {
		shares[i].Open(budget, Replies)
		for range 3 {
			budget.transfers = append(budget.transfers, &transfer{share: &shares[i], bytes: body, admitted: make(chan struct{})})
		}
	}
	budget.admitTransfers()
	var order []int
	for range 9 {
		i := slices.IndexFunc(shares, func(s Share) bool { return s.large > 0 })
		order = append(order, i)
		shares[i].Release(body)
	}
	if !slices.Equal(order, []int{0, 1, 2, 0, 1, 2, 0, 1, 2}) {
		t.Error(order)
	}
}
