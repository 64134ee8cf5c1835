// Package runstore keeps runs and sessions: the interface of a store, the stored format, and what is done with a store
// that needs no executor, such as listing, deciding and pruning.
//
// A store knows nothing of programs. It holds records, each with a list of chunks that only grows, and changes them by
// compare-and-swap. A run's chunks are its journal. A session's chunks are the ids of its runs.
package runstore

import (
	"context"
	"errors"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
)

// A Store holds records. Its methods may be called from many goroutines and processes at once. Their errors are
// [ErrNotFound], [ErrConflict], the context's, or a *[codemode.Fault] with one of the codes of stores.
type Store interface {
	// Get returns a record with its Data, or ErrNotFound.
	Get(ctx context.Context, key Key) (Record, error)

	// Chunks returns the chunks of the record with that Seq, in order.
	Chunks(ctx context.Context, seq int64) ([][]byte, error)

	// List returns the records that match, without their Data.
	List(ctx context.Context, filter Filter) ([]Record, error)

	// Put makes all the changes or none, and returns once they are durable. It returns ErrConflict if a record is not as
	// the change expects, or is leased to another owner. On success it brings each change's Record up to date.
	Put(ctx context.Context, changes ...Change) error

	// Renew extends leases to that time from now, and returns the Seq of those that it extended. It may pass over a
	// record that is being changed.
	Renew(ctx context.Context, leases []Lease, ttl time.Duration) ([]int64, error)

	// Size returns the sum of the records' sizes, but for expired sessions, which pruning cannot free.
	Size(ctx context.Context) (int64, error)

	// Close frees the store's connections.
	Close() error
}

// The errors of a store that are not faults.
var (
	ErrNotFound = errors.New("there is no such record")
	ErrConflict = errors.New("the record has changed, or is leased to another")
)

// A Kind is a kind of record.
type Kind string

// The kinds of records.
const (
	KindRun     Kind = "run"
	KindSession Kind = "session"
	KindNotes   Kind = "notes"
	KindTotal   Kind = "total"
)

// A Key names a record.
type Key struct {
	Kind     Kind
	Identity string
	Name     string
}

// A State is how far a run or a session has come.
type State string

// The states of runs, then those of sessions.
const (
	StateRunning State = "running" // or interrupted, if it has no lease
	StatePaused  State = "paused"
	StateOK      State = "ok"
	StateFailed  State = "failed"

	StateOpen    State = "open"
	StateExpired State = "expired"
)

// Pinned is the [Record.Pin] of a record that retention must leave alone.
const Pinned = -1

// A Record is a run, a session or an identity's notes.
type Record struct {
	Key

	// The writer sets these.
	State   State
	Summary Summary

	// Pin keeps retention away: it is zero, Pinned, or the Seq of the session that needs this run.
	Pin int64

	// Data is a run's [Ending], or the notes. Put ignores it, and takes [Change.Data].
	Data []byte

	// The store sets the rest. Seq numbers records in the order made, and is never used twice. Version counts the
	// changes of this one.
	Seq, Version     int64
	Created, Updated time.Time
	Chunks           int

	// Size is the bytes of the chunks and of Data, and a little for the record itself.
	Size     int64
	DataSize int64

	// Leased says that an owner had the record when it was read, by the store's clock.
	Leased bool
}

