package cli

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func TestRunCommand(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("CODEMODE_V8_WORKER", filepath.Join(folder, "absent"))
	wide := func(order binary.AppendByteOrder, text string) (data []byte) {
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return data
	}
	for name, data := range map[string][]byte{
		"little.js": wide(binary.LittleEndian, "\uFEFF#!/usr/bin/env node\r\n'é😀'"),
		"big.js":    wide(binary.BigEndian, "\uFEFF'é😀'"),
		"latin.js":  []byte("1\n'\xe9'"),
		"lib.js":    []byte("export const n = 4"),
		"none.json": []byte(`{"mcpServers":{}}`),
		"down.json": []byte(`{"mcpServers":{"down":{"command":"./absent"}}}`),
		"slow.json": []byte(`{"mcpServers":{"down":{"command":"./absent","tool_timeout_sec":600}}}`),
		"fails.ts":  []byte("const o: any = null\r\n\to.size\r\n"),
	} {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args           string
		stdin          string
		status         int
		stdout, stderr string // parts of them; $ is the end of stderr
	}{
		{"run --echo -", "console.log('hi'); console.warn('careful'); await tools.echo({ a: 1 })", 0, "{\"a\":1}\n", "hi\n[warn] careful\n"},
		{"run", "'\x1b[2J'.split('').forEach((c) => console.log(c))", 0, "", "\\u001b\n"},
		{"run -e 6*7 --json", "", 0, `{"result":42,"logs":[],"stats":{"engine":"quickjs","durationMs":`, ""},
		{"run --json", "throw 1", 1, `"error":{"kind":"throw","name":"Error","message":"1"}`, ""},
		{"run fails.ts", "", 1, "", " --> fails.ts:2:4\n2 | \to.size\n  | \t  ^\n"},
		{"run little.js", "", 0, `"é😀"`, ""},
		{"run big.js", "", 0, `"é😀"`, ""},
		{"run --module lib=lib.js", "require('lib').n", 0, "4\n", ""},
		{"run --max-payload 4", "1 + 1 + 1 + 1 + 1", 1, "", "source is over the payload limit"},
		{"run latin.js", "", 2, "", "latin.js: line 2 has the byte 0xE9"},
		{"run absent.js", "", 2, "", "absent.js"},
		{"run -e 1 lib.js", "", 2, "", "not both"},
		{"run --module lib -e 1", "", 2, "", "NAME=FILE"},
		{"run --timeout 5 -e 1", "", 2, "", "with a unit"},
		{"run --memory 64 -e 1", "", 2, "", "from 8 MiB"},
		{"run --max-calls 0 -e 1", "", 2, "", "more than zero"},
		{"run --timeout 0 -e 1", "", 2, "", "more than zero"},
		{"run --max-console 0 -e 1", "", 2, "", "more than zero"},
		{"run --allow-host a.example/b -e 1", "", 2, "", "not HOST or HOST:PORT"},
		{"run", `throw new Error("a\n    at b\n    at c")`, 1, "", "  |       ^\n$"},
		{"mcp --config none.json --allow-host a.example/b", "", 2, "", "not HOST or HOST:PORT"},
		{"mcp --config none.json --token-file=", "", 2, "", "admit everyone"},
		{"mcp --config none.json --tls-key key", "", 2, "", "go together"},
		{"serve --stdio --queue-size 0 --min-workers 0 --config down.json", "", 0, "", `"level":"WARN","msg":"trouble with the MCP servers"`},
		{"serve --stdio --config slow.json", `{"jsonrpc":"2.0","id":1,"method":"initialize"}` + "\n", 0, `"timeoutMs":660000`, ""},
		{"serve --stdio --config slow.json --timeout 5s", `{"jsonrpc":"2.0","id":1,"method":"initialize"}` + "\n", 0, `"timeoutMs":5000`, ""},
		{"types --tools - --deny-tool a,\u00a0b*", `[{"name":"a"},{"name":"b"}]`, 0, "declare const tools: {};", ""},
		{"types --tools -", strings.Repeat("x", 64<<20+1), 2, "", "standard input: it is too long"},
		{"run --engine node -e 1", "", 2, "", "use auto, quickjs or v8"},
		{"run --engine v8 -e 1", "", 3, "", "make v8"},
		{"run --engine v8 --json -e 1", "", 3, `"retryable":true,"callsDispatched":0}}`, ""},
		{"rnu", "", 2, "", "Did you mean this?\n\trun"},
		{"--version", "", 0, "codemode version", ""},
		{"completion bash", "", 0, "complete ", ""},
		{"doctor", "", 0, "v8 does not work", ""},
		{"doctor --engine v8", "", 3, "quickjs 20", ""},
	} {
		var stdout, stderr strings.Builder
		status := execute(t.Context(), strings.Split(c.args, " "), strings.NewReader(c.stdin), &stdout, &stderr)
		if status != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String()+"$", c.stderr) || c.stdout == "" && stdout.Len() > 0 {
			t.Errorf("%s: status %d\nstdout: %.300s\nstderr: %s", c.args, status, &stdout, &stderr)
		}
	}
}

func TestTheGatewayStopsAlthoughNobodyReadsItsErrors(t *testing.T) {
	config := filepath.Join(t.TempDir(), "mcp.json")
	if err := os.WriteFile(config, []byte(`{"mcpServers":{"down":{"command":"./absent"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	stdin, client := io.Pipe()
	unread, stderr := io.Pipe()
	defer unread.Close()
	status := make(chan int)
	go func() { status <- execute(t.Context(), []string{"mcp", "--config", config}, stdin, io.Discard, stderr) }()
	_, _ = unread.Read(make([]byte, 1)) // the warning has begun, and its rest is stuck
	_ = client.Close()
	select {
	case <-status:
	case <-time.After(10 * time.Second):
		t.Error("it did not stop")
	}
}
