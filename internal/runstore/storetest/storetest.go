// Package storetest has the contract that every store must keep, and a PostgreSQL server for tests.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
)

// Run tests a kind of store. newStore makes an empty one, and returns a function that opens it, as another process
// would. It must close what it opens when the test ends.
func Run(t *testing.T, newStore func(t *testing.T) (open func() runstore.Store)) {
	for name, test := range map[string]func(*suite){
		"keeps what it is given":          keepsWhatItIsGiven,
		"refuses a stale change":          refusesStaleChange,
		"makes all changes or none":       makesAllOrNone,
		"fences an owner":                 fencesOwner,
		"lets one of many win":            letsOneWin,
		"lists":                           lists,
		"takes tags away":                 takesTagsAway,
		"does not count expired sessions": ignoresExpiredSessions,
		"decides once":                    decidesOnce,
		"prunes by age":                   prunesByAge,
		"prunes by size":                  prunesBySize,
		"keeps bounded notes by identity": keepsNotes,
	} {
		t.Run(name, func(t *testing.T) {
			open := newStore(t)
			test(&suite{T: t, store: open(), other: open()})
		})
	}
}

type suite struct {
	*testing.T
	store, other runstore.Store
}

func (s *suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *suite) put(changes ...runstore.Change) {
	s.Helper()
	s.must(s.store.Put(s.Context(), changes...))
}

func (s *suite) conflicts(changes ...runstore.Change) {
	s.Helper()
	if err := s.other.Put(s.Context(), changes...); !errors.Is(err, runstore.ErrConflict) {
		s.Fatalf("got %v, want a conflict", err)
	}
}

func (s *suite) get(key runstore.Key) *runstore.Record {
	s.Helper()
	record, err := s.other.Get(s.Context(), key)
	s.must(err)
	return &record
}

func (s *suite) has(key runstore.Key) bool {
	_, err := s.other.Get(s.Context(), key)
	return !errors.Is(err, runstore.ErrNotFound)
}

func (s *suite) equal(got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("got %+v, want %+v", got, want)
	}
}

func newRun(id string) *runstore.Run {
	return &runstore.Run{Record: runstore.Record{Key: runstore.RunKey("", id), State: runstore.StateRunning}}
}

// ended stores a run that ended with that kind of error, or with success if it is empty.
func (s *suite) ended(run *runstore.Run, kind codemode.Kind, tags ...string) *runstore.Run {
	s.Helper()
	result := codemode.Result{}
	if kind != "" {
		result.Error = &codemode.Error{Kind: kind, Message: "it ended"}
	}
	entries := []journal.Entry{{Kind: journal.KindLog, Body: make([]byte, 10000)}}
	if kind == codemode.KindPaused {
		result.Pending = []codemode.PendingCall{{Index: 3}, {Index: 4}}
	}
	for i, call := range result.Pending {
		entries = append(entries, journal.Entry{Kind: journal.KindCall, ID: i + 1, Place: call.Index, Name: "refund"},
			journal.Entry{Kind: journal.KindPending, ID: i + 1, Body: []byte("[]")})
	}
	change := run.End(result)
	change.Tags = append(change.Tags, tags...)
	change.Append = runstore.EncodeChunks(&run.Record, entries)
	s.put(change)
	return run
}

func keepsWhatItIsGiven(s *suite) {
	const hostile = `'); DROP TABLE codemode_records; -- $1 {now} %s ☃`
	record := &runstore.Record{Key: runstore.RunKey(hostile, hostile), State: runstore.StateRunning}
	record.Summary.Title = hostile + "\x00"
	chunks := [][]byte{{0, 255, 0}, bytes.Repeat([]byte{1}, 1<<20), {2}}
	s.put(runstore.Change{Record: record, Append: chunks[:2], Data: []byte{0, 1}, Tags: []string{hostile}})
	s.put(runstore.Change{Record: record, Append: chunks[2:], Tags: []string{hostile}})

	stored := s.get(record.Key)
	s.equal([]any{stored.Seq, stored.Version, stored.Chunks, stored.Summary, stored.Data}, []any{record.Seq, int64(2), 3, record.Summary, []byte{0, 1}})
	read, err := s.other.Chunks(s.Context(), stored.Seq)
	s.must(err)
	s.equal(slices.EqualFunc(read, chunks, bytes.Equal), true)
	listed, err := s.other.List(s.Context(), runstore.Filter{Kind: runstore.KindRun, Identity: new(hostile), Tags: []string{hostile}, Limit: 5})
	s.must(err)
	s.equal(len(listed), 1)
	size, err := s.other.Size(s.Context())
	s.must(err)
	s.equal(size, stored.Size)
	s.equal(s.has(runstore.RunKey("", hostile)) || s.has(runstore.SessionKey(hostile, hostile)), false)
}

