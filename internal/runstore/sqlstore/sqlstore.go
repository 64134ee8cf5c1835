// Package sqlstore is the [runstore.Store] on a SQL database. It links no driver: a [Dialect] has what differs.
//
// The text of each statement is made of constants. Whatever a user or a guest wrote goes in as a parameter.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/runstore"
)

const (
	// baseTimeout bounds an operation, and slowestRate, in bytes a second, adds to that for one that moves much.
	baseTimeout = 8 * time.Second
	slowestRate = 128 << 10

	// scanTimeout bounds an operation whose size is not known beforehand.
	scanTimeout = 2 * time.Minute
)

// A Dialect is what differs between databases.
type Dialect struct {
	// Name is how messages call the store. It has no credential.
	Name string

	// Serial is the type of a primary key that counts up and is never used twice, and Blob that of bytes.
	Serial, Blob string

	// Now is an expression for the database's time, in milliseconds since 1970.
	Now string

	// SkipLocked ends a SELECT that must not wait for rows which are being changed.
	SkipLocked string

	// LockSchema, if not empty, is a statement that keeps other processes from migrating until the transaction ends.
	LockSchema string

	// HasSchema is a query for whether the table codemode_format exists.
	HasSchema string

	// Prepare, if not nil, is called once the database is known not to be from a newer release, and before any write.
	Prepare func(ctx context.Context, db *sql.DB, isNew bool) error

	// OneWriter says that the database serves one transaction at a time, so concurrent Puts should share one.
	OneWriter bool

	// AllowUpload, if not empty, is a statement that gives the transaction $1 milliseconds to send each of its next ones.
	AllowUpload string

	// Classify returns the code of the fault for a driver's error.
	Classify func(error) codemode.FaultCode
}

type store struct {
	dialect       Dialect
	reads, writes *sql.DB
	words         *strings.Replacer
	group         group

	// statements are those of Put, by their text. Open prepares them.
	statements map[string]*sql.Stmt
	// queries are the statements that read, by their text, each prepared at its first use. There are a few dozen forms.
	queries sync.Map
}

// Open checks and migrates a database, and returns it as a store that closes it. reads and writes may be the same. If
// Open fails, it closes them too.
func Open(ctx context.Context, reads, writes *sql.DB, dialect Dialect) (runstore.Store, error) {
	s := &store{dialect: dialect, reads: reads, writes: writes}
	s.words = strings.NewReplacer("{serial}", dialect.Serial, "{blob}", dialect.Blob, "{now}", dialect.Now, "{skipLocked}", dialect.SkipLocked)
	err := s.within(ctx, scanTimeout, func(ctx context.Context) error {
		if err := s.migrate(ctx); err != nil {
			return err
		}
		return s.prepare(ctx)
	})
	if err != nil {
		_ = s.Close() // the first error says more
		return nil, err
	}
	return s, nil
}

// within runs an operation under a timeout, and turns its error into one of those that a store returns.
func (s *store) within(ctx context.Context, timeout time.Duration, operation func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := operation(bounded)
	_, isFault := errors.AsType[*codemode.Fault](err)
	switch {
	case err == nil, isFault, errors.Is(err, runstore.ErrNotFound), errors.Is(err, runstore.ErrConflict):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case bounded.Err() != nil:
		return runstore.Unavailable("%s is locked or unreachable: it did not answer within %v", s.dialect.Name, timeout.Round(time.Second))
	}
	switch s.dialect.Classify(err) {
	case codemode.FaultStoreFull:
		return runstore.Full("%s is full: %v", s.dialect.Name, err)
	case codemode.FaultStoreDamaged:
		return runstore.Damaged("%s is damaged, or is not a store of runs: %v", s.dialect.Name, err)
	}
	return runstore.Unavailable("%s is unavailable: %v", s.dialect.Name, err)
}

// transact commits what do does, unless that fails.
func (s *store) transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := s.writes.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // if it fails, the connection is dropped, to the same effect
		return err
	}
	if err := tx.Commit(); err != nil {
		return commitError{err}
	}
	return nil
}

// A commitError does not say that the transaction failed: it may be the reply to COMMIT that was lost.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

func (s *store) Close() error { return errors.Join(s.reads.Close(), s.writes.Close()) }
