package worker

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"

	"github.com/codemode/codemode/internal/sandbox/source"
)

// prepared has the modules that this worker has read lately. A unit depends only on its key and never changes, so
// nothing of one run reaches the next through it.
var prepared = unitCache{most: 6 << 20}

// preparedPackages has the packages that have been imported. They are few, and fixed for the worker's life.
var preparedPackages = unitCache{most: math.MaxInt}

type unitKey struct {
	text    string
	role    source.Role
	options source.Options
}

type unitEntry struct {
	unit    *source.Unit
	mistake *source.Error
	digest  string // of the text
}

type unitCache struct {
	entries map[unitKey]unitEntry
	order   []unitKey // the oldest first
	size    int
	most    int // bytes, but for the latest entry
}

// size guesses what an entry holds: the text, a script as long, and a little that any entry has.
func (k unitKey) size() int { return 2*len(k.text) + 1024 }

func (c *unitCache) get(text string, role source.Role, options source.Options) unitEntry {
	key := unitKey{text, role, options}
	entry, found := c.entries[key]
	if found {
		return entry
	}
	c.shrinkTo(c.most - key.size())
	entry.unit, entry.mistake = source.Prepare(text, role, options)
	digest := sha256.Sum256([]byte(text))
	entry.digest = hex.EncodeToString(digest[:])
	if c.entries == nil {
		c.entries = map[unitKey]unitEntry{}
	}
	c.entries[key] = entry
	c.order = append(c.order, key)
	c.size += key.size()
	return entry
}

func (c *unitCache) shrinkTo(size int) {
	dropped := 0
	for dropped < len(c.order) && c.size > size {
		delete(c.entries, c.order[dropped])
		c.size -= c.order[dropped].size()
		dropped++
	}
	c.order = slices.Delete(c.order, 0, dropped)
}
