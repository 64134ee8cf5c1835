package cases

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/internal/toolset"
	"github.com/codemode/codemode/pool"
)

func TestAMisspeltCallGetsTheRightSpelling(t *testing.T) {
	provider := func(name string, tools ...string) codemode.Provider {
		result := codemode.Provider{Name: name}
		for _, tool := range tools {
			call := func(context.Context, []json.RawMessage) (json.RawMessage, error) { return nil, nil }
			result.Tools = append(result.Tools, codemode.Tool{Name: tool, Call: call})
		}
		return result
	}
	crm := provider("crm", "list_deals", "search")
	crm.Find = toolset.Finder(crm)
	providers := []codemode.Provider{crm, provider("codemode", "raw"), provider("mock", "add", "list-issues", "billing.invoices.get", "search")}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for code, want := range map[string]string{
			"codemode.add(1, 2)":          "mock.add(…)",
			"codemode.mock_add(1, 2)":     "mock.add(…)",
			"codemode.mock.add(1, 2)":     "mock.add(…)",
			"tools.mock.add(1, 2)":        "mock.add(…)",
			"crm.list_issues()":           "mock.list_issues(…)",
			"crm.listDeals()":             `Nearest: "list_deals"`,
			"listIssues()":                "mock.list_issues(…)",
			"search()":                    "crm.search(…) or mock.search(…)",
			"mock.billing.invoices.get()": "mock.billing_invoices_get(…)",
			"mock.billing.invoice.get()":  `Nearest: "billing_invoices_get"`,
			"mock.list-issues()":          "mock.list_issues(…)",
		} {
			result := testbed.Execute(t, executor, codemode.Request{Code: "await " + code, Providers: providers})
			if result.Error == nil || !strings.Contains(result.Error.Message, want) {
				t.Errorf("%s: wanted %s, got %s", code, want, testbed.Show(result))
			}
		}
	})
}

func TestAnErrorWithAnotherCauseGetsNoSpelling(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for _, code := range []string{
			"for (const row of await tools.echo({})) ;", "const [row] = await tools.echo()", "(await tools.echo({})).rows.length",
			"const reply = await tools.echo({}); reply.rows.length", "return echo + 1",
		} {
			result := testbed.Execute(t, executor, codemode.Request{Code: code, Providers: []codemode.Provider{testbed.Echo}})
			if result.Error == nil || strings.Contains(result.Error.Message, ". ") {
				t.Errorf("%s: %s", code, testbed.Show(result))
			}
		}
	})
}
