// Package recent has a map of bounded size, which forgets what was used longest ago.
package recent

import (
	"container/list"
	"sync"
)

// A Map may be used from many goroutines at once.
type Map[K comparable, V any] struct {
	mu       sync.Mutex
	capacity int
	elements map[K]*list.Element
	order    list.List // of pair, the latest first
}

type pair[K comparable, V any] struct {
	key   K
	value V
}

// New returns a map that holds at most capacity entries.
func New[K comparable, V any](capacity int) *Map[K, V] {
	return &Map[K, V]{capacity: capacity, elements: map[K]*list.Element{}}
}

// Get returns a key's value, and counts as a use of it.
func (m *Map[K, V]) Get(key K) (value V, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.get(key)
}

// Put adds or replaces an entry.
func (m *Map[K, V]) Put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(key)
	m.add(key, value)
}

// GetOrPut returns a key's value, which it makes if there is none. create must not use the map.
func (m *Map[K, V]) GetOrPut(key K, create func() V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, found := m.get(key)
	if !found {
		value = create()
		m.add(key, value)
	}
	return value
}

// Take removes an entry and returns its value. Of several callers, only one finds it.
func (m *Map[K, V]) Take(key K) (value V, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, found = m.get(key)
	m.remove(key)
	return value, found
}

func (m *Map[K, V]) get(key K) (value V, found bool) {
	element := m.elements[key]
	if element == nil {
		return value, false
	}
	m.order.MoveToFront(element)
	return element.Value.(pair[K, V]).value, true
}

func (m *Map[K, V]) add(key K, value V) {
	m.elements[key] = m.order.PushFront(pair[K, V]{key, value})
	if len(m.elements) > m.capacity {
		m.remove(m.order.Back().Value.(pair[K, V]).key)
	}
}

func (m *Map[K, V]) remove(key K) {
	element := m.elements[key]
	if element != nil {
		m.order.Remove(element)
		delete(m.elements, key)
	}
}