// A Summary is the part of a record that a list shows. It is stored as JSON.
type Summary struct {
	// Digest tells whether a request is the one that started the run.
	Digest string `json:"digest,omitempty"`

	// Title is the beginning of the program.
	Title   string `json:"title,omitempty"`
	Session string `json:"session,omitempty"`
	RetryOf string `json:"retryOf,omitempty"`

	// Rehearses says that it makes a plan at each pause. PlansIgnored counts the latest that were decided call by call.
	Rehearses    bool `json:"rehearses,omitempty"`
	PlansIgnored int  `json:"plansIgnored,omitempty"`

	// Folder is the path of the files that it has saved, if it has. They are dropped with it.
	Folder string `json:"folder,omitempty"`

	// Turn is that of the host that began it.
	Turn string `json:"turn,omitempty"`

	// MendedBy is the id of the last run that began to mend this one.
	MendedBy string `json:"mendedBy,omitempty"`

	// Calls counts tool calls and fetches, and Awaiting those that nobody has decided on yet.
	Calls    int `json:"calls,omitempty"`
	Awaiting int `json:"awaiting,omitempty"`

	// Elapsed is the time on the run's clock.
	Elapsed time.Duration `json:"elapsed,omitempty"`

	// ErrorKind and the beginning of Message say how the run failed.
	ErrorKind codemode.Kind `json:"errorKind,omitempty"`
	Message   string        `json:"message,omitempty"`

	// Delivered, if not zero, is how many bytes a model got from a toolkit that cut the ending, or added to it.
	Delivered int `json:"delivered,omitempty"`

	// Conversation is set for a run that stops repeats. Writes then names the tools with which it, or a run that it mends,
	// may have written, and Call is a digest of its request while a resend of that is still to be the same run.
	Conversation string   `json:"conversation,omitempty"`
	Writes       []string `json:"writes,omitempty"`
	Call         string   `json:"call,omitempty"`
	// Answer says whether its latest result reached its caller, if that is known.
	Answer Answer `json:"answer,omitempty"`
	// StoppedBy is the id of the unfinished run for whose sake it was stopped.
	StoppedBy string `json:"stoppedBy,omitempty"`
	// LacksJournal says that there was no room for its journal, so that it cannot be mended.
	LacksJournal bool `json:"lacksJournal,omitempty"`
	// Rewind, if not nil, is after how many of its session's runs it began. Those after them are undone.
	Rewind *int `json:"rewind,omitempty"`

	// Current, in a session, is the id of the run that has it.
	Current string `json:"current,omitempty"`
}

// An Answer says what became of a run's result.
type Answer string

// The fates of a result.
const (
	AnswerDelivered Answer = "delivered"
	AnswerLost      Answer = "lost"
)

// A Change writes a record. It expects the stored one to have the Record's Seq and Version, or, if Seq is zero, that
// none has its Key.
type Change struct {
	Record *Record

	// Owner lets the change pass a lease of that owner. If TTL is not zero, it then has the lease for that long.
	// Otherwise the record is left without one.
	Owner int64
	TTL   time.Duration

	// Append are further chunks, and Tags further texts by which List finds the record.
	Append [][]byte
	Tags   []string
	// Untag are tags to take away, if it has them.
	Untag []string

	// Data, if not nil, replaces the record's.
	Data []byte

	// Clear drops the chunks and the tags that the record had, and unpins the records that are pinned to it. Delete
	// does that, and drops the record too.
	Clear, Delete bool
}

// recordOverhead is about what a record costs beyond its chunks and its data.
const recordOverhead = 512

// Next returns the record as the change leaves it, but for the Seq of a new one. It is for stores.
func (c *Change) Next(now time.Time) Record {
	next := *c.Record
	next.Version++
	next.Updated = now.Truncate(time.Millisecond)
	next.Leased = c.TTL > 0
	if next.Seq == 0 {
		next.Created = next.Updated
	}
	if next.Seq == 0 || c.Clear {
		next.Chunks = 0
		next.Size = recordOverhead + next.DataSize
	}
	if c.Data != nil {
		next.Size += int64(len(c.Data)) - next.DataSize
		next.Data, next.DataSize = c.Data, int64(len(c.Data))
	}
	for _, chunk := range c.Append {
		next.Chunks++
		next.Size += int64(len(chunk))
	}
	return next
}

// A Lease is an owner's hold on the record with that Seq. Owners are random, and never zero.
type Lease struct{ Seq, Owner int64 }

// A Filter chooses records of one kind, newest first. Its other fields match anything if they are zero.
type Filter struct {
	Kind     Kind
	Identity *string
	Name     string
	State    State
	Leased   *bool

	// Tags must all be the record's. The first should be the rarest.
	Tags []string
	// TagParts each have the beginning of a tag of the record's, and some more of it in any case.
	TagParts [][2]string

	// AnyTag, in place of Tags, finds the records with one of these, in any order. One that has two is listed twice.
	AnyTag []string

	// Before leaves out the records from that Seq on.
	Before int64

	// Unpinned chooses the records without a pin, and orders them by their last change, oldest first.
	Unpinned bool

	// Offset skips so many matches. Limit must be more than zero.
	Offset, Limit int
}

// Unavailable returns a STORE_UNAVAILABLE.
func Unavailable(format string, args ...any) *codemode.Fault {
	return fault.New(codemode.FaultStoreUnavailable, format, args...)
}

// Full returns a STORE_FULL.
func Full(format string, args ...any) *codemode.Fault {
	return fault.New(codemode.FaultStoreFull, format, args...)
}

// Damaged returns a STORE_DAMAGED.
func Damaged(format string, args ...any) *codemode.Fault {
	return fault.New(codemode.FaultStoreDamaged, format, args...)
}
