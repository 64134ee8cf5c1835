package plans

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

const twoIssues = `for (const title of ["A", "B"]) { const { number } = await shop.create({ title }); await shop.comment({ issue: number }) }`

func TestAPlanBindsIdentifiersAndHoldsInAnotherProcess(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		path := filepath.Join(t.TempDir(), "runs.db")
		first, second := newShop(t, engine, openStore(t, path), ""), newShop(t, engine, openStore(t, path), "")
		paused := first.execute(twoIssues)
		const want = `{"step":1,"provider":"shop","tool":"comment","args":[{"issue":null}],"needs":[{"at":"/0/issue","step":0,"from":"/number"}]}`
		if plan := paused.Plan; !plan.Complete || len(plan.Steps) != 4 || !testbed.SameJSON(jsonx.Marshal(plan.Steps[1]), []byte(want)) {
			t.Fatalf("%s", jsonx.Marshal(plan))
		}
		if err := runstore.Decide(t.Context(), first.Store(), "", paused.RunID, "ann", paused.Plan.Approve()); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if result := second.resume(paused, paused.Plan.Approve()); result.Error != nil {
				t.Fatal(result.Error)
			}
		}
		first.wantWritten("")
		second.wantWritten("create{title:A} comment{issue:104} create{title:B} comment{issue:110}")
	})
}

func TestAnythingElseFromAStandInEndsThePlan(t *testing.T) {
	each(t, "", func(t *testing.T, s *shop) {
		for _, tool := range []string{"create", "post"} {
			for _, use := range []string{
				"{ cents: made.total }", "{ cents: made.total * 2 }", "{ amount: made.id }", "{ to: made.owner.email }", "{ issue: made.number + 1 }",
				"{ text: `see ${made.url}` }", "{ text: made.url.toUpperCase() }", "{ size: made.url.length }", "{ text: JSON.stringify(made) }",
			} {
				plan := s.execute(fmt.Sprintf("const made = await shop.%s({}); await shop.pay({ n: 1 }); await shop.pay(%s)", tool, use)).Plan
				if plan.Complete || len(plan.Steps) != 2 {
					t.Errorf("%s, %s: %s", tool, use, jsonx.Marshal(plan))
				}
			}
		}
	})
}

func TestAPlanSaysWhenItMayHaveBranched(t *testing.T) {
	each(t, "", func(t *testing.T, s *shop) {
		for _, test := range []string{"made.ok", "made.total > 100", `made.state == "done"`} {
			if plan := s.execute("const made = await shop.create({}); if (" + test + ") await shop.pay({})").Plan; len(plan.Steps) != 2 || len(plan.Assumes) != 1 {
				t.Errorf("%s: %s", test, jsonx.Marshal(plan))
			}
		}
	})
}

func TestStruckStepsAreDeniedAndEachOtherIsSentOnce(t *testing.T) {
	each(t, "", func(t *testing.T, s *shop) {
		paused := s.execute(`let n = 0; for (const id of [1, 1, 2, 3]) await shop.pay({ id }).catch(() => n++); if ((await shop.note({})).id < 999) await shop.pay({ id: 3 })`)
		again := s.resume(paused, paused.Plan.Approve(0, 2))
		s.wantWritten("pay{id:1} pay{id:3} note{}")
		if len(again.Pending) != 1 || again.Plan.ID == paused.Plan.ID {
			t.Fatal(testbed.Show(again))
		}
		s.resume(again, paused.Plan.Approve(0, 2))
		s.resume(again, again.Plan.Deny("no"))
		s.wantWritten("pay{id:1} pay{id:3} note{}")
	})
}

