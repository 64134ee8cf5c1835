// Package postgres keeps runs and sessions in a PostgreSQL database, for package durable. Any number of processes on any
// machines may share it.
package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore/sqlstore"
)

const (
	maxConnections = 12
	connectTimeout = 5 * time.Second
)

// sessionSettings are set on each connection.
//
// A process that freezes in a transaction must not keep its run's row locked past its lease. And a commit that is
// acknowledged must be on disk, whatever the server's default. Each query is written to walk an index and stop early.
// The planner, which cannot estimate them, would sort a whole table, or spend longer on starting workers or compiling.
const sessionSettings = `SET idle_in_transaction_session_timeout = '5s';
	SET enable_sort = off;
	SET max_parallel_workers_per_gather = 0;
	SET jit = off;
	SET default_transaction_isolation = 'read committed';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// Open opens the store in a database, and creates or migrates its tables, whose names begin with codemode_. They hold
// the tools' arguments and replies in the clear. url is a connection string as psql takes it, and what it leaves out
// comes from the same variables, such as PGPASSWORD. A store that a newer release wrote is refused and left as it is.
// The error is a *[codemode.Fault], and has no password.
func Open(ctx context.Context, url string) (durable.Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // the driver's message may quote a password that it could not find to hide
		return nil, fault.Invalid("the store's URL cannot be read: it should be like postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, " +
			"with special characters percent-encoded, and any file that it names must exist")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "codemode"
	}
	options := []stdlib.OptionOpenDB{stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		return conn.PgConn().Exec(ctx, sessionSettings).Close()
	})}
	if config.ValidateConnect == nil { // target_session_attrs does not say otherwise
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
		options = append(options, stdlib.OptionResetSession(dropIfReadOnly))
	}
	db := stdlib.OpenDB(*config, options...)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return sqlstore.Open(ctx, db, db, sqlstore.Dialect{
		Name:        fmt.Sprintf("the store at %s:%d/%s", config.Host, config.Port, config.Database),
		Serial:      "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
		Blob:        "BYTEA",
		Now:         "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
		SkipLocked:  "FOR UPDATE SKIP LOCKED",
		LockSchema:  "SELECT pg_advisory_xact_lock(hashtext('codemode_format'))",
		HasSchema:   "SELECT count(*) > 0 FROM pg_catalog.pg_tables WHERE tablename = 'codemode_format' AND schemaname = ANY (current_schemas(false))",
		AllowUpload: "SELECT set_config('idle_in_transaction_session_timeout', $1, true)",
		Classify:    classify,
	})
}

// dropIfReadOnly has the next connection go to whichever host is the primary by now. The server reports these two whenever
// they change.
func dropIfReadOnly(_ context.Context, conn *pgx.Conn) error {
	if conn.PgConn().ParameterStatus("in_hot_standby") == "on" || conn.PgConn().ParameterStatus("default_transaction_read_only") == "on" {
		return driver.ErrBadConn
	}
	return nil
}

// classify goes by the SQLSTATE.
func classify(err error) codemode.FaultCode {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
	case failure.Code == "53100": // disk_full
		return codemode.FaultStoreFull
	case failure.Code == "XX001", failure.Code == "XX002", strings.HasPrefix(failure.Code, "23"): // corruption; a broken constraint
		return codemode.FaultStoreDamaged
	}
	return codemode.FaultStoreUnavailable
}
