package intl

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

func TestKeysThatAreNoRow(t *testing.T) {
	for _, name := range []string{"intl.currency", "intl.unit", "intl.zone", "intl.offset", "intl.zoneName"} {
		for _, key := range []string{"", "USD\t2", "\nUSD", "../../etc/localtime", "Local", strings.Repeat("a", 1<<20)} {
			got, err := stdlib.Find([]byte(name))(&stdlib.Call{Args: []engine.Value{engine.StringOf(key)}})
			if err != nil || got.Kind != engine.Undefined {
				t.Errorf("%s(%.20q) = %v, %v", name, key, got, err)
			}
		}
	}
}

func TestEveryZoneLoads(t *testing.T) {
	for line := range strings.Lines(zoneNames) {
		name, _, ok := strings.Cut(line, "\t")
		// ICU alone keeps the SystemV zones.
		if ok && findZone([]byte(name)) == nil && !strings.HasPrefix(name, "SystemV/") {
			t.Errorf("Go has no zone %s", name)
		}
	}
}

func TestLongDatesAreReadOnce(t *testing.T) {
	for _, unit := range []string{"(", "9", "a", "1:", "é"} {
		got, err := parseDate(&stdlib.Call{Args: []engine.Value{engine.StringOf(strings.Repeat(unit, 4<<20))}})
		if err != nil || !math.IsNaN(got.Number) {
			t.Errorf("a run of %q is %v, %v", unit, got.Number, err)
		}
	}
}

func TestOrderFitsItsSpans(t *testing.T) {
	if n := len(readOrder().elements); n >= 1<<16 {
		t.Fatalf("there are %d elements", n)
	}
}

func TestLongComparisonStops(t *testing.T) {
	for _, unit := range []string{"a", "\x00", "1", "0", "-"} {
		text := engine.TextOf(bytes.Repeat([]byte(unit), 4<<20))
		call := &stdlib.Call{
			Run:  &stdlib.Run{Stopped: func() bool { return true }},
			Args: []engine.Value{text, text, engine.NumberOf(numeric | skipPunctuation)},
		}
		if _, err := compare(call); !errors.Is(err, errStopped) {
			t.Errorf("comparing runs of %q: %v", unit, err)
		}
	}
}
