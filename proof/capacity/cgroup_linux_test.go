//go:build nightly

package capacity

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// newCgroup makes one with that memory limit and no swap, below this process's own, and returns its folder. That takes
// root on cgroup v1, or a delegated folder in CODEMODE_CGROUP.
func newCgroup(t *testing.T, limit int64) string {
	parent := os.Getenv("CODEMODE_CGROUP")
	if parent == "" {
		own, _ := os.ReadFile("/proc/self/cgroup")
		match := regexp.MustCompile(`(?m)^\d+:memory:(.*)$`).FindSubmatch(own)
		if match == nil {
			t.Skip("name a folder of cgroup v2 with the memory controller in CODEMODE_CGROUP")
		}
		parent = "/sys/fs/cgroup/memory" + string(match[1])
	}
	folder, err := os.MkdirTemp(parent, "codemode")
	if err != nil {
		t.Skipf("no cgroup can be made: %v", err)
	}
	t.Cleanup(func() { testbed.Eventually(t, "the cgroup to empty", func() bool { return os.Remove(folder) == nil }) })
	set := func(file string, value int64) bool {
		return os.WriteFile(filepath.Join(folder, file), fmt.Append(nil, value), 0) == nil
	}
	if !(set("memory.limit_in_bytes", limit) && set("memory.swappiness", 0)) && !set("memory.max", limit) {
		t.Fatal("the limit cannot be set")
	}
	set("memory.swap.max", 0)
	return folder
}

func TestAMixOfRunsStaysInsideARealGibibyte(t *testing.T) {
	body := []byte(strings.Repeat("x", 15<<20))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		_, _ = w.Write(body)
	}))
	defer site.Close()
	host := site.Listener.Addr().String()
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		group := newCgroup(t, 1<<30)
		c, _ := serve(t, nil, "echo $$ > "+group+"/cgroup.procs", testbed.Command(t),
			"--engine", string(engine), "--memory-budget=896MiB", "--allow-host", host, "--timeout=5m", "--queue-timeout=5m")
		g := newGate()
		var runs, stuck sync.WaitGroup
		ctx, endStuck := context.WithCancel(t.Context())
		for i := range 300 {
			request := g.request(`await gate.wait()`)
			if i%100 == 0 {
				request.Code = `const kept = new Uint8Array(40e6).fill(1); await gate.wait(); kept[0]`
			}
			stuck.Go(func() { _, _ = c.Execute(ctx, request) })
		}
		g.await(t, 300)

		for range 4 {
			fetcher := g.request(`(await Promise.all(Array.from({ length: 64 }, () => fetch("` + site.URL + `").then((r) => r.arrayBuffer()).then((b) => b.byteLength)))).length`)
			fetcher.Outbound = codemode.Outbound{Native: true}
			expect(t, &runs, c, fetcher, "64")
			runs.Go(func() {
				testbed.WantError(t, testbed.Run(t, c, `for (const all = []; ; ) all.push({ text: "x".repeat(999) + all.length })`), codemode.KindMemory, "")
			})
		}
		expect(t, &runs, c, g.request(`const text = "x".repeat(15e6); (await Promise.all(Array.from({ length: 16 }, (_, i) => tools.echo(i, text)))).length`), "16")
		runs.Go(func() {
			result := testbed.Execute(t, c, codemode.Request{Code: "for (;;);", Limits: codemode.Limits{Timeout: 2 * time.Second}})
			testbed.WantError(t, result, codemode.KindTimeout, "")
		})
		for i := range 300 {
			expect(t, &runs, c, g.request(fmt.Sprintf("await tools.echo(%d)", i)), fmt.Sprint(i))
		}
		runs.Wait()
		endStuck()
		stuck.Wait()

		read := func(files ...string) (text []byte) {
			for _, file := range files {
				more, _ := os.ReadFile(filepath.Join(group, file))
				text = append(text, more...)
			}
			return text
		}
		t.Logf("the peak was %s", read("memory.max_usage_in_bytes", "memory.peak"))
		if events := read("memory.oom_control", "memory.events"); !strings.Contains(string(events), "oom_kill 0\n") {
			t.Errorf("the kernel killed:\n%s", events)
		}
	})
}