func TestAFailedStepEndsTheApproval(t *testing.T) {
	for _, code := range []string{`for (const id of [1, 2, 3, 4]) await shop.pay({ id }).catch(() => {})`, `await Promise.allSettled([1, 2, 3, 4].map((id) => shop.pay({ id })))`} {
		each(t, "", func(t *testing.T, s *shop) {
			calls := 0
			s.fails = func() error {
				if calls++; calls == 2 {
					return &codemode.ToolError{Message: "no"}
				}
				return nil
			}
			paused := s.execute(code)
			again := s.resume(paused, paused.Plan.Approve())
			s.wantWritten("pay{id:1}")
			if _, questions := s.finish(again); questions != 1 {
				t.Errorf("there were %d more questions", questions)
			}
			s.wantWritten("pay{id:1} pay{id:3} pay{id:4}")
		})
	}
}

func TestARehearsalIsBoundedAndLeavesASessionAsItWas(t *testing.T) {
	each(t, "", func(t *testing.T, s *shop) {
		brief := func(request *codemode.Request) { request.Limits.Timeout = 2 * time.Second }
		for _, rest := range []string{"for (;;);", "for (let i = 0; ; i++) await shop.pay({ i })", "for (;;) await shop.queue()", "oops()"} {
			if paused := s.execute("await shop.pay({}); "+rest, brief); len(paused.Pending) != 1 || paused.Plan != nil && paused.Plan.Complete {
				t.Errorf("%s: %.300s", rest, testbed.Show(paused))
			}
		}
		s.wantWritten("")

		inSession := func(request *codemode.Request) { request.Session = "s" }
		s.execute("let ids = [7]", inSession)
		if _, questions := s.finish(s.execute("for (const n of [1, 2]) ids.push((await shop.create({ n, first: ids[0] })).id)", inSession)); questions != 1 {
			t.Errorf("there were %d questions", questions)
		}
		testbed.WantValue(t, s.execute("ids", inSession), "[7,103,106]")
	})
}

func TestVariedProgramsNeedFewQuestions(t *testing.T) {
	text, err := os.ReadFile("testdata/programs.txt")
	if err != nil {
		t.Fatal(err)
	}
	programs := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	each(t, "", func(t *testing.T, s *shop) {
		one, two := 0, 0
		for _, code := range programs {
			s.queue = []int{1, 2, 3}
			result, questions := s.finish(s.execute(code))
			if result.Error != nil || questions == 0 {
				t.Errorf("%s\n%s", code, testbed.Show(result))
			}
			if questions > 1 {
				t.Logf("%d questions: %s", questions, strings.SplitN(code, "\n", 2)[0])
			}
			one, two = one+max(2-questions, 0), two+min(max(3-questions, 0), 1)
		}
		t.Logf("of %d programs, %d needed one question, and %d at most two", len(programs), one, two)
		if len(programs) != 30 || one < 20 || two < 28 {
			t.Fail()
		}
	})
}

func TestAKeptGuestGoesOnAsAReplayWould(t *testing.T) {
	each(t, "", func(t *testing.T, s *shop) {
		s.request.Plan = false
		result := s.execute(`const all = [];
			for (let i = 0; i < 12; i++) {
				const timeout = i % 3 ? [] : [new Promise((done) => setTimeout(done, 20_000, "late"))];
				console.log(i);
				all.push((await Promise.race([shop.pay({ i }), ...timeout])).id);
				await new Promise((done) => setTimeout(done, 1));
			}
			all.length + all[11]`)
		for logs := 0; result.Pending != nil; logs++ {
			if got := testbed.LogTexts(result); len(got) != 1 || got[0] != fmt.Sprint(logs) {
				t.Errorf("the logs are %q", got)
			}
			result = s.resume(result, codemode.Decision{Index: result.Pending[0].Index, Approve: true})
		}
		testbed.WantValue(t, result, "148")
	})
}

func TestADecisionCanEditACall(t *testing.T) {
	each(t, `[{"tool": "pay", "only": {"cents": {"maximum": 500}}, "else": "deny"}]`, func(_ *testing.T, s *shop) {
		for _, cents := range []string{"5", "501"} {
			s.resume(s.execute(`await shop.pay({ cents: 500 })`), codemode.Decision{Approve: true, Args: []byte(`[{"cents": ` + cents + `}]`)})
		}
		s.wantWritten("pay{cents:5}")
	})
}
