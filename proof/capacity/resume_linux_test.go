//go:build nightly

package capacity

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestResumesOfLargeJournalsStayInTheBudget(t *testing.T) {
	const runs, budget = 8, 192 << 20
	read := codemode.NewTool("read", "", func(context.Context, struct{}) (string, error) { return strings.Repeat("x", 2e6), nil })
	pay := codemode.NewTool("pay", "", func(context.Context, struct{}) (string, error) { return "paid", nil })
	read.ReadOnly, pay.NeedsApproval = true, true
	providers := []codemode.Provider{{Name: "t", Tools: []codemode.Tool{read, pay}}}

	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		flags := []string{"--engine", string(engine), "--memory=32MiB", "--memory-budget=192MiB", "--store", filepath.Join(t.TempDir(), "runs.db")}
		first, process := serve(t, nil, "true", testbed.Command(t), flags...)
		var paused []codemode.Result
		for range runs {
			result := testbed.Execute(t, first, codemode.Request{Code: "for (let i = 0; i < 20; i++) await t.read({}); await t.pay({})", Providers: providers})
			testbed.WantError(t, result, codemode.KindPaused, "")
			paused = append(paused, result)
		}
		_ = process.Kill()

		second, process := serve(t, nil, "true", testbed.Command(t), flags...)
		var resumes sync.WaitGroup
		for _, run := range paused {
			resumes.Go(func() {
				approval := codemode.Decision{Index: run.Pending[0].Index, Approve: true}
				result, err := second.Resume(t.Context(), codemode.Request{RunID: run.RunID, Providers: providers}, approval)
				if err != nil {
					t.Error(err)
				}
				testbed.WantValue(t, result, `"paid"`)
			})
		}
		resumes.Wait()
		peak := testbed.Memory(process.Pid, "VmHWM")
		t.Logf("the daemon's peak was %d MiB", peak>>20)
		if peak > budget {
			t.Error("that is over its budget")
		}
	})
}
