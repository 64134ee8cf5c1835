package repeats

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestANewRunOutlastsIdleSessions(t *testing.T) {
	d := &desk{TB: t, executor: newExecutor(t, pool.Config{}, durable.Config{MaxSize: 1 << 20})}
	fill := func(from, to int) {
		for i := from; i < to; i++ {
			d.run(codemode.Request{Code: "// " + strings.Repeat("x", 50_000), Session: fmt.Sprint(i)})
		}
	}
	order := codemode.Request{Code: "await t.create({order: 7})", RunID: "order-7"}
	fill(0, 40)
	d.run(order)
	fill(40, 43)
	d.run(order)
	d.wantWrites(`create[{"order":7}]`)
}

func TestASessionIsRebuiltExactlyOrNotAtAll(t *testing.T) {
	s := newScene(t, newStore(t), "--session=s")
	t.Run("package", func(t *testing.T) {
		folder := t.TempDir()
		run := func(vat, code string, flags ...string) string {
			_ = os.MkdirAll(folder+"/node_modules/rates", 0o700)
			_ = os.WriteFile(folder+"/node_modules/rates/package.json", []byte(`{"name": "rates"}`), 0o600)
			_ = os.WriteFile(folder+"/node_modules/rates/index.js", []byte("exports.vat = "+vat), 0o600)
			command := exec.Command(testbed.Command(t), slices.Concat([]string{"run", "-e", code}, flags, s.flags)...)
			command.Dir = folder
			said, _ := command.CombinedOutput()
			return strings.TrimSpace(string(said))
		}
		run("20", `const vat = require("rates").vat`, "--package=rates")
		for _, said := range []string{run("20", "vat"), run("25", "vat", "--package=rates")} {
			if !strings.Contains(said, `the package "rates"`) {
				t.Error(said)
			}
		}
		if said := run("20", "vat", "--package=rates"); said != "20" {
			t.Error(said)
		}
	})
	t.Run("memory", func(t *testing.T) {
		store := openSQLite(t)
		const code = `let n; try { n = new ArrayBuffer(40e6).byteLength } catch (e) { n = e.name }; n`
		for _, request := range []codemode.Request{{Code: code, Limits: codemode.Limits{Memory: 32 << 20}}, {Code: "n"}} {
			request.Session = "s"
			testbed.WantValue(t, testbed.Execute(t, newExecutor(t, pool.Config{}, durable.Config{Store: store}), request), `"RangeError"`)
		}
	})
}

func TestAConnectionStringIsNoFile(t *testing.T) {
	command := exec.Command(testbed.Command(t), "run", "--store", "host="+t.TempDir()+" user=app password=hunter2 dbname=runs", "-e", "1")
	command.Dir = t.TempDir()
	said, err := command.CombinedOutput()
	if files, _ := os.ReadDir(command.Dir); err == nil || len(files) > 0 || strings.Contains(string(said), "hunter2") {
		t.Errorf("it made %v, and said %s", files, said)
	}
}
