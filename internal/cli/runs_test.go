package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
)

// terminalText has what would drive a terminal, reverse a line, or forge one.
const terminalText = "\x1b[2J\u009b\u202e\u2800\nFORGED"

// recordRuns makes runs.db in a new working directory, with the runs good, bad, asks, long and hostile.
func recordRuns(t *testing.T) {
	workers := testbed.New(t, pool.Config{})
	t.Chdir(t.TempDir())
	store, err := sqlite.Open(t.Context(), "runs.db")
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	executor, err := durable.New(workers, durable.Config{Store: store})
	if err != nil {
		t.Fatal(err)
	}
	defer executor.Close()
	call := echo.Tools[0].Call
	providers := []codemode.Provider{{Name: "shop", Tools: []codemode.Tool{
		{Name: "get", ReadOnly: true, Call: call}, {Name: "refund", NeedsApproval: true, Call: call}, {Name: "get-all", Call: call},
	}}}
	text, _ := json.Marshal(terminalText)
	for _, request := range []codemode.Request{
		{RunID: "good", Session: "chat", Code: "const n = await shop.get(41);\nconsole.warn('low');\nn + 1"},
		{RunID: "bad", Code: "const o = await shop.get({a: 'x'.repeat(300) + 'END'});\no.b.c"},
		{RunID: "asks", Code: "await shop.refund({order: 7})"},
		{RunID: "long", Code: "await Promise.allSettled(Array.from({length: 300}, (_, i) => __callTool('shop', i == 150 ? 'absent' : i == 100 ? 'get-all' : 'get', i)))"},
		{RunID: "hostile\u202e", Session: "s\u202e", Code: "/*" + terminalText + "*/ const text = " + string(text) +
			"; console.log(text); await shop.get(text); await __callTool(text, text).catch(() => {}); throw new Error(text)"},
	} {
		request.Providers = providers
		testbed.Execute(t, executor, request)
	}
}

func runForOutput(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = execute(t.Context(), args, strings.NewReader(""), &out, &errs)
	return status, out.String(), errs.String()
}

func TestRunsCommand(t *testing.T) {
	recordRuns(t)
	t.Run("text", testRunsAsText)
	t.Run("json", testRunsAsJSON)
	t.Run("hostile", testRunsKeepTextHarmless)
	t.Run("ui", testUICommand)
}

func testRunsAsText(t *testing.T) {
	for _, c := range []struct {
		args   string
		status int
		want   string // a pattern for standard output and then standard error, in which a dot is any character
	}{
		{"runs", 0, `^RUN +STARTED.*\nlong .*\nasks .* paused \(1 to decide\).*\nbad .* failed \(throw\).*\ngood .* chat +const n`},
		{"runs --limit 1", 0, `^RUN[^\n]*\nhostile[^\n]*\nThese are the newest 1\.`},
		{"runs --tool nothing", 0, `^No run matches`},
		{"runs good", 0, `1 \| const n[^\n]*\n +↳ call 0: shop.get\(41\)\n +ok[^\n]*2 B: 41\n  2 \| .*warn +\| low\n\nResult: 42\n$`},
		{"runs good", 0, `Tools returned 2 B, and the model got 5 B`},
		{"runs bad", 0, `xx…\).*\n> 2 \| o.b.c\n\nError \(throw\)\n  \| TypeError`},
		{"runs bad --full", 0, `xxEND"}\)\n.*xxEND"}\n`},
		{"runs long", 0, `call 9: [^↳]*… 140 calls left out[^↳]*↳ call 150: shop.absent[^↳]*… 148 calls left out[^↳]*↳ call 299`},
		{"runs long --full", 0, `call 149: `},
		{"runs asks", 0, `pending\n.*call 0: shop.refund\({"order":7}\)\nDecide with: codemode approve asks --store runs.db`},
		{"approve asks --deny --reason late", 0, ``},
		{"runs asks", 0, `denied\n.*call 0: denied [^\n]*at 20[^\n]*\n +\| late\n.*codemode resume asks`},
		{"runs absent", 3, `there is no run "absent"`},
		{"runs absent --json", 3, `^{"fault":{"code":"UNKNOWN_RUN"`},
		{"runs good --identity other", 3, `there is no run "good"`},
		{"runs --outcome fine", 2, `there is no outcome "fine": use one of ok, failed`},
		{"runs good --tool get", 2, `either them or a run's id`},
		{"runs --limit 0", 2, `more than zero`},
		{"runs --store absent.db", 2, `there is no store absent.db`},
		{"ui --store=", 2, `give the store`},
		{"ui --listen 8790", 2, `must be HOST:PORT`},
		{"ui --listen :0", 2, `only on loopback`},
	} {
		name, rest, _ := strings.Cut(c.args, " ")
		status, stdout, stderr := runForOutput(t, slices.Concat([]string{name, "--store", "runs.db"}, strings.Fields(rest))...)
		if status != c.status || !regexp.MustCompile("(?s)"+c.want).MatchString(stdout+stderr) {
			t.Errorf("%s: status %d\n%.3000s%s", c.args, status, stdout, stderr)
		}
	}
}

