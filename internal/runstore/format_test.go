package runstore

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/journal"
)

var fullEntry = journal.Entry{
	Kind: journal.KindCall, At: 1, ID: 2, Place: 3, Provider: "p", Tool: "t", Name: "n\xff", Line: 4, Status: 5,
	Outcome: "ok", Head: "h", Body: []byte{0, 1},
	Program: &journal.Program{Code: "1 < 2", Inputs: map[string]json.RawMessage{"a": []byte(`"<"`)}, Seed: []byte{7}},
}

func TestEveryFieldOfAnEntryIsStored(t *testing.T) {
	for field, value := range reflect.ValueOf(fullEntry).Fields() {
		if value.IsZero() {
			t.Errorf("Entry.%s is new: store it, and set it in this test", field.Name)
		}
	}
	entries := []journal.Entry{fullEntry, {Kind: journal.KindIntent}}
	read, err := DecodeEntries(nil, AppendEntries(nil, entries))
	if err != nil || !reflect.DeepEqual(read, entries) {
		t.Errorf("got %+v, %v", read, err)
	}
}

func TestDamageToAChunkIsNoticed(t *testing.T) {
	chunk := EncodeChunks(&Record{Key: RunKey("", "a"), Chunks: 1}, []journal.Entry{fullEntry})[0]
	if _, err := unseal("a", 1, chunk); err != nil {
		t.Fatal(err)
	}
	refused := func(what, name string, number int, chunk []byte) {
		if _, err := unseal(name, number, chunk); err == nil {
			t.Errorf("a chunk %s was read", what)
		}
	}
	refused("of another run", "b", 1, chunk)
	refused("in another place", "a", 0, chunk)
	for i := range chunk {
		refused("cut short", "a", 1, chunk[:i])
		chunk[i] ^= 4
		refused("with a changed bit", "a", 1, chunk)
		chunk[i] ^= 4
	}
	if _, err := unseal("a", 0, seal("a", 0, []byte{formatVersion + 1})); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("a newer format: %v", err)
	}
}

func TestAnEntryThatIsCutShortIsRefused(t *testing.T) {
	content := AppendEntries(nil, []journal.Entry{fullEntry})
	for i := 1; i < len(content); i++ {
		if _, err := DecodeEntries(nil, content[:i]); err == nil {
			t.Errorf("%d of %d bytes were read as an entry", i, len(content))
		}
	}
}
