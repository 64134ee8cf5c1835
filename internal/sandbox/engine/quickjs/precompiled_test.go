package quickjs

import (
	"bytes"
	"encoding/binary"
	"flag"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/engine/enginetest"
	"github.com/codemode/codemode/internal/sandbox/guest"
)

var update = flag.Bool("update", false, "write precompiled.bin")

// baseScripts are the names that the test's engine asked for as it was made.
var baseScripts []string

// A stale file only costs time, so only `make verify` insists.
func TestPrecompiledIsCurrent(t *testing.T) {
	if !*update && os.Getenv("CODEMODE_VERIFY") == "" {
		t.Skip("`make verify` runs this")
	}
	v := theEngine(t).(*vm)
	scripts := map[string][]byte{}
	for _, name := range baseScripts {
		if name == engine.Entry { // a few lines, and the test has its own
			continue
		}
		g := enginetest.Start(t, v)
		source, _ := guest.Library(name)
		scripts[precompiledKey(name, source)] = v.writeBytecode(v.compileLibrary(name, source))
		g.Dispose()
	}
	wanted := encodePrecompiled(scripts)
	if *update {
		if err := os.WriteFile("precompiled.bin", wanted, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(precompiled, wanted) {
		t.Error("precompiled.bin is not what the guest's library compiles to: run go generate ./internal/sandbox/engine/quickjs")
	}
}

// encodePrecompiled takes bytecodes by their keys.
func encodePrecompiled(scripts map[string][]byte) (data []byte) {
	for _, key := range slices.Sorted(maps.Keys(scripts)) {
		for _, field := range [][]byte{[]byte(key), scripts[key]} {
			data = binary.LittleEndian.AppendUint32(data, uint32(len(field)))
			data = append(data, field...)
		}
	}
	return data
}
