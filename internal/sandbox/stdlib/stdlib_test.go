package stdlib_test

import (
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	_ "github.com/codemode/codemode/internal/sandbox/stdlib/all"
)

func TestOnlyAnOpenStreamHoldsState(t *testing.T) {
	run := &stdlib.Run{Payload: 1 << 20, Memory: 1 << 20}
	defer run.End()
	call := func(name string, args ...engine.Value) engine.Value {
		t.Helper()
		result, err := stdlib.Find([]byte(name))(&stdlib.Call{Run: run, Args: args})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	gzip := engine.StringOf("gzip")
	call("deflate.block", gzip, engine.BytesOf(nil), engine.BytesOf([]byte("text")))
	if run.HoldsState() {
		t.Error("a compression holds state")
	}
	first := call("inflate.open", gzip)
	if !run.HoldsState() {
		t.Error("an open decompression holds no state")
	}
	call("inflate.close", first)
	if run.HoldsState() {
		t.Error("a closed decompression holds state")
	}

	run.End()
	*run = stdlib.Run{Payload: 1 << 20, Memory: 1 << 20, Counters: run.Counters}
	if second := call("inflate.open", gzip); second.Number == first.Number {
		t.Error("an id was given twice across a move")
	}
}

func TestUnknownStateIsHeld(t *testing.T) {
	run := &stdlib.Run{}
	stdlib.State[int](run)
	if !run.HoldsState() {
		t.Error("state without an Idle method was not counted")
	}
}

func TestWhichHelpersAreRecorded(t *testing.T) {
	for name, want := range map[string]bool{
		"crypto.generate": true, "crypto.signECDSA": true, "crypto.signRSA": true, "crypto.encryptOAEP": true,
		"crypto.decryptOAEP": false, "crypto.random": false, "crypto.uuid": false,
	} {
		if stdlib.Find([]byte(name)) == nil || stdlib.IsRandom([]byte(name)) != want {
			t.Errorf("%s: want a helper for which IsRandom is %v", name, want)
		}
	}
}
