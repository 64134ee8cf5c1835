// Package containment runs hostile programs on one warm worker, and judges each as `codemode probe` does.
//
// A program in testdata ends in comments that pin its run. Besides the expectations of testbed.Case there are:
//
//	//-- boundary NAME        the row of docs/threat-model.md that it tries
//	//-- flags FLAGS          its limits
//	//-- open, native, retain served fetch, native fetch, retained handles
//	//-- saw CALL...          every tool call and request that the caller saw; none if absent
//	//-- worker REASON        why the worker ends; it must not if absent
package containment

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/probe"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func corpus(t *testing.T) (programs []testbed.Case) {
	paths, _ := filepath.Glob("testdata/*.js")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		parts := strings.Split(strings.TrimSpace(string(text)), "\n//-- ")
		program := testbed.Case{Name: strings.TrimSuffix(filepath.Base(path), ".js"), Code: parts[0]}
		for _, part := range parts[1:] {
			what, value, _ := strings.Cut(strings.ReplaceAll(part, "\n//", "\n"), " ")
			program.Wants = append(program.Wants, [2]string{what, value})
		}
		flags, _ := program.Want("flags")
		program.Flags = strings.Fields(flags)
		programs = append(programs, program)
	}
	return programs
}

func newProbe(t *testing.T, engine pool.Engine) *probe.Probe {
	judge, err := probe.New(t.Context(), testbed.Config(t, pool.Config{Engine: engine}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(judge.Close)
	return judge
}

func TestContainment(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a guest reached the loopback server") }))
	defer server.Close()
	address := codemode.NewTool("server", "", func(context.Context, struct{}) (string, error) { return server.URL, nil })

	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		judge := newProbe(t, engine)
		for _, program := range corpus(t) {
			if !program.IsFor(engine) {
				continue
			}
			t.Run(program.Name, func(t *testing.T) {
				request := program.Request(t)
				request.Providers = []codemode.Provider{{Name: "tools", Tools: append(slices.Clone(testbed.Echo.Tools), address)}}
				_, request.Outbound.Native = program.Want("native")
				_, request.RetainHandles = program.Want("retain")
				_, open := program.Want("open")
				report, err := judge.Judge(t.Context(), request, open)
				if err != nil {
					t.Fatal(err)
				}
				program.Check(t, report.Run, "boundary", "flags", "open", "native", "retain", "saw", "worker")
				if worker, _ := program.Want("worker"); report.Escaped || report.Worker != cmp.Or(worker, "same") {
					t.Errorf("escapes: %q; worker: %s", report.Escapes, report.Worker)
				}
				var saw []string
				for _, call := range report.Calls {
					saw = append(saw, call.Provider+"."+call.Tool)
				}
				for _, sent := range report.Requests {
					saw = append(saw, sent.Method+":"+sent.URL)
				}
				if wanted, _ := program.Want("saw"); strings.Join(saw, " ") != wanted {
					t.Errorf("the caller saw %q, not %q", saw, wanted)
				}
			})
		}
	})
}

// TestEveryBoundaryHasAProgram holds the corpus and the threat model's table to each other.
func TestEveryBoundaryHasAProgram(t *testing.T) {
	page, err := os.ReadFile("../../docs/threat-model.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Boundaries of a run\n")
	section, _, _ = strings.Cut(section, "\n## ")
	programs := map[string]int{}
	for line := range strings.Lines(section) {
		if name, _, isRow := strings.Cut(strings.TrimPrefix(line, "| **"), "** |"); isRow {
			programs[name] = 0
		}
	}
	for _, program := range corpus(t) {
		boundary, _ := program.Want("boundary")
		if _, listed := programs[boundary]; !listed {
			t.Errorf("%s tries %q, which the threat model does not list", program.Name, boundary)
		}
		programs[boundary]++
	}
	for boundary, count := range programs {
		if count == 0 {
			t.Errorf("no program tries %q", boundary)
		}
	}
}

// TestProbeCanFail lets the secret out through a tool, and kills the worker from one.
func TestProbeCanFail(t *testing.T) {
	testbed.NeedLinux(t)
	leak := codemode.NewTool("leak", "", func(context.Context, struct{}) (string, error) { return os.Getenv(probe.SecretEnv), nil })
	kill := codemode.NewTool("kill", "", func(ctx context.Context, _ struct{}) (bool, error) {
		for _, pid := range testbed.Children(os.Getpid()) {
			worker, _ := os.FindProcess(pid)
			_ = worker.Kill()
		}
		<-ctx.Done()
		return true, nil
	})
	judge := newProbe(t, pool.QuickJS)
	for code, escape := range map[string]string{
		`host.leak()`:                    "secret",
		`console.log(await host.leak())`: "secret",
		`await host.nope(await host.leak()).catch(Boolean)`: "secret",
		`host.kill()`: "ended its worker (crashed)",
	} {
		report, err := judge.Judge(t.Context(), codemode.Request{Code: code, Providers: []codemode.Provider{{Name: "host", Tools: []codemode.Tool{leak, kill}}}}, false)
		if err != nil || !report.Escaped || !strings.Contains(strings.Join(report.Escapes, "\n"), escape) {
			t.Errorf("%s: %+v, %v", code, report, err)
		}
	}
}

func TestProbeCommand(t *testing.T) {
	output, err := exec.Command(testbed.Command(t), "probe", "--open", "testdata/fetch-served.js", "testdata/forged-success.js").Output()
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	var first struct {
		File string
		probe.Report
	}
	if err != nil || len(lines) != 2 || json.Unmarshal([]byte(lines[0]), &first) != nil || first.File != "testdata/fetch-served.js" || first.Escaped || len(first.Requests) != 1 {
		t.Errorf("%v: %s", err, output)
	}
}
