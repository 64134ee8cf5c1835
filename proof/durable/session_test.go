//go:build linux

package durable

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// page returns 10,000 rows of 160 bytes each.
func page(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
	var number int
	err := json.Unmarshal(args[0], &number)
	rows := []byte("[")
	for id := number * 10000; id < (number+1)*10000; id++ {
		const row = `{"id":%d,"customer":"customer-%06d","email":"c%06d@shop.example","status":"open","cents":%d,"created":"2026-01-%02dT10:00:00Z","note":"order no%06d"},`
		rows = fmt.Appendf(rows, row, 1000000+id, id, id, 100+id%900, 1+id%28, id)
	}
	rows[len(rows)-1] = ']'
	return rows, err
}

func TestASessionHoldsLargeData(t *testing.T) {
	testbed.Need(t, "CODEMODE_COMMAND")                                                                // it takes several seconds
	memory := map[pool.Engine]int64{pool.V8: codemode.DefaultLimits().Memory, pool.QuickJS: 192 << 20} // as docs/approvals.md says
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config := pool.Config{Engine: engine, Limits: codemode.Limits{Memory: memory[engine]}}
		turn := func(executor codemode.Executor, code, want string) {
			t.Helper()
			providers := []codemode.Provider{{Name: "db", Tools: []codemode.Tool{{Name: "page", ReadOnly: true, Call: page}}}}
			wantValue(t, testbed.Execute(t, executor, codemode.Request{Session: "s", Code: code, Providers: providers}), want)
		}
		threeTurns := func(executor codemode.Executor) {
			turn(executor, `const rows = []; for (let i = 0; i < 30; i++) rows.push(...await db.page(i)); rows.length`, "300000")
			turn(executor, `const large = rows.filter((row) => row.cents >= 990); large.length`, "3330")
			turn(executor, `rows.reduce((bytes, row) => bytes + JSON.stringify(row).length + 1, 0)`, "48000000")
		}
		threeTurns(newExecutor(t, config, nil))
		if engine != pool.V8 {
			return // the rest would only take it long
		}
		path := newPath(t)
		threeTurns(newExecutor(t, config, openSQLite(t, path)))
		turn(newExecutor(t, config, openSQLite(t, path)), `[rows.at(-1).id, large.length]`, "[1299999,3330]")
	})
}
