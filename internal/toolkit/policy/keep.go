package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
)

// A restriction is one policy for one provider, as [codemode.Provider.Restrictions] and a journal have it.
type restriction struct {
	Names []string `json:"names,omitempty"`
	Policy
}

func (r Rules) restrictions() (all []json.RawMessage) {
	for _, p := range r.Policies {
		if p.Restricts() {
			all = append(all, jsonx.Marshal(restriction{r.Names, p}))
		}
	}
	return all
}

// RestrictionsOf returns all that restricts a provider, its tools' NeedsApproval included.
func RestrictionsOf(provider *codemode.Provider) []json.RawMessage {
	var confirmed []string
	for i := range provider.Tools {
		if provider.Tools[i].NeedsApproval {
			confirmed = append(confirmed, provider.Tools[i].Name)
		}
	}
	return slices.Concat(provider.Restrictions, Rules{Policies: []Policy{{Confirm: confirmed}}}.restrictions())
}

// A record has the restrictions of a run, by provider.
type record map[string][]json.RawMessage

// Keep holds a run's providers to the restrictions that it has recorded so far, which may be nil. It also returns what to
// record now, or nil if that has not changed. isNew reports whether the run began without a provider. Such a one is held to
// the restrictions of all the others, since those of a command's flags were meant for any.
func Keep(providers []codemode.Provider, recorded []byte, isNew func(provider string) bool) (_ []codemode.Provider, update []byte, _ error) {
	before := record{}
	if recorded != nil && json.Unmarshal(recorded, &before) != nil {
		return nil, nil, errUnreadable
	}
	after := record{}
	maps.Copy(after, before)
	held := slices.Clone(providers)
	for i := range held {
		provider := &held[i]
		kept, now := before[provider.Name], RestrictionsOf(provider)
		if kept == nil && isNew(provider.Name) {
			for _, other := range slices.Sorted(maps.Keys(before)) {
				kept = append(kept, without(before[other], kept)...)
			}
		}
		for _, text := range without(kept, now) {
			var r restriction
			if json.Unmarshal(text, &r) != nil {
				return nil, nil, errUnreadable
			}
			*provider = Rules{r.Names, []Policy{r.Policy}}.Apply(*provider)
		}
		if all := slices.Concat(kept, without(now, kept)); len(all) > 0 {
			after[provider.Name] = all
		}
	}
	if text := jsonx.Marshal(after); len(after) > 0 && !bytes.Equal(text, recorded) {
		update = text
	}
	return held, update, nil
}

var errUnreadable = errors.New("the policy that the run began under cannot be read")

func without(all, others []json.RawMessage) []json.RawMessage {
	return slices.DeleteFunc(slices.Clone(all), func(one json.RawMessage) bool {
		return slices.ContainsFunc(others, func(other json.RawMessage) bool { return bytes.Equal(one, other) })
	})
}
