package intl

import (
	_ "embed"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a confined worker can read no files

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// A zone, its offset in 1700, the Unix time since which each of its offsets has had one name, and those names as
// "offset=short=long". An empty name is written as the offset.
//
//go:embed tables/zonenames.txt
var zoneNames string

// namesEnd is the start of 9999, in which ICU's names end.
const namesEnd = 253370764800

type zone struct {
	location *time.Location
	// Go keeps the early history of places that ICU merges with another, so these agree only from 1970.
	merged     bool
	namedSince int64
	names      []string
}

// loaded has at most an entry for each row of zoneNames. A worker calls helpers from one goroutine.
var loaded map[string]*zone

// findZone returns nil for a zone that is not known.
func findZone(name []byte) *zone {
	if z := loaded[string(name)]; z != nil {
		return z
	}
	line, ok := row(zoneNames, name)
	if !ok {
		return nil
	}
	location, err := time.LoadLocation(string(name))
	if err != nil {
		return nil
	}
	fields := strings.Split(line, "\t")
	_, first := time.Date(1700, 1, 1, 0, 0, 0, 0, location).Zone()
	z := &zone{location: location, merged: strconv.Itoa(first) != fields[0], names: fields[2:]}
	z.namedSince, _ = strconv.ParseInt(fields[1], 10, 64)
	if loaded == nil {
		loaded = map[string]*zone{}
	}
	loaded[string(name)] = z
	return z
}

// offset takes a zone and a time in milliseconds, and returns the seconds east of UTC, or undefined if they are not
// known to be ICU's.
func offset(call *stdlib.Call) (engine.Value, error) {
	z, at := findZone(call.Bytes(0)), time.UnixMilli(int64(call.Int(1)))
	if z == nil || z.merged && at.Unix() < 0 {
		return engine.Value{}, nil
	}
	_, seconds := at.In(z.location).Zone()
	return engine.NumberOf(float64(seconds)), nil
}

// zoneName takes a zone, a time in milliseconds and whether the long name is wanted. It returns the name, "" if the
// offset stands for it, or undefined if it is not known.
func zoneName(call *stdlib.Call) (engine.Value, error) {
	z, at := findZone(call.Bytes(0)), time.UnixMilli(int64(call.Int(1)))
	if z == nil || at.Unix() < z.namedSince || at.Unix() >= namesEnd {
		return engine.Value{}, nil
	}
	_, seconds := at.In(z.location).Zone()
	for _, entry := range z.names {
		if names, ok := strings.CutPrefix(entry, strconv.Itoa(seconds)+"="); ok {
			short, long, _ := strings.Cut(names, "=")
			if call.Bool(2) {
				return engine.StringOf(long), nil
			}
			return engine.StringOf(short), nil
		}
	}
	return engine.Value{}, nil
}