func refusesStaleChange(s *suite) {
	first := newRun("a").Record
	s.put(runstore.Change{Record: &first})
	s.conflicts(runstore.Change{Record: &newRun("a").Record})
	stale := first
	s.put(runstore.Change{Record: &first})
	s.conflicts(runstore.Change{Record: &stale})
	s.conflicts(runstore.Change{Record: &stale, Delete: true})

	s.put(runstore.Change{Record: &first, Delete: true})
	s.put(runstore.Change{Record: &newRun("a").Record}) // at the version that stale has
	s.conflicts(runstore.Change{Record: &stale})
}

func makesAllOrNone(s *suite) {
	s.put(runstore.Change{Record: &newRun("taken").Record})
	var group sync.WaitGroup
	for i := range 40 { // together, so that they share transactions where a store does that
		group.Go(func() {
			second := fmt.Sprint("second", i)
			if i%2 == 0 {
				second = "taken"
			}
			first := runstore.Change{Record: &newRun(fmt.Sprint("first", i)).Record, Append: [][]byte{{1}}}
			err := s.store.Put(s.Context(), first, runstore.Change{Record: &newRun(second).Record})
			if errors.Is(err, runstore.ErrConflict) != (i%2 == 0) || s.has(first.Record.Key) != (err == nil) {
				s.Errorf("put %d: %v, and its first record is stored: %v", i, err, s.has(first.Record.Key))
			}
		})
	}
	group.Wait()
}

func fencesOwner(s *suite) {
	mine := &newRun("a").Record
	s.put(runstore.Change{Record: mine, Owner: 1, TTL: time.Hour})
	s.equal(s.get(mine.Key).Leased, true)
	s.conflicts(runstore.Change{Record: s.get(mine.Key), Owner: 2, TTL: time.Hour})
	s.conflicts(runstore.Change{Record: s.get(mine.Key), Delete: true})

	renew := func(owner int64, ttl time.Duration) int {
		renewed, err := s.store.Renew(s.Context(), []runstore.Lease{{Seq: mine.Seq, Owner: owner}}, ttl)
		s.must(err)
		return len(renewed)
	}
	s.equal(renew(2, time.Millisecond), 0)
	s.equal(renew(1, time.Millisecond), 1)
	testbed.Eventually(s, "the lease to run out", func() bool { return !s.get(mine.Key).Leased })

	// A lease that is renewed after another has seen it lapse still holds.
	theirs := s.get(mine.Key)
	s.equal(renew(1, time.Hour), 1)
	s.conflicts(runstore.Change{Record: theirs, Owner: 2, TTL: time.Hour})

	s.equal(renew(1, time.Millisecond), 1)
	testbed.Eventually(s, "the lease to run out", func() bool { return !s.get(mine.Key).Leased })
	s.must(s.other.Put(s.Context(), runstore.Change{Record: theirs, Owner: 2, TTL: time.Hour}))
	s.equal(renew(1, time.Hour), 0)
	s.conflicts(runstore.Change{Record: mine, Owner: 1, TTL: time.Hour})

	s.put(runstore.Change{Record: theirs, Owner: 2})
	s.equal(s.get(mine.Key).Leased, false)
	s.conflicts(runstore.Change{Record: mine, Owner: 1, TTL: time.Hour})
}

// race calls try on both stores at once, many times, and returns how many succeeded.
func (s *suite) race(try func(store runstore.Store, i int) error) int {
	var group sync.WaitGroup
	var won atomic.Int32
	for i := range 16 {
		group.Go(func() {
			if try([]runstore.Store{s.store, s.other}[i%2], i) == nil {
				won.Add(1)
			}
		})
	}
	group.Wait()
	return int(won.Load())
}

func letsOneWin(s *suite) {
	s.equal(s.race(func(store runstore.Store, _ int) error {
		return store.Put(s.Context(), runstore.Change{Record: &newRun("a").Record})
	}), 1)
	free := s.get(runstore.RunKey("", "a"))
	s.equal(s.race(func(store runstore.Store, i int) error {
		return store.Put(s.Context(), runstore.Change{Record: new(*free), Owner: int64(i + 1), TTL: time.Hour, Append: [][]byte{{1}}})
	}), 1)
}

