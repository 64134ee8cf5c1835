package runstore

import (
	"cmp"
	"container/list"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codemode/codemode/internal/size"
)

// maxExpired is how many expired sessions a memory store remembers. They do not count against its size.
const maxExpired = 20000

type memory struct {
	maxSize  int64
	onResize func(growth int64)

	mu      sync.Mutex
	byKey   map[Key]*memoryRecord
	bySeq   map[int64]*memoryRecord
	byPin   map[int64][]*memoryRecord // the runs that each session has pinned
	byTag   map[string]map[*memoryRecord]bool
	recent  list.List // of *memoryRecord but expired sessions, the last changed at the back
	expired list.List
	lastSeq int64
	size    int64
}

type memoryRecord struct {
	Record
	chunks     [][]byte
	tags       []string
	owner      int64
	leaseUntil time.Time
	element    *list.Element
}

// NewMemory returns a store that holds at most so many bytes, and then refuses to grow. [Prune] makes room in it.
// onResize is told of each change of its size, under its lock.
func NewMemory(maxSize int64, onResize func(growth int64)) Store {
	return &memory{
		maxSize:  maxSize,
		onResize: onResize,
		byKey:    map[Key]*memoryRecord{},
		bySeq:    map[int64]*memoryRecord{},
		byTag:    map[string]map[*memoryRecord]bool{},
		byPin:    map[int64][]*memoryRecord{},
	}
}

// IsMemory reports whether a store ends with this process.
func IsMemory(store Store) bool {
	_, isMemory := store.(*memory)
	return isMemory
}

func (r *memoryRecord) read(now time.Time) Record {
	record := r.Record
	record.Leased = now.Before(r.leaseUntil)
	return record
}

// counted returns how much of a memory store's size a record takes.
func counted(record *Record) int64 {
	if record.State == StateExpired {
		return 0
	}
	return record.Size
}

func (m *memory) Get(_ context.Context, key Key) (Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stored := m.byKey[key]
	if stored == nil {
		return Record{}, ErrNotFound
	}
	return stored.read(time.Now()), nil
}

