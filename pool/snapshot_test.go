package pool_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// The file ends with the snapshot's start, its size, and the build of V8 that made it.
func TestV8UsesOnlyAStoredSnapshotThatFits(t *testing.T) {
	worker, err := os.ReadFile(testbed.Need(t, "CODEMODE_V8_WORKER"))
	if err != nil {
		t.Fatal(err)
	}
	trailer := len(worker) - 24
	start := binary.LittleEndian.Uint64(worker[trailer:])
	run := func(executable []byte) (codemode.Result, error) {
		path := filepath.Join(t.TempDir(), "codemode-v8")
		if err := os.WriteFile(path, executable, 0o700); err != nil {
			t.Fatal(err)
		}
		executor, err := pool.New(pool.Config{Engine: pool.V8, WorkerPath: path})
		if err != nil {
			return codemode.Result{}, err
		}
		defer executor.Close()
		return executor.Execute(t.Context(), codemode.Request{Code: `new URL("https://a.test/b").pathname`})
	}

	clear(worker[start:trailer])
	if _, err := run(worker); err == nil {
		t.Error("a worker started from a ruined snapshot, so it does not read it")
	}
	worker[len(worker)-1] ^= 1
	for name, executable := range map[string][]byte{"of another build": worker, "stripped": worker[:start]} {
		result, err := run(executable)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		testbed.WantValue(t, result, `"/b"`)
	}
}
