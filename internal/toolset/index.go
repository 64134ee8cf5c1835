package toolset

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/names"
)

// A nameIndex is all that follows from the names of a provider's tools. It is never changed, so runs can share it.
type nameIndex struct {
	names []string

	// reach maps each name to the positions of the tools that answer to it: one, or several for an identifier form that
	// they share.
	reach map[string][]int

	// The JSON of the names, and of the sorted pairs of an alias and a name: see workerproto.Run.
	own, aliases string
}

// Indexes are kept for the lists that are long enough to be worth it, and short enough: a daemon's callers choose them.
const (
	leastKeptNames = 16
	mostKeptBytes  = 512 << 10
	mostKeptLists  = 64
)

var keptIndexes = sync.OnceValues(func() (*lru.Cache[uint64, *nameIndex], maphash.Seed) {
	kept, _ := lru.New[uint64, *nameIndex](mostKeptLists) // fails only for a size below 1
	return kept, maphash.MakeSeed()
})

// indexOf returns the index of a provider's names, so that a large catalogue is indexed once and not for each run. It
// goes by the names themselves, since a caller may change or rebuild its slice of tools at any time.
func indexOf(declared *codemode.Provider) (*nameIndex, error) {
	const perName = 32
	if len(declared.Tools) < leastKeptNames {
		return newIndex(declared)
	}
	kept, seed := keptIndexes()
	key, bytes := uint64(0), 0
	for i := range declared.Tools {
		key = 31*key + maphash.String(seed, declared.Tools[i].Name)
		bytes += perName + len(declared.Tools[i].Name)
	}
	x, isKept := kept.Get(key)
	if isKept && slices.EqualFunc(x.names, declared.Tools, func(name string, tool codemode.Tool) bool { return name == tool.Name }) {
		return x, nil
	}
	x, err := newIndex(declared)
	if err == nil && bytes <= mostKeptBytes {
		kept.Add(key, x)
	}
	return x, err
}

func newIndex(declared *codemode.Provider) (*nameIndex, error) {
	x := &nameIndex{names: make([]string, len(declared.Tools)), reach: make(map[string][]int, len(declared.Tools))}
	positions := make([]int, len(declared.Tools)) // one allocation for all the names that reach one tool
	for i := range declared.Tools {
		name := declared.Tools[i].Name
		switch {
		case name == "" || !utf8.ValidString(name):
			return nil, fault.Invalid("Provider %q has a tool whose name is empty or not UTF-8", declared.Name)
		case x.reach[name] != nil:
			return nil, fault.Invalid("Duplicate tool name %q in provider %q", name, declared.Name)
		}
		x.names[i], positions[i] = name, i
		x.reach[name] = positions[i : i+1 : i+1]
	}

	forms := slices.Concat(x.addForms(names.Identifier), x.addForms(names.Stripped))
	slices.SortFunc(forms, func(a, b string) int { return strings.Compare(quoteName(a), quoteName(b)) })
	var own, aliases []string
	for _, name := range x.names {
		own = append(own, quoteName(name))
	}
	for _, form := range forms {
		if sharing := x.reach[form]; len(sharing) == 1 {
			aliases = append(aliases, "["+quoteName(form)+","+own[sharing[0]]+"]")
		}
	}
	x.own, x.aliases = "["+strings.Join(own, ",")+"]", "["+strings.Join(aliases, ",")+"]"
	return x, nil
}

// addForms has each tool answer to a form of its name, unless that is taken: an exact name wins, and then an earlier form.
// It returns the forms that are new.
func (x *nameIndex) addForms(formOf func(name string) string) []string {
	added := map[string][]int{}
	for i, name := range x.names {
		if form := formOf(name); x.reach[form] == nil {
			added[form] = append(added[form], i)
		}
	}
	maps.Copy(x.reach, added)
	return slices.Collect(maps.Keys(added))
}

// quoteName returns a JSON string in ASCII, with no quote or bracket inside. So the guest can find a name in a list
// without parsing that.
func quoteName(name string) string {
	quoted := make([]byte, 0, len(name)+2)
	quoted = append(quoted, '"')
	for _, r := range name {
		if ' ' <= r && r <= '~' && !strings.ContainsRune(`"\[]`, r) {
			quoted = append(quoted, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			quoted = fmt.Appendf(quoted, `\u%04x`, unit)
		}
	}
	return string(append(quoted, '"'))
}
