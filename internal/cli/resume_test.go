package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
)

const refundsSpec = `{"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": {
	"/refunds": {"post": {"operationId": "refund", "requestBody": {"content": {"application/json": {"schema": {}}}}, "responses": {"200": {"description": "done"}}}},
	"/credits": {"post": {"operationId": "credit", "requestBody": {"content": {"application/json": {"schema": {}}}}, "responses": {"200": {"description": "done"}}}}}}`

func TestApproveAndResume(t *testing.T) {
	var mu sync.Mutex
	var posted []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		posted = append(posted, r.URL.Path+string(body))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, len(posted))
	}))
	defer server.Close()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"shop.json": refundsSpec,
		"mcp.json":  `{"apis": {"shop": {"spec": "shop.json", "baseUrl": "` + server.URL + `", "confirm": ["refund"]}}}`,
		"notes.txt": strings.Repeat("not a store\n", 100),
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	const kept = " --store runs.db --config mcp.json"
	runID, latest := regexp.MustCompile(`\b[0-9a-f]{20}\b`), ""
	for _, c := range []struct {
		args, stdin string // RUN is the last id that was printed
		status      int
		output      string
	}{
		{"approve x --store runs.db", "", 2, "there is no store runs.db"},
		{"resume x", "", 2, "give the store"},
		{"run --session s", "1", 2, "need --store"},
		{"run --store mysql://127.0.0.1/db", "1", 2, "not a mysql:// URL"},
		{"run --store notes.txt --json", "1", 3, `"code":"STORE_DAMAGED"`},
		{"run --config mcp.json", "await shop.refund({body: 1})", 1, "not called"},

		{"run" + kept, "[await shop.credit({body: 1}), await shop.refund({body: 'a\u202eb'})]", 1, `call 1: shop.refund({"body":"a\u202eb"})`},
		{"resume RUN --json" + kept, "", 1, `"pending":[{"index":1,`},
		{"approve RUN --store runs.db --index 0", "", 3, "no pending call with the index 0"},
		{"approve RUN --store runs.db --identity other", "", 3, "UNKNOWN_RUN"},
		{"approve RUN --store runs.db", "", 0, `Approved call 1: shop.refund({"body":"a\u202eb"})`},
		{"approve RUN --store runs.db --deny", "", 3, "was already approved"},
		{"resume RUN" + kept, "", 0, "[1,2]"},
		{"resume RUN --store runs.db", "", 0, "[1,2]"},
		{"resume x --store runs.db --json", "", 3, `"code":"UNKNOWN_RUN"`},

		{"run" + kept, "await shop.credit({body: 2});\nawait shop.refund({body: 2})", 1, "codemode approve "},
		{"approve RUN --store runs.db --deny --reason fraud", "", 0, "Denied call 1"},
		{"resume RUN" + kept, "", 1, "was not called: fraud\n --> program:2"},
		{"run --retry-of RUN" + kept, "await shop.credit({body: 2})", 0, "3"},

		{"run --store runs.db --session notes", "const rate = 0.2; function tax(n) { return n * rate }", 0, ""},
		{"run --store runs.db --session notes", "const rate = 0.25; tax(100)", 0, "25"},
		{"run --store runs.db --session notes --store-max-age 1ns", "rate", 3, "SESSION_EXPIRED"},
		{"close-session notes --store runs.db --identity other", "", 0, ""},
		{"run --store runs.db --session notes", "1", 3, "SESSION_EXPIRED"},
		{"close-session notes --store runs.db", "", 0, ""},
		{"run --store runs.db --session notes", "typeof rate", 0, `"undefined"`},

		{"run --confirm-writes" + kept, "await shop.credit({body: 3})", 1, "call 0: shop.credit"},
		{"run --confirm-tool shop.credit --config mcp.json", "await shop.credit({body: 3})", 1, "not called"},
	} {
		var output strings.Builder
		args := strings.Split(strings.Replace(c.args, "RUN", latest, 1), " ")
		status := execute(t.Context(), args, strings.NewReader(c.stdin), &output, &output)
		if status != c.status || !strings.Contains(output.String(), c.output) {
			t.Fatalf("%s: status %d\n%s", c.args, status, &output)
		}
		if id := runID.FindString(output.String()); id != "" {
			latest = id
		}
	}
	if got := strings.Join(posted, " "); got != "/credits1 /refunds\"a\u202eb\" /credits2" {
		t.Errorf("the shop got %s", got)
	}
}
