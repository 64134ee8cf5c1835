package shape

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/codemode/codemode"
)

// What is kept is bounded for each shape, for each identity, and in the number of identities held in memory.
const (
	maxShapeText  = 1500
	maxTools      = 300
	maxIdentities = 256
)

// notePrefix has the version of the stored form. Notes of another version are ignored, and the shapes learnt again.
const notePrefix = "shape/1/"

// reloadAfter is how soon what other processes have learnt is seen here.
const reloadAfter = time.Minute

// A Store keeps notes for the identity of a context. Save merges.
type Store interface {
	Load(ctx context.Context) (map[string]string, error)
	Save(ctx context.Context, notes map[string]string) error
}

// A Memory has the shapes that each identity has seen. It may be used from many goroutines at once.
type Memory struct {
	store      Store // may be nil
	identities *lru.Cache[string, *Known]
}

// NewMemory returns an empty memory. With a store, what it learns outlives the process.
func NewMemory(store Store) *Memory {
	identities, _ := lru.New[string, *Known](maxIdentities) // fails only for a size below 1
	return &Memory{store: store, identities: identities}
}

// Known has the shapes of one identity, by tool. A nil *Known has none.
type Known struct {
	store  Store
	shapes *lru.Cache[string, *Shape]

	mu      sync.Mutex
	loaded  time.Time
	unsaved map[string]string
}

// For returns the shapes of ctx's identity. A store that fails only costs what it would have told.
func (m *Memory) For(ctx context.Context) *Known {
	identity := codemode.Identity(ctx)
	known, isKept := m.identities.Get(identity)
	if !isKept {
		known = &Known{store: m.store, unsaved: map[string]string{}}
		known.shapes, _ = lru.New[string, *Shape](maxTools)
		if other, lostRace, _ := m.identities.PeekOrAdd(identity, known); lostRace {
			known = other
		}
	}
	known.load(ctx)
	return known
}

func (k *Known) load(ctx context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.store == nil || time.Since(k.loaded) < reloadAfter {
		return
	}
	notes, err := k.store.Load(ctx)
	if err != nil {
		return
	}
	k.loaded = time.Now()
	for key, text := range notes {
		tool, isShape := strings.CutPrefix(key, notePrefix)
		var stored *Shape
		if isShape && json.Unmarshal([]byte(text), &stored) == nil && stored.isSound() {
			k.shapes.Add(tool, Merge(k.Get(tool), stored).Fit(maxShapeText))
		}
	}
}

// isSound reports whether a shape that was read is one that could have been made.
func (s *Shape) isSound() bool {
	if s == nil {
		return false
	}
	for _, field := range s.Fields {
		if field.Name == "" || looksLikeData(field.Name) || !field.Shape.isSound() {
			return false
		}
	}
	for _, inner := range []*Shape{s.Items, s.Others, s.Parsed} {
		if inner != nil && !inner.isSound() {
			return false
		}
	}
	return true
}

// Get returns what is known of a tool's replies, or nil.
func (k *Known) Get(tool string) *Shape {
	if k == nil {
		return nil
	}
	known, _ := k.shapes.Get(tool)
	return known
}

// Learn adds a reply's shape to what is known of a tool, and reports whether that changed.
func (k *Known) Learn(tool string, seen *Shape) (changed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	before := k.Get(tool)
	after := Merge(before, seen).Fit(maxShapeText)
	if after == nil || before != nil && before.String() == after.String() {
		return false
	}
	k.shapes.Add(tool, after)
	if k.store != nil && len(k.unsaved) < maxTools {
		text, _ := json.Marshal(after) // strings and numbers cannot fail
		k.unsaved[notePrefix+tool] = string(text)
	}
	return true
}

// Save writes what has changed to the store. What cannot be written now is tried again the next time.
func (k *Known) Save(ctx context.Context) {
	k.mu.Lock()
	notes := maps.Clone(k.unsaved)
	k.mu.Unlock()
	if len(notes) == 0 || k.store.Save(ctx, notes) != nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.unsaved, func(key, text string) bool { return notes[key] == text })
}
