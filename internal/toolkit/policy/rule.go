package policy

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codemode/codemode/internal/jsonx"
)

// A Rule bounds the calls of some tools, in one of three ways: Only, Total with Max, or Count.
type Rule struct {
	// Tool is a pattern.
	Tool string `json:"tool"`

	// Only maps a key of the argument, or a dotted path, to a JSON Schema. A value that is absent or of another type does not fit.
	Only map[string]json.RawMessage `json:"only,omitempty"`

	// Total names a number in the argument, whose sum may be Max at most. One that is absent or negative does not fit.
	Total string      `json:"total,omitempty"`
	Max   json.Number `json:"max,omitempty"`

	// Count is how many calls there may be.
	Count *int `json:"count,omitempty"`

	// Per goes with Total and Count. It is "run", which includes the runs that mend it, or a time such as "24h" or "7d", for each
	// identity.
	Per string `json:"per,omitempty"`

	// Else is "confirm" or "deny".
	Else string `json:"else"`
}

// UnmarshalJSON refuses a rule that would not be enforced as it is written.
func (r *Rule) UnmarshalJSON(data []byte) error {
	type plain Rule
	seen := map[string]bool{}
	for key := range jsonx.Members(data) {
		if seen[key] || !slices.Contains(strings.Fields("tool only total max count per else"), key) {
			return fmt.Errorf("a rule cannot have the key %q, or have it twice: it takes tool, else, and only, or total, max and per, or count and per", key)
		}
		seen[key] = true
	}
	if err := json.Unmarshal(data, (*plain)(r)); err != nil {
		return fmt.Errorf("a rule cannot be read: %w", err)
	}
	return r.Check()
}

// Check says what is wrong with the rule.
func (r *Rule) Check() error {
	kinds := 0
	for _, has := range []bool{r.Only != nil, r.Total != "" || r.Max != "", r.Count != nil} {
		if has {
			kinds++
		}
	}
	var problem string
	switch _, isTime := r.window(); {
	case r.Tool == "":
		return errors.New(`a rule needs a "tool"`)
	case r.Else != "confirm" && r.Else != "deny":
		problem = `needs "else", which is "confirm" or "deny"`
	case kinds != 1 || r.Only != nil && (len(r.Only) == 0 || r.Per != ""):
		problem = `needs one of "only", "total" with "max" and "per", or "count" with "per"`
	case r.Only != nil:
		return r.checkOnly()
	case r.limit() == nil || r.limit().Sign() < 0 || r.Count == nil && r.Total == "":
		problem = `needs a "count", or a "total" and a "max", that is not negative`
	case r.Per != "run" && !isTime:
		problem = `needs "per", which is "run" or a time of a second or more, such as "24h"`
	default:
		return nil
	}
	return fmt.Errorf("the rule for %q %s", r.Tool, problem)
}

func (r *Rule) checkOnly() error {
	for path, schema := range r.Only {
		if _, err := closedSchema(schema); err != nil {
			return fmt.Errorf("the rule for %q cannot be enforced on %q: %w", r.Tool, path, err)
		}
	}
	return nil
}

// window returns Per as a time.
func (r *Rule) window() (time.Duration, bool) {
	text, inDays := strings.CutSuffix(r.Per, "d")
	if inDays {
		text += "h"
	}
	window, err := time.ParseDuration(text)
	if inDays {
		window = min(window, math.MaxInt64/24) * 24
	}
	return window, err == nil && window >= time.Second
}

// limit returns nil if Max is no number that JSON's numbers can reach.
func (r *Rule) limit() *big.Rat {
	if r.Count != nil {
		return big.NewRat(int64(*r.Count), 1)
	}
	return numberOf([]byte(r.Max))
}

func numberOf(text []byte) *big.Rat {
	const longest = 400
	rounded, err := strconv.ParseFloat(string(text), 64)
	if err != nil || len(text) > longest {
		return nil
	}
	if rounded == 0 { // its exponent may be vast
		return new(big.Rat)
	}
	number, _ := new(big.Rat).SetString(string(text))
	return number
}

// key names the rule's total. It leaves out the limit, so that changing that does not start the total anew.
func (r *Rule) key() string {
	window, _ := r.window()
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d", strings.ToLower(r.Tool), r.Total, window)))
}

// String words the rule for a model or a person.
func (r *Rule) String() string {
	otherwise := map[string]string{"confirm": "a person must confirm the call", "deny": "the call is denied"}[r.Else]
	switch {
	case r.Count != nil:
		return fmt.Sprintf("at most %d calls of %s per %s, or else %s", *r.Count, r.Tool, r.Per, otherwise)
	case r.Total != "":
		return fmt.Sprintf("the total of %s in %s is at most %s per %s, or else %s", r.Total, r.Tool, r.Max, r.Per, otherwise)
	}
	var parts []string
	for _, path := range slices.Sorted(maps.Keys(r.Only)) {
		parts = append(parts, fmt.Sprintf("%s must fit %s", path, jsonx.Marshal(r.Only[path])))
	}
	return strings.Join(parts, " and ") + ", or else " + otherwise
}
