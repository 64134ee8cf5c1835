package sqlstore

import (
	"context"
	"database/sql"

	"github.com/codemode/codemode/internal/runstore"
)

// migrations take a database from each version of the schema to the next. Stores exist in every one of them, so add to
// the list, and change nothing in it.
var migrations = [][]string{
	{
		`CREATE TABLE codemode_format (version INTEGER NOT NULL)`,
		`INSERT INTO codemode_format (version) VALUES (0)`,
		`CREATE TABLE codemode_records (
			seq         {serial},
			kind        TEXT NOT NULL,
			identity    TEXT NOT NULL,
			name        TEXT NOT NULL,
			state       TEXT NOT NULL,
			pin         BIGINT NOT NULL,
			version     BIGINT NOT NULL,
			owner       BIGINT NOT NULL,
			lease_until BIGINT NOT NULL,
			created     BIGINT NOT NULL,
			updated     BIGINT NOT NULL,
			chunks      BIGINT NOT NULL,
			size        BIGINT NOT NULL,
			data_size   BIGINT NOT NULL,
			summary     TEXT NOT NULL,
			data        {blob}
		)`,
		`CREATE UNIQUE INDEX codemode_records_by_name ON codemode_records (kind, name, identity)`,
		`CREATE INDEX codemode_records_by_identity ON codemode_records (kind, identity, seq)`,
		`CREATE INDEX codemode_records_by_state ON codemode_records (kind, state, seq)`,
		`CREATE INDEX codemode_records_by_pin ON codemode_records (pin, kind, updated, seq)`,
		`CREATE TABLE codemode_chunks (seq BIGINT NOT NULL, number BIGINT NOT NULL, data {blob} NOT NULL, PRIMARY KEY (seq, number))`,
		`CREATE TABLE codemode_tags (seq BIGINT NOT NULL, tag TEXT NOT NULL, PRIMARY KEY (seq, tag))`,
		`CREATE INDEX codemode_tags_by_tag ON codemode_tags (tag, seq)`,
	},
}

type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// schemaVersion returns the version of a database's schema, which is zero if it has none, and refuses a newer one.
func (s *store) schemaVersion(ctx context.Context, db querier) (int, error) {
	var hasSchema bool
	if err := db.QueryRowContext(ctx, s.dialect.HasSchema).Scan(&hasSchema); err != nil || !hasSchema {
		return 0, err
	}
	var version int
	if err := db.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM codemode_format`).Scan(&version); err != nil {
		return 0, err
	}
	switch {
	case version < 1:
		return 0, runstore.Damaged("%s is damaged: it does not say which format it has", s.dialect.Name)
	case version > len(migrations):
		const format = "%s is from a newer release of codemode: its format is version %d, and this release reads up to %d"
		return 0, runstore.Damaged(format, s.dialect.Name, version, len(migrations))
	}
	return version, nil
}

// migrate brings a database to the latest version. It writes nothing to one that it refuses.
func (s *store) migrate(ctx context.Context) error {
	version, err := s.schemaVersion(ctx, s.reads)
	if err != nil {
		return err
	}
	if s.dialect.Prepare != nil {
		if err := s.dialect.Prepare(ctx, s.writes, version == 0); err != nil {
			return err
		}
	}
	if version == len(migrations) {
		return nil
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		if s.dialect.LockSchema != "" {
			if _, err := tx.ExecContext(ctx, s.dialect.LockSchema); err != nil {
				return err
			}
		}
		version, err := s.schemaVersion(ctx, tx) // another process may have been quicker
		if err != nil {
			return err
		}
		for _, migration := range migrations[version:] {
			for _, statement := range migration {
				if _, err := tx.ExecContext(ctx, s.words.Replace(statement)); err != nil {
					return err
				}
			}
		}
		_, err = tx.ExecContext(ctx, `UPDATE codemode_format SET version = $1`, len(migrations))
		return err
	})
}
