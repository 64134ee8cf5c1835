// Package sqlite keeps runs and sessions in a file, for package durable. It needs no cgo. Several processes on one
// machine may share the file, but not over a network file system.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/runstore/sqlstore"
)

// lockTimeout is how long a write waits for another process's.
const lockTimeout = 5 * time.Second

// maxReaders bounds the connections that read. They do not wait for the one that writes.
const maxReaders = 4

// Open opens the store in a file, which it creates for its owner alone if there is none. The file holds the tools'
// arguments and replies in the clear. A file that is damaged, that is another program's database, or that a newer
// release wrote, is refused and left as it is. The error is a *[codemode.Fault].
func Open(ctx context.Context, path string) (durable.Store, error) {
	name := "the store " + path
	absolute, err := filepath.Abs(path)
	if err == nil {
		err = create(absolute)
	}
	if err != nil {
		return nil, fault.Invalid("%s cannot be opened: %v", name, err)
	}
	reads, err := sql.Open("sqlite", dataSource(absolute, "query_only(1)"))
	if err != nil {
		return nil, runstore.Unavailable("%s cannot be opened: %v", name, err)
	}
	reads.SetMaxOpenConns(maxReaders)
	reads.SetMaxIdleConns(maxReaders)
	// A full sync at each commit is what makes a stored intent outlive a power cut.
	writes, err := sql.Open("sqlite", dataSource(absolute, "synchronous(FULL)", "fullfsync(1)", "journal_size_limit(16777216)"))
	if err != nil {
		_ = reads.Close() // it has no connection yet
		return nil, runstore.Unavailable("%s cannot be opened: %v", name, err)
	}
	writes.SetMaxOpenConns(1)
	return sqlstore.Open(ctx, reads, writes, sqlstore.Dialect{
		Name:      name,
		Serial:    "INTEGER PRIMARY KEY AUTOINCREMENT",
		Blob:      "BLOB",
		Now:       "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		HasSchema: "SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'codemode_format'",
		Prepare:   func(ctx context.Context, db *sql.DB, isNew bool) error { return prepare(ctx, db, name, isNew) },
		OneWriter: true,
		Classify:  classify,
	})
}

// create makes the file if there is none. SQLite gives its other two files the same mode.
//
// It never opens a file that exists, since closing that would drop the locks which SQLite holds on it in this process.
func create(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		return file.Close()
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	return err
}

func dataSource(path string, pragmas ...string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") { // a drive letter
		path = "/" + path
	}
	query := url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		"_pragma": append([]string{fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds())}, pragmas...),
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// prepare refuses another program's database, and turns on the write-ahead log.
func prepare(ctx context.Context, db *sql.DB, name string, isNew bool) error {
	if isNew {
		const query = `SELECT count(*) > 0 AND count(CASE name WHEN 'codemode_format' THEN 1 END) = 0 FROM sqlite_schema`
		var isForeign bool
		if err := db.QueryRowContext(ctx, query).Scan(&isForeign); err != nil {
			return err
		}
		if isForeign {
			return runstore.Damaged("%s is a database of some other program, not a store of runs", name)
		}
	}
	// SQLite does not wait for a lock here, and several processes may be creating the store at once.
	for deadline := time.Now().Add(lockTimeout); ; time.Sleep(10 * time.Millisecond) {
		_, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		if primaryCode(err) != codes.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

func primaryCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xFF
	}
	return codes.SQLITE_OK
}

func classify(err error) codemode.FaultCode {
	switch primaryCode(err) {
	case codes.SQLITE_FULL, codes.SQLITE_TOOBIG:
		return codemode.FaultStoreFull
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_CONSTRAINT:
		return codemode.FaultStoreDamaged
	}
	return codemode.FaultStoreUnavailable
}
