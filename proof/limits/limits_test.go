// Package limits checks what a program is told, and what it can still do, at the edge of its time, memory and stack.
package limits

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestATimeoutHasItsLine(t *testing.T) {
	hang := codemode.NewTool("hang", "", func(ctx context.Context, _ struct{}) (int, error) {
		<-ctx.Done()
		return 0, ctx.Err()
	})
	providers := []codemode.Provider{{Name: "p", Tools: []codemode.Tool{hang}}}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for _, code := range []string{
			"console.log(1);\n\nwhile (true) {}",
			"\n\nfor (;;) {}",
			"async () => {\n\n  while (true) {}\n}",
			"const n: number = 1;\nfunction spin() {\n  for (let i = 0; ; i += n) Math.sqrt(i)\n}\nspin()",
			"const a = 1;\nawait 0;\nawait p.hang({});\nreturn a",
		} {
			// The caller is kept only a moment for the line, which a busy machine can miss.
			var result codemode.Result
			for try := 0; try < 20 && (result.Error == nil || result.Error.Line == 0); try++ {
				result = testbed.Execute(t, executor, codemode.Request{Code: code, Providers: providers, Limits: codemode.Limits{Timeout: 100 * time.Millisecond}})
			}
			if failure := result.Error; failure == nil || failure.Kind != codemode.KindTimeout || failure.Line != 3 || !strings.Contains(failure.Stack, "program:3:") {
				t.Errorf("%q: %s", code, testbed.Show(result))
			}
		}
	})
}

func TestWaitingCallsShareAString(t *testing.T) {
	check := codemode.Tool{Name: "check", Call: func(_ context.Context, args []json.RawMessage) (json.RawMessage, error) {
		// Decoding 50 MB would take longer than all the rest.
		start, _, _ := strings.Cut(string(args[0][:60]), `,"text":"a \"line\"\n`)
		id := strings.TrimPrefix(start, `{"id":`)
		return fmt.Appendf(nil, "[%s,%d]", id, len(args[0])-2*len(id)), nil
	}}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for _, extra := range []string{"0", "new Date(0)"} {
			result := testbed.Execute(t, executor, codemode.Request{
				Code: `const argument = { id: 0, text: 'a "line"\n'.repeat(11000), again: 0, extra: ` + extra + ` }, calls = [];
					for (; argument.id < 500; argument.again = ++argument.id) calls.push(p.check(argument));
					const replies = await Promise.all(calls);
					return replies.every(([id, size], i) => id === i && size === replies[0][1])`,
				Providers: []codemode.Provider{{Name: "p", Tools: []codemode.Tool{check}}},
				Limits:    codemode.Limits{Memory: 32 << 20},
			})
			if string(result.Value) != "true" {
				t.Errorf("beside %s: %s", extra, testbed.Show(result))
			}
		}
	})
}

func TestV8FitsASmallStack(t *testing.T) {
	worker := testbed.Need(t, "CODEMODE_V8_WORKER")
	if runtime.GOOS != "linux" {
		t.Skip("V8 runs only on Linux")
	}
	for _, kib := range []int{256, 512, 1024} {
		script := filepath.Join(t.TempDir(), "worker")
		if err := os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nulimit -s %d\nexec '%s'\n", kib, worker), 0o700); err != nil {
			t.Fatal(err)
		}
		executor := testbed.New(t, pool.Config{Engine: pool.V8, WorkerPath: script, MaxWorkers: 1})
		result := testbed.Run(t, executor, `const down = () => down() + 1; try { down() } catch (error) { return error.name }`)
		if string(result.Value) != `"RangeError"` {
			t.Errorf("with %d KiB: %s", kib, testbed.Show(result))
		}
	}
}
