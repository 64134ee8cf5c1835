package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// TSC runs the TypeScript compiler in a folder, and fails the test if it finds fault.
func TSC(tb testing.TB, folder string, args ...string) {
	tb.Helper()
	Need(tb, "CODEMODE_NODE")
	tsc, err := exec.LookPath(filepath.Join(Root(tb), "tools", "node_modules", ".bin", "tsc"))
	if err != nil {
		tsc = "tsc"
	}
	command := exec.CommandContext(tb.Context(), tsc, args...)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		tb.Fatalf("tsc: %v\n%s", err, output)
	}
}

// TypeCheck compiles declarations, and a file that uses them, under tsc --strict.
func TypeCheck(tb testing.TB, declarations, file string) {
	tb.Helper()
	folder := tb.TempDir()
	uses, err := os.ReadFile(file)
	for name, text := range map[string][]byte{"tools.d.ts": []byte(declarations), "calls.mts": uses} {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), text, 0o600)
		}
	}
	if err != nil {
		tb.Fatal(err)
	}
	TSC(tb, folder, "--strict", "--noEmit", "--target", "es2022", "--module", "nodenext", "--lib", "es2022", "tools.d.ts", "calls.mts")
}
