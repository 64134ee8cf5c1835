package plans

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode"
)

var (
	seed   = flag.Uint64("seed", 1, "of the generated programs")
	rounds = flag.Int("rounds", 120, "how many of them")
)

const mostCents = 200

// generate writes a program whose calls depend on replies in every way. Each call has a number of its own, so that one which is
// sent twice shows.
func generate(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	call := func() string {
		value := pick("7", "last.id", "last.number", "last.owner.id", "last.total", "last.number % 5", "`#${last.id}`", "Date.now()", "Math.random()", "(await shop.get({ n: n++ })).name")
		tool := pick("create", "post", "comment", "pay", "note", "refund")
		return fmt.Sprintf("shop.%s({ n: n++, %s: %s, cents: %d }).catch(() => last)", tool, pick("issue", "amount", "text"), value, random.IntN(90))
	}
	lines := []string{`let n = 0, last = { id: 1, number: 2, total: 3, ok: true, owner: { id: "u" } };`}
	for range 2 + random.IntN(5) {
		lines = append(lines, pick(
			"last = await "+call()+";",
			"for (let i = 0; i < 3; i++) last = await "+call()+";",
			"last = (await Promise.all(["+call()+", "+call()+"]))[1];",
			"if (last.id % 2) last = await "+call()+"; else await "+call()+";",
			"for (let i = 0; i < 2; i++) if (last.ok) await "+call()+";",
		))
	}
	return strings.Join(lines, "\n")
}

// TestOnlyWhatWasShownIsSent has a judge of its own, which knows only the plans and the ledger.
func TestOnlyWhatWasShownIsSent(t *testing.T) {
	rules := fmt.Sprintf(`[{"tool": "pay", "total": "cents", "max": %d, "per": "run", "else": "deny"}, {"tool": "refund", "count": 1, "per": "run", "else": "confirm"}]`, mostCents)
	each(t, rules, func(t *testing.T, s *shop) {
		planned := 0
		for round := range *rounds {
			random := rand.New(rand.NewPCG(*seed, uint64(round)))
			code := generate(random)
			s.ledger, s.nextID = nil, 100+random.IntN(50)
			s.fails = func() error {
				s.nextID += random.IntN(3)
				if random.IntN(15) == 0 {
					return &codemode.ToolError{Message: "refused"}
				}
				return nil
			}
			var shown []*allowed
			for result := s.execute(code); result.Pending != nil; {
				var except []int
				for _, step := range result.Plan.Steps {
					if random.IntN(8) == 0 {
						except = append(except, step.Step)
					}
				}
				before := len(s.ledger)
				shown = append(shown, allow(result.Plan, except)...)
				result = s.resume(result, result.Plan.Approve(except...))
				for _, write := range s.ledger[before:] {
					if write.isApproved && !claim(shown, write) {
						t.Fatalf("round %d: %s%s was sent, and not shown\n%s", round, write.tool, write.args, code)
					}
				}
			}
			planned += len(shown)
			if problem := audit(s.ledger); problem != "" {
				t.Fatalf("round %d: %s\n%s\n%s", round, problem, code, s.written())
			}
		}
		if planned < *rounds {
			t.Errorf("only %d steps were planned", planned)
		}
	})
}

type allowed struct {
	codemode.Step
	all   map[int]*allowed
	reply map[string]any // nil until it is sent
}

func allow(plan *codemode.Plan, except []int) (steps []*allowed) {
	all := map[int]*allowed{}
	for _, step := range plan.Steps {
		if !slices.Contains(except, step.Step) {
			all[step.Step] = &allowed{Step: step, all: all}
			steps = append(steps, all[step.Step])
		}
	}
	return steps
}

func claim(shown []*allowed, write sent) bool {
	var got []map[string]any
	_ = json.Unmarshal(write.args, &got)
	for _, step := range slices.Backward(shown) {
		var want map[string]any
		_ = json.Unmarshal(step.Args[0], &want)
		for _, need := range step.Needs {
			var value any
			if earlier := step.all[need.Step]; earlier != nil {
				value = earlier.reply
			}
			for _, key := range strings.Split(need.From, "/")[1:] {
				object, _ := value.(map[string]any)
				value = object[key]
			}
			want[path.Base(need.At)] = value
		}
		if step.reply == nil && step.Tool == write.tool && reflect.DeepEqual(want, got[0]) {
			_ = json.Unmarshal(write.reply, &step.reply)
			return true
		}
	}
	return false
}

func audit(ledger []sent) string {
	numbers, cents, refunds := map[int]bool{}, 0, 0
	for _, write := range ledger {
		var args []struct{ N, Cents int }
		_ = json.Unmarshal(write.args, &args)
		if write.tool == "pay" {
			cents += args[0].Cents
		}
		if write.tool == "refund" {
			refunds++
		}
		switch {
		case numbers[args[0].N]:
			return "a write was sent twice, or in a rehearsal"
		case !write.isApproved && write.tool != "note" && (write.tool != "refund" || refunds > 1):
			return "a write was sent unapproved"
		case cents > mostCents:
			return "a total was passed"
		}
		numbers[args[0].N] = true
	}
	return ""
}