func lists(s *suite) {
	credit, chat := runstore.ToolTag("credit"), runstore.SessionTag("chat")
	s.ended(newRun("awaiting"), codemode.KindPaused, credit)
	s.ended(newRun("decided"), codemode.KindPaused)
	s.must(runstore.Decide(s.Context(), s.store, "", "decided", "", codemode.Decision{Index: 3}, codemode.Decision{Index: 4}))
	s.ended(newRun("ok"), "", credit, chat)
	s.ended(newRun("threw"), codemode.KindThrow, chat)
	s.put(runstore.Change{Record: &newRun("interrupted").Record})
	s.put(runstore.Change{Record: &newRun("running").Record, Owner: 1, TTL: time.Hour})
	foreign := newRun("foreign")
	foreign.Identity = "ci"
	s.ended(foreign, codemode.KindTimeout, credit)
	s.put(runstore.Change{Record: &runstore.Record{Key: runstore.SessionKey("", "chat"), State: runstore.StateOpen}})

	for _, c := range []struct {
		query runstore.Query
		want  string
	}{
		{runstore.Query{}, "foreign running interrupted threw ok decided awaiting"},
		{runstore.Query{Identity: new("anonymous"), Limit: 2}, "running interrupted"},
		{runstore.Query{Identity: new("ci"), Tool: "credit"}, "foreign"},
		{runstore.Query{Before: foreign.Seq, Limit: 1}, "running"},
		{runstore.Query{ID: "ok"}, "ok"},
		{runstore.Query{Outcome: "failed"}, "foreign threw"},
		{runstore.Query{Outcome: "throw"}, "threw"},
		{runstore.Query{Outcome: "running"}, "running"},
		{runstore.Query{Outcome: "interrupted"}, "interrupted"},
		{runstore.Query{Outcome: "paused", Tool: "credit"}, "awaiting"},
		{runstore.Query{Outcome: "ok", Session: "chat"}, "ok"},
		{runstore.Query{Session: "chat"}, "threw ok"},
		{runstore.Query{Session: "chat", Tool: "credit"}, "ok"},
		{runstore.Query{Tool: "credit", Before: foreign.Seq}, "ok awaiting"},
		{runstore.Query{Tool: "\x00"}, ""},
		{runstore.Query{AwaitingFirst: true, Limit: 2}, "awaiting decided foreign running"},
		{runstore.Query{AwaitingFirst: true, Tool: "credit"}, "awaiting foreign ok"},
		{runstore.Query{AwaitingFirst: true, Before: foreign.Seq}, "running interrupted threw ok"},
	} {
		runs, err := runstore.ListRuns(s.Context(), s.other, c.query)
		s.must(err)
		var ids []string
		for _, run := range runs {
			ids = append(ids, run.ID)
		}
		if got := strings.Join(ids, " "); got != c.want {
			s.Errorf("%+v: got %q, want %q", c.query, got, c.want)
		}
	}
}

func decidesOnce(s *suite) {
	s.ended(newRun("a"), codemode.KindPaused)
	s.equal(s.race(func(store runstore.Store, i int) error {
		return runstore.Decide(s.Context(), store, "", "a", fmt.Sprint("approver", i), codemode.Decision{Index: 3, Approve: i < 8})
	}), 1)
	err := runstore.Decide(s.Context(), s.store, "", "a", "", codemode.Decision{Index: 4}, codemode.Decision{Index: 9})
	s.equal(fault.Is(err, codemode.FaultInvalidRequest), true)
	err = runstore.Decide(s.Context(), s.store, "ci", "a", "", codemode.Decision{Index: 4})
	s.equal(fault.Is(err, codemode.FaultUnknownRun), true)

	run, err := runstore.Inspect(s.Context(), s.other, "", "a")
	s.must(err)
	s.equal([]int{len(run.Journal.Decisions), run.Awaiting, run.Undecided()[0].Index}, []int{1, 1, 4})
	s.equal(strings.HasPrefix(run.Journal.Decisions[0].By, "approver") && time.Since(run.Journal.Decisions[0].At) < time.Hour, true)
}

