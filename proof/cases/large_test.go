package cases

import (
	"strconv"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestLargeSources(t *testing.T) {
	const row = `{"id":12345,"name":"someone","tags":["a","b"],"ok":true},` + "\n"
	literal := func(item string, bytes int) (code, length string) {
		count := bytes / len(item)
		return "const list: unknown[] = [" + strings.Repeat(item, count) + "]; list.length", strconv.Itoa(count)
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for item, bytes := range map[string]int{"1,": 2 << 20, row: 3 << 20} {
			code, length := literal(item, bytes)
			testbed.WantValue(t, testbed.Run(t, executor, code), length)
		}
		code, _ := literal(row, 6<<20)
		result := testbed.Execute(t, executor, codemode.Request{Code: code, Limits: codemode.Limits{Memory: 8 << 20}})
		testbed.WantError(t, result, codemode.KindMemory, "compiling it can take")
	})
}
