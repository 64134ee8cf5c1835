// Package intl holds the data behind Intl on QuickJS: English names, time zones and the order of characters. It
// also reads dates as V8 does.
//
// The tables record what V8's own ICU answers, so that the engines agree. Where they are silent, a helper says that
// it does not know, and the guest refuses.
package intl

import (
	_ "embed"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// A table has a row on each line, its fields parted by tabs, after one line of comment.
var (
	// A code, its fraction digits, its symbol and its narrow symbol with the space that they need before a digit,
	// and its singular and plural names. A code that has only the defaults is left out.
	//go:embed tables/currencies.txt
	currencies string

	// "unit width", what follows 1, what follows other numbers, and what is added to divide by the unit. A compound
	// unit is there only if its parts do not spell it.
	//go:embed tables/units.txt
	units string

	// A name in lower case, the name that it resolves to, and the zone that it behaves as if that is another.
	//go:embed tables/zones.txt
	zones string

	// Under a locale in lower case: its tag, its usual hour cycle, what joins a date and a time, and its AM and PM. Under
	// "locale widths" and "locale cycle widths": the pattern of a date and of a time. See guest/js/intl/layouts.js.
	//go:embed tables/layouts.txt
	layouts string
)

// longestKey is more than any table's key has.
const longestKey = 64

func init() {
	stdlib.Register("intl.currency", lookUpIn(currencies))
	stdlib.Register("intl.unit", lookUpIn(units))
	stdlib.Register("intl.zone", lookUpIn(zones))
	stdlib.Register("intl.layout", lookUpIn(layouts))
	stdlib.Register("intl.offset", offset)
	stdlib.Register("intl.zoneName", zoneName)
	stdlib.Register("intl.compare", compare)
	stdlib.Register("intl.parseDate", parseDate)
}

// lookUpIn makes a helper that takes a key, and returns the rest of its row or undefined.
func lookUpIn(table string) stdlib.Func {
	return func(call *stdlib.Call) (engine.Value, error) {
		if fields, ok := row(table, call.Bytes(0)); ok {
			return engine.StringOf(fields), nil
		}
		return engine.Value{}, nil
	}
}

func row(table string, key []byte) (fields string, ok bool) {
	if len(key) > longestKey || strings.ContainsAny(string(key), "\t\n") {
		return "", false
	}
	_, rest, ok := strings.Cut(table, "\n"+string(key)+"\t")
	fields, _, _ = strings.Cut(rest, "\n")
	return fields, ok
}