func (m *memory) Chunks(_ context.Context, seq int64) ([][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stored := m.bySeq[seq]
	if stored == nil {
		return nil, nil
	}
	return slices.Clone(stored.chunks), nil
}

func (m *memory) List(_ context.Context, filter Filter) ([]Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	var found []Record
	for stored := range m.candidates(&filter) {
		if filter.Unpinned && len(found) == filter.Offset+filter.Limit {
			break
		}
		if stored.matches(&filter, now) {
			record := stored.read(now)
			record.Data = nil
			found = append(found, record)
		}
	}
	if !filter.Unpinned {
		slices.SortFunc(found, func(a, b Record) int { return cmp.Compare(b.Seq, a.Seq) })
	}
	found = found[min(filter.Offset, len(found)):]
	return found[:min(filter.Limit, len(found))], nil
}

// candidates yields the records that may match a filter. For an Unpinned one, the longest unchanged come first.
func (m *memory) candidates(filter *Filter) iter.Seq[*memoryRecord] {
	if len(filter.Tags) > 0 && !filter.Unpinned {
		return maps.Keys(m.byTag[filter.Tags[0]])
	}
	if len(filter.AnyTag) > 0 {
		var all []*memoryRecord
		for _, tag := range filter.AnyTag {
			all = slices.AppendSeq(all, maps.Keys(m.byTag[tag]))
		}
		return slices.Values(all)
	}
	return func(yield func(*memoryRecord) bool) {
		for _, order := range []*list.List{&m.recent, &m.expired} {
			for element := order.Front(); element != nil; element = element.Next() {
				if !yield(element.Value.(*memoryRecord)) {
					return
				}
			}
		}
	}
}

func (r *memoryRecord) matches(f *Filter, now time.Time) bool {
	switch {
	case r.Kind != f.Kind,
		f.Unpinned && r.Pin != 0,
		f.Identity != nil && r.Identity != *f.Identity,
		f.Name != "" && r.Name != f.Name,
		f.State != "" && r.State != f.State,
		f.Leased != nil && now.Before(r.leaseUntil) != *f.Leased,
		f.Before != 0 && r.Seq >= f.Before:
		return false
	}
	for _, part := range f.TagParts {
		hasPart := func(tag string) bool {
			rest, isOfKind := strings.CutPrefix(tag, part[0])
			return isOfKind && strings.Contains(strings.ToLower(rest), strings.ToLower(part[1]))
		}
		if !slices.ContainsFunc(r.tags, hasPart) {
			return false
		}
	}
	for _, tag := range f.Tags {
		if !slices.Contains(r.tags, tag) {
			return false
		}
	}
	return true
}

func (m *memory) Put(_ context.Context, changes ...Change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	var growth int64
	for i := range changes {
		change := &changes[i]
		stored := m.byKey[change.Record.Key]
		if !stored.allows(change, now) {
			return ErrConflict
		}
		if stored != nil {
			growth -= counted(&stored.Record)
		}
		if !change.Delete {
			next := change.Next(now)
			growth += counted(&next)
		}
	}
	if growth > 0 && m.size+growth > m.maxSize {
		return Full("the %s of memory for paused runs, failed runs and sessions are in use", size.Format(m.maxSize))
	}
	m.size += growth
	m.onResize(growth)
	for i := range changes {
		m.apply(&changes[i], now)
	}
	if m.expired.Len() > maxExpired {
		m.remove(m.expired.Front().Value.(*memoryRecord))
	}
	return nil
}

// allows reports whether a record, or the lack of one, is as a change expects.
func (r *memoryRecord) allows(change *Change, now time.Time) bool {
	if r == nil {
		return change.Record.Seq == 0
	}
	isFree := r.owner == change.Owner || !now.Before(r.leaseUntil)
	return isFree && r.Seq == change.Record.Seq && r.Version == change.Record.Version
}

func (m *memory) apply(change *Change, now time.Time) {
	next := change.Next(now)
	stored := m.byKey[next.Key]
	if stored == nil {
		m.lastSeq++
		next.Seq = m.lastSeq
		stored = &memoryRecord{}
	} else {
		m.remove(stored)
	}
	if change.Clear || change.Delete {
		stored.chunks = nil
		m.untag(stored, slices.Clone(stored.tags))
		m.unpin(next.Seq)
	}
	if change.Delete {
		return
	}
	if next.Pin > 0 && next.Pin != stored.Pin {
		m.byPin[next.Pin] = append(m.byPin[next.Pin], stored)
	}
	*change.Record = next
	if change.Data == nil {
		next.Data = stored.Data // the writer may have had the record from List
	}
	stored.Record = next
	stored.chunks = append(stored.chunks, change.Append...)
	m.untag(stored, change.Untag)
	m.tag(stored, change.Tags)
	stored.owner, stored.leaseUntil = 0, time.Time{}
	if change.TTL > 0 {
		stored.owner, stored.leaseUntil = change.Owner, now.Add(change.TTL)
	}
	m.byKey[next.Key], m.bySeq[next.Seq] = stored, stored
	stored.element = m.orderOf(stored).PushBack(stored)
}

func (m *memory) tag(stored *memoryRecord, tags []string) {
	for _, tag := range tags {
		if m.byTag[tag] == nil {
			m.byTag[tag] = map[*memoryRecord]bool{}
		}
		if !m.byTag[tag][stored] {
			m.byTag[tag][stored] = true
			stored.tags = append(stored.tags, tag)
		}
	}
}

func (m *memory) untag(stored *memoryRecord, tags []string) {
	for _, tag := range tags {
		delete(m.byTag[tag], stored)
		if len(m.byTag[tag]) == 0 {
			delete(m.byTag, tag)
		}
	}
	stored.tags = slices.DeleteFunc(stored.tags, func(tag string) bool { return !m.byTag[tag][stored] })
}

func (m *memory) unpin(seq int64) {
	for _, run := range m.byPin[seq] {
		if run.Pin == seq {
			run.Pin = 0
		}
	}
	delete(m.byPin, seq)
}

func (m *memory) orderOf(stored *memoryRecord) *list.List {
	if stored.State == StateExpired {
		return &m.expired
	}
	return &m.recent
}

func (m *memory) remove(stored *memoryRecord) {
	m.orderOf(stored).Remove(stored.element)
	delete(m.byKey, stored.Key)
	delete(m.bySeq, stored.Seq)
}

func (m *memory) Renew(_ context.Context, leases []Lease, ttl time.Duration) ([]int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	until := time.Now().Add(ttl)
	var renewed []int64
	for _, lease := range leases {
		stored := m.bySeq[lease.Seq]
		if stored != nil && stored.owner == lease.Owner {
			stored.leaseUntil = until
			renewed = append(renewed, lease.Seq)
		}
	}
	return renewed, nil
}

func (m *memory) Size(context.Context) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.size, nil
}

func (m *memory) Close() error { return nil }