func testRunsAsJSON(t *testing.T) {
	for filters, want := range map[string]string{
		"":                                "hostile\u202e long asks bad good",
		"--outcome ok":                    "long good",
		"--outcome throw --tool shop.get": "hostile\u202e bad",
		"--tool refund":                   "asks",
		"--tool shop.get-all":             "long",
		"--tool get_all":                  "long",
		"--session chat":                  "good",
		"--outcome running":               "",
	} {
		_, stdout, _ := runForOutput(t, strings.Fields("runs --json --store runs.db "+filters)...)
		var runs []struct{ RunID string }
		err := json.Unmarshal([]byte(stdout), &runs)
		var ids []string
		for _, run := range runs {
			ids = append(ids, run.RunID)
		}
		if err != nil || runs == nil || strings.Join(ids, " ") != want {
			t.Errorf("%s: %s", filters, stdout)
		}
	}
	_, stdout, _ := runForOutput(t, "runs", "good", "--json", "--store", "runs.db")
	for _, part := range []string{`{"runId":"good",`, `{"index":0,"provider":"shop","tool":"get","line":1,`, `"args":[41],"reply":41}`, `"text":"low"`, `"result":42`} {
		if !strings.Contains(stdout, part) {
			t.Errorf("%s is not in %s", part, stdout)
		}
	}
}

func testRunsKeepTextHarmless(t *testing.T) {
	isHarmful := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) || r == '\u2800' }
	for _, args := range [][]string{{}, {"--json"}, {"hostile\u202e"}, {"hostile\u202e", "--full"}, {"hostile\u202e", "--json"}} {
		_, stdout, _ := runForOutput(t, append([]string{"runs", "--store", "runs.db"}, args...)...)
		if strings.ContainsFunc(stdout, isHarmful) || strings.Contains(stdout, "\nFORGED") || !strings.Contains(stdout, `\u001b[2J\u009b\u202e\u2800`) {
			t.Errorf("%q: %q", args, stdout)
		}
	}
	_, stdout, _ := runForOutput(t, "runs", "--store", "runs.db", "hostile\u202e", "--json")
	var run struct{ Logs []codemode.Log }
	if err := json.Unmarshal([]byte(stdout), &run); err != nil || run.Logs[0].Text != terminalText {
		t.Errorf("the JSON has another value: %q, %v", run.Logs, err)
	}
}

