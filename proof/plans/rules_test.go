package plans

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
)

func TestBoundsOnArgumentsFailClosed(t *testing.T) {
	const rules = `[{"tool": "shop.refund", "only": {"cents": {"minimum": 1, "maximum": 5000}}, "else": "confirm"},
		{"tool": "note", "only": {"mail.to": {"pattern": "@example\\.com$"}}, "else": "deny"}]`
	each(t, rules, func(t *testing.T, s *shop) {
		for _, argument := range []string{"{ cents: 5001 }", "{ cents: 0 }", `{ cents: "5" }`, "{ cents: [5] }", "{ cents: null }", "{}", "", "5", "{ cents: 5, Cents: 9999 }", "{ cents: NaN }"} {
			if paused := s.execute("await shop.refund(" + argument + ")"); len(paused.Pending) != 1 || !strings.Contains(paused.Pending[0].Rule, "5000") {
				t.Errorf("%s: %s", argument, testbed.Show(paused))
			}
		}
		for _, mail := range []string{`{ to: "a@example.com.evil" }`, `{ to: ["a@example.com", "b@evil"] }`, `{ to: "a@example.com\n" }`, `"a@example.com"`, `{ to: "a@example.com" }, "mail.to": "b@evil"`} {
			testbed.WantError(t, s.execute("await shop.note({ mail: "+mail+" })"), codemode.KindThrow, "by the rule: mail.to must fit")
		}
		s.execute(`await shop.refund({ cents: 5000 }); await shop.note({ mail: { to: "a@example.com" } })`)
		s.wantWritten("refund{cents:5000} note{mail:{to:a@example.com}}")
	})
}

func TestACountHoldsAcrossPausesAndMends(t *testing.T) {
	each(t, `[{"tool": "refund", "count": 3, "per": "run", "else": "confirm"}]`, func(t *testing.T, s *shop) {
		failed := s.execute(`for (const id of [1, 2]) await shop.refund({ id }); oops()`)
		paused := s.execute(`for (const id of [1, 2, 3, 4, 5]) await shop.refund({ id })`, func(request *codemode.Request) { request.RetryOf = failed.RunID })
		s.wantWritten("refund{id:1} refund{id:2} refund{id:3}")
		if len(paused.Plan.Steps) != 2 {
			t.Fatal(testbed.Show(paused))
		}
		if again := s.resume(paused, codemode.Decision{Index: paused.Pending[0].Index, Approve: true}); len(again.Pending) != 1 {
			t.Error(testbed.Show(again))
		}
	})
}

func TestATotalForgetsWhatHasLeftItsTime(t *testing.T) {
	s := newShop(t, pool.QuickJS, nil, `[{"tool": "refund", "count": 1, "per": "1s", "else": "deny"}]`)
	began := time.Now()
	testbed.Eventually(t, "a second refund", func() bool { return s.execute(`await shop.refund({})`).Error == nil && len(s.ledger) == 2 })
	if time.Since(began) < time.Second {
		t.Error("it came too soon")
	}
}

func TestARuleThatCannotBeEnforcedIsRefused(t *testing.T) {
	for members, cause := range map[string]string{
		`"only": {"a": {"maximun": 1}}`: `no keyword "maximun"`, `"only": {"a": {"format": "email"}}`: `no keyword "format"`,
		`"only": {"a": {"maximum": "1"}}`: "cannot have the value", `"only": {"a": {"pattern": "(?!x)"}}`: "regexp", `"only": {"a": {}}`: "JSON Schema",
		`"only": {"a": {"type": "string", "maximum": 1}}`: "bound a value", `"only": {}`: "needs one of", `"count": 1`: `needs "per"`,
		`"count": 1, "per": "week"`: `needs "per"`, `"total": "a", "per": "run"`: `"max"`, `"count": 1, "per": "run", "Else": "confirm"`: `key "Else"`,
		`"count": -1, "per": "run"`: "not negative", `"count": 1, "max": 1, "per": "run"`: "needs one of",
	} {
		path := filepath.Join(t.TempDir(), "mcp.json")
		text := "{\"mcpServers\": {},\n\"rules\": [{\"tool\": \"t\", \"else\": \"deny\", " + members + "}]}"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := mcpconfig.Read(path); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "2") {
			t.Errorf("%s: %v", members, err)
		}
	}
}

func TestTheModelIsToldOfARule(t *testing.T) {
	s := newShop(t, pool.QuickJS, nil, "")
	rule := toolkit.Rule{Tool: "shop.refund", Count: new(0), Per: "run", Else: "deny"}
	kit, err := toolkit.New(s.Executor, toolkit.Config{Providers: s.request.Providers, Policy: toolkit.Policy{Rules: []toolkit.Rule{rule}}})
	if err != nil {
		t.Fatal(err)
	}
	output, _ := kit.Call(t.Context(), "execute", []byte(`{"code": "shop.refund({})"}`))
	for _, text := range []string{kit.Tools(t.Context())[0].Description, output.Text} {
		if !strings.Contains(text, "at most 0 calls of shop.refund per run") {
			t.Error(text)
		}
	}
}
