//go:build linux

package deploy

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

func TestDaemonTakesEachShapesArguments(t *testing.T) {
	var fallback []string
	if err := json.Unmarshal([]byte(finalStage(t, "deploy/Dockerfile")["CMD"][0]), &fallback); err != nil {
		t.Fatal(err)
	}
	for _, s := range append(shapes(t), shape{name: "Dockerfile", args: fallback}) {
		t.Run(s.name, func(t *testing.T) {
			d := serve(t, nil, testbed.Command(t), freeAddress(t), freeAddress(t), s.args...)
			if _, answer := post(d.listen, `{"code": "6 * 7"}`); !strings.Contains(answer, `"result":42`) {
				t.Error(answer)
			}
		})
	}
}

func TestEveryFlagAndVariableExists(t *testing.T) {
	help, err := exec.Command(testbed.Command(t), "serve", "--help").Output()
	if err != nil {
		t.Fatal(err)
	}
	known := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^ +--([a-z-]+) `).FindAllStringSubmatch(string(help), -1) {
		known["--"+match[1]], known["CODEMODE_"+strings.ToUpper(strings.ReplaceAll(match[1], "-", "_"))] = true, true
	}
	// Comments, and commands in blocks, are also about other programs.
	others, setting := regexp.MustCompile("(?m)^ *#.*|^COPY .*|^ARG .*|```(?s:.*?)```"), regexp.MustCompile(`--[a-z][a-z-]+|CODEMODE_[A-Z_]+`)
	for _, name := range []string{"deploy/Dockerfile", "deploy/compose.yaml", "deploy/" + standalone, "deploy/" + samePod, "docs/deploying.md"} {
		used := setting.FindAllString(others.ReplaceAllString(read(t, testbed.Root(t), name), ""), -1)
		if len(used) == 0 {
			t.Errorf("found no setting in %s", name)
		}
		for _, word := range used {
			if !known[word] {
				t.Errorf("%s has %s, which `codemode serve` does not", name, word)
			}
		}
	}
}

func TestHealthScriptFollowsTheDaemon(t *testing.T) {
	d := serve(t, nil, testbed.Command(t), freeAddress(t), freeAddress(t), "serve", "--drain-delay=1h")
	passes := func(probe string) bool {
		return exec.Command("bash", filepath.Join(testbed.Root(t), "deploy/codemode-health"), probe, portOf(d.admin)).Run() == nil
	}
	if !passes("readyz") || !passes("healthz") {
		t.Fatal("a ready daemon fails")
	}
	if err := d.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if d.await(t, "readiness failed", func() bool { return !passes("readyz") }); !passes("healthz") {
		t.Error("a draining daemon is taken for dead")
	}
	_ = d.Process.Kill()
	if <-d.ended; passes("healthz") {
		t.Error("a dead daemon passes")
	}
}