// getFromPage starts a command that prints the page's link, and returns the list that its token reads.
func getFromPage(t *testing.T, args ...string) (token, list string) {
	ctx, stop := context.WithCancel(t.Context())
	printed, output := io.Pipe()
	stdin, client := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		defer output.Close()
		execute(ctx, args, stdin, output, output)
	})
	defer running.Wait()
	defer printed.Close()
	defer client.Close()
	defer stop()

	line, _ := bufio.NewReader(printed).ReadString('\n')
	running.Go(func() { _, _ = io.Copy(io.Discard, printed) }) // a further line must not hold the command up
	link := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/\?token=(\w{26})\n`).FindStringSubmatch(line)
	if link == nil {
		t.Fatalf("%v printed %q", args, line)
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, link[1]+"/api/runs", nil)
	request.Header.Set("Authorization", "Bearer "+link[2])
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return link[2], string(body)
}

func testUICommand(t *testing.T) {
	first, list := getFromPage(t, "ui", "--store", "runs.db")
	if !strings.Contains(list, `"runs":[{"runId":"asks"`) {
		t.Errorf("the paused run is not first: %s", list)
	}
	if _, list := getFromPage(t, "ui", "--store", "new.db"); !strings.Contains(list, `"runs":[]`) {
		t.Errorf("a new store has the list %s", list)
	}
	if err := os.WriteFile("none.json", []byte(`{"mcpServers":{}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	second, list := getFromPage(t, "mcp", "--config", "none.json", "--ui")
	if !strings.Contains(list, `"inMemory":true`) || first == second {
		t.Errorf("the gateway's page has the token %s after %s, and the list %s", second, first, list)
	}
}

func TestTraceFlag(t *testing.T) {
	t.Chdir(t.TempDir())
	body := regexp.MustCompile(`(?s)^Run[^\n]*: ok .*  2 \| await tools.echo\(5\)\n +↳ call 0: tools.echo\(5\)\n +ok[^\n]*: 5\n\nLogs\n[^\n]*\| hi\n\n$`)
	for _, c := range [][2]string{{"", "5\n"}, {"--json", `"calls":[{"index":0`}, {"--store runs.db", "5\n"}} {
		status, stdout, stderr := runForOutput(t, append([]string{"run", "--trace", "--echo", "-e", "console.log('hi');\nawait tools.echo(5)"}, strings.Fields(c[0])...)...)
		if status != 0 || !strings.Contains(stdout, c[1]) || !body.MatchString(stderr) {
			t.Errorf("%s: status %d\n%s%s", c[0], status, stdout, stderr)
		}
		if files, _ := os.ReadDir("."); len(files) > 0 && !strings.Contains(c[0], "--store") {
			t.Errorf("%s: it wrote %v", c[0], files)
		}
	}
	status, _, stderr := runForOutput(t, "run", "--trace", "-e", "1;\n)")
	if status != 1 || !strings.Contains(stderr, "> 2 | )") || !strings.Contains(stderr, "SyntaxError") {
		t.Errorf("a syntax error: status %d\n%s", status, stderr)
	}
}

// A watchedScreen closes seen once a text has been written to it.
type watchedScreen struct {
	text   strings.Builder
	wanted string
	seen   chan struct{}
	once   sync.Once
}

func (s *watchedScreen) Write(data []byte) (int, error) {
	if strings.Contains(string(data), s.wanted) {
		s.once.Do(func() { close(s.seen) })
	}
	return s.text.Write(data)
}

func TestTheProgressLine(t *testing.T) {
	screen := &watchedScreen{wanted: `1 call done, waiting for t.slow\u001b and 1 more`, seen: make(chan struct{})}
	slow := func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
		select {
		case <-screen.seen:
		case <-ctx.Done():
		}
		return nil, nil
	}
	progress := &progressLine{out: screen}
	request := codemode.Request{
		Providers: []codemode.Provider{echo, {Name: "t", Tools: []codemode.Tool{{Name: "slow\x1b", Call: slow}}}},
		Code:      `await tools.echo(); await Promise.all([t["slow\x1b"](), t["slow\x1b"]()]); console.log("after")`,
		OnLog:     func(log codemode.Log) { printLog(progress, log) },
	}
	stop := progress.follow(&request)
	result := testbed.Execute(t, testbed.New(t, pool.Config{}), request)
	stop()
	left := regexp.MustCompile(`[^\n]*`+regexp.QuoteMeta(eraseLine)).ReplaceAllString(screen.text.String(), "")
	if result.Error != nil || left != "after\n" {
		t.Errorf("%v; the screen is left with %q of %q", result.Error, left, screen.text.String())
	}
}
