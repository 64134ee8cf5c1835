package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/schema/argcheck"
)

// A Meter holds one run's calls to the rules of their providers.
type Meter struct {
	// Store has the totals that are for a time.
	Store    runstore.Store
	Identity string

	// IsRehearsal keeps what is charged out of the store.
	IsRehearsal bool

	byProvider map[string][]Rules

	mu      sync.Mutex
	totals  journal.Amounts // of the run, and in a rehearsal all that it has charged
	schemas map[*Rule]map[string]*argcheck.Schema
}

// NewMeter returns nil if no provider has a rule.
func NewMeter(providers []codemode.Provider) (*Meter, error) {
	var m *Meter
	for i := range providers {
		for _, text := range providers[i].Restrictions {
			var r restriction
			if !bytes.Contains(text, []byte(`"rules"`)) {
				continue
			}
			if err := json.Unmarshal(text, &r); err != nil {
				return nil, err
			}
			if m == nil {
				m = &Meter{byProvider: map[string][]Rules{}, totals: journal.Amounts{}, schemas: map[*Rule]map[string]*argcheck.Schema{}}
			}
			m.byProvider[providers[i].Name] = append(m.byProvider[providers[i].Name], Rules{r.Names, []Policy{r.Policy}})
		}
	}
	return m, nil
}

// GoOnFrom adds the totals that the run has so far.
func (m *Meter) GoOnFrom(totals journal.Amounts) { m.totals.Add(totals) }

// rulesOf returns a call's rules, and the argument that they judge. That is read only if there are any.
func (m *Meter) rulesOf(call *codemode.Call) (rules []*Rule, argument json.RawMessage) {
	for _, some := range m.byProvider[call.Provider] {
		rules = append(rules, some.rulesOf(call.Tool)...)
	}
	if len(rules) > 0 && len(call.Args) > 0 {
		argument = jsonx.Plain(call.Args)[0]
	}
	return rules, argument
}

// verdict returns the error of a call that breaks some rules. A denial wins, and an approval answers the others.
func verdict(call *codemode.Call, broken []*Rule) (err error) {
	for _, rule := range broken {
		if rule.Else == "deny" {
			return dispatch.Denied(fmt.Sprintf("%s was not called, by the rule: %s", names.Spell(call.Provider, call.Tool), rule))
		}
		if !call.Approved {
			err = dispatch.RulePause(rule.String())
		}
	}
	return err
}

// Judge implements [dispatch.Rules].
func (m *Meter) Judge(ctx context.Context, call *codemode.Call) error {
	rules, argument := m.rulesOf(call)
	return verdict(call, slices.DeleteFunc(rules, func(rule *Rule) bool {
		if rule.Only == nil {
			return amountOf(rule, argument) != nil
		}
		return m.fits(ctx, rule, argument)
	}))
}

func (m *Meter) fits(ctx context.Context, rule *Rule, argument json.RawMessage) bool {
	for path, schema := range m.compiled(rule) {
		value := valueAt(argument, path)
		if value == nil {
			return false
		}
		if _, err := schema.Fit(ctx, value, argcheck.Reading{}); err != nil {
			return false
		}
	}
	return true
}

func (m *Meter) compiled(rule *Rule) map[string]*argcheck.Schema {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.schemas[rule] == nil {
		m.schemas[rule] = map[string]*argcheck.Schema{}
		for path, schema := range rule.Only {
			closed, _ := closedSchema(schema) // it was checked when it was read
			m.schemas[rule][path] = argcheck.CompileRE2(closed)
		}
	}
	return m.schemas[rule]
}

// amountOf returns what a call adds to a rule's total, or nil if it does not fit.
func amountOf(rule *Rule, argument json.RawMessage) *big.Rat {
	if rule.Count != nil {
		return big.NewRat(1, 1)
	}
	amount := numberOf(valueAt(argument, rule.Total))
	if amount == nil || amount.Sign() < 0 {
		return nil
	}
	return amount
}

// A charge is what one call adds to one total, which several rules may bound.
type charge struct {
	rules  []*Rule
	amount *big.Rat
	timed  *runstore.Total // nil if it is for the run
}

func (m *Meter) chargesOf(call *codemode.Call) map[string]*charge {
	charges := map[string]*charge{}
	rules, argument := m.rulesOf(call)
	for _, rule := range rules {
		if rule.Only != nil {
			continue
		}
		amount := amountOf(rule, argument)
		if amount == nil { // it passes only if a person has approved it
			continue
		}
		key := rule.key()
		if charges[key] == nil {
			charges[key] = &charge{amount: amount}
		}
		charges[key].rules = append(charges[key].rules, rule)
		if window, isTime := rule.window(); isTime {
			charges[key].timed = &runstore.Total{Store: m.Store, Identity: m.Identity, Key: key, Window: window}
		}
	}
	return charges
}

// broken returns the rules whose limits the charge would pass.
func (c *charge) broken(before ...*big.Rat) []*Rule {
	after := new(big.Rat).Set(c.amount)
	for _, part := range before {
		after.Add(after, cmp.Or(part, new(big.Rat)))
	}
	return slices.DeleteFunc(slices.Clone(c.rules), func(rule *Rule) bool { return after.Cmp(rule.limit()) <= 0 })
}

// Foresee implements [dispatch.Rules].
func (m *Meter) Foresee(ctx context.Context, call *codemode.Call) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.foresee(ctx, call, m.chargesOf(call))
}

func (m *Meter) foresee(ctx context.Context, call *codemode.Call, charges map[string]*charge) error {
	var broken []*Rule
	for _, key := range slices.Sorted(maps.Keys(charges)) {
		var stored *big.Rat
		if timed := charges[key].timed; timed != nil {
			var err error
			stored, err = timed.Sum(ctx)
			if err != nil {
				return errUncounted(call, err)
			}
		}
		broken = append(broken, charges[key].broken(stored, m.totals[key])...)
	}
	return verdict(call, broken)
}

func errUncounted(call *codemode.Call, cause error) error {
	return dispatch.NotSent("%s was not called, since a rule's total cannot be kept: %v", names.Spell(call.Provider, call.Tool), cause)
}

// Charge implements [dispatch.Rules].
func (m *Meter) Charge(ctx context.Context, call *codemode.Call) (ofRun journal.Amounts, refund func(), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	charges := m.chargesOf(call)
	if err := m.foresee(ctx, call, charges); err != nil {
		return nil, nil, err
	}

	ofRun, now := journal.Amounts{}, time.Now()
	var stored []*charge
	giveBack := func() {
		for _, c := range stored { // if that fails, the total stays too high, which is safe
			_ = c.timed.Add(context.WithoutCancel(ctx), now, new(big.Rat).Neg(c.amount), func(*big.Rat) error { return nil })
		}
	}
	for key, c := range charges {
		if c.timed == nil || m.IsRehearsal {
			ofRun[key] = c.amount
			continue
		}
		var refusal error
		err := c.timed.Add(ctx, now, c.amount, func(before *big.Rat) error { // another run may have added to it meanwhile
			refusal = verdict(call, c.broken(before))
			return refusal
		})
		if err != nil {
			giveBack()
			return nil, nil, cmp.Or(refusal, errUncounted(call, err))
		}
		stored = append(stored, c)
	}
	m.totals.Add(ofRun)
	return ofRun, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		giveBack()
		for key, amount := range ofRun {
			m.totals.Add(journal.Amounts{key: new(big.Rat).Neg(amount)})
		}
	}, nil
}