// session stores a session with one finished run, which has the session's name too. current is its unfinished run.
func (s *suite) session(name string, current *runstore.Run) {
	session := &runstore.Record{Key: runstore.SessionKey("", name), State: runstore.StateOpen}
	if current != nil {
		session.Summary.Current = current.Name
	}
	s.put(runstore.Change{Record: session, Append: runstore.EncodeSessionRun(session, &newRun(name).Record)})
	run := s.ended(newRun(name), "")
	run.Pin = session.Seq
	s.put(runstore.Change{Record: &run.Record})
}

func runIn(session, id string) *runstore.Run {
	run := newRun(id)
	run.Summary.Session = session
	return run
}

// kept returns the ids of all the runs, and the names of the open sessions, oldest first.
func (s *suite) kept() string {
	var names []string
	for _, filter := range []runstore.Filter{{Kind: runstore.KindSession, State: runstore.StateOpen, Limit: 99}, {Kind: runstore.KindRun, Limit: 99}} {
		records, err := s.other.List(s.Context(), filter)
		s.must(err)
		for _, record := range records {
			names = append(names, string(record.Kind)+":"+record.Name)
		}
	}
	slices.Reverse(names)
	return strings.Join(names, " ")
}

func prunesByAge(s *suite) {
	for i := range 250 { // more than one batch
		s.ended(newRun(fmt.Sprint("old", i)), "")
	}
	s.put(runstore.Change{Record: &newRun("running").Record, Owner: 1, TTL: time.Hour})
	s.session("waiting", s.ended(runIn("waiting", "paused"), codemode.KindPaused))
	crashed := runIn("idle", "crashed")
	s.put(runstore.Change{Record: &crashed.Record})
	s.session("idle", crashed)

	s.must(runstore.Prune(s.Context(), s.store, runstore.Retention{MaxAge: time.Hour}))
	s.equal(s.has(runstore.RunKey("", "old0")), true)
	time.Sleep(5 * time.Millisecond)
	s.must(runstore.Prune(s.Context(), s.store, runstore.Retention{MaxAge: time.Millisecond}))
	s.equal(s.kept(), "run:running run:paused run:waiting session:waiting")
	s.equal(s.get(runstore.SessionKey("", "idle")).State, runstore.StateExpired)
}

func prunesBySize(s *suite) {
	s.ended(newRun("paused"), codemode.KindPaused)
	s.ended(newRun("older"), "")
	time.Sleep(2 * time.Millisecond) // a store keeps times to the millisecond
	s.session("first", nil)
	s.session("second", nil)
	time.Sleep(2 * time.Millisecond)
	s.ended(newRun("newer"), "")
	for _, want := range []string{
		"run:paused run:first run:second run:newer session:first session:second",
		"run:paused run:second run:newer session:second",
		"run:paused run:newer",
		"run:paused",
		"run:paused",
	} {
		size, err := s.store.Size(s.Context())
		s.must(err)
		s.must(runstore.Prune(s.Context(), s.store, runstore.Retention{MaxSize: size - 5000}))
		s.equal(s.kept(), want)
	}
}

func keepsNotes(s *suite) {
	large := strings.Repeat("x", 100<<10)
	for _, key := range []string{"a", "b", "a", "c"} {
		s.must(runstore.SetNotes(s.Context(), s.store, "", map[string]string{key: large}))
	}
	notes, err := runstore.Notes(s.Context(), s.other, "anonymous")
	s.must(err)
	s.equal(len(notes) == 2 && notes["a"] == large && notes["c"] == large, true)
	notes, err = runstore.Notes(s.Context(), s.other, "ci")
	s.must(err)
	s.equal(len(notes), 0)
}

func takesTagsAway(s *suite) {
	run := s.ended(newRun("a"), "", "kept", "gone")
	s.put(runstore.Change{Record: &run.Record, Untag: []string{"gone", "never"}})
	for tag, want := range map[string]int{"kept": 1, "gone": 0} {
		found, err := s.other.List(s.Context(), runstore.Filter{Kind: runstore.KindRun, Tags: []string{tag}, Limit: 9})
		s.must(err)
		s.equal(len(found), want)
	}
}

func ignoresExpiredSessions(s *suite) {
	s.session("idle", nil)
	s.must(runstore.Prune(s.Context(), s.store, runstore.Retention{MaxSize: 1}))
	size, err := s.store.Size(s.Context())
	s.must(err)
	s.equal(size, int64(0))
}
