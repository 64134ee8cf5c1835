package sqlstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/codemode/codemode/internal/runstore"
)

const recordColumns = `r.seq, r.kind, r.identity, r.name, r.state, r.pin, r.version, r.lease_until > {now}, r.created, r.updated,
	r.chunks, r.size, r.data_size, r.summary`

// scanRecord reads recordColumns, and then more. Its second result says that the summary could be read.
func scanRecord(scan func(...any) error, r *runstore.Record, more ...any) (bool, error) {
	var created, updated int64
	var summary []byte
	columns := []any{&r.Seq, &r.Kind, &r.Identity, &r.Name, &r.State, &r.Pin, &r.Version, &r.Leased, &created, &updated,
		&r.Chunks, &r.Size, &r.DataSize, &summary}
	if err := scan(append(columns, more...)...); err != nil {
		return false, err
	}
	r.Created, r.Updated = time.UnixMilli(created), time.UnixMilli(updated)
	return json.Unmarshal(summary, &r.Summary) == nil, nil
}

func (s *store) Get(ctx context.Context, key runstore.Key) (runstore.Record, error) {
	const query = `SELECT ` + recordColumns + `, r.data FROM codemode_records r WHERE r.kind = $1 AND r.name = $2 AND r.identity = $3`
	var record runstore.Record
	err := s.within(ctx, baseTimeout, func(ctx context.Context) error {
		statement, err := s.prepared(ctx, query)
		if err != nil {
			return err
		}
		row := statement.QueryRowContext(ctx, string(key.Kind), key.Name, key.Identity)
		isWhole, err := scanRecord(row.Scan, &record, &record.Data)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return runstore.ErrNotFound
		case err == nil && !isWhole:
			return runstore.Damaged("the record of %s %q cannot be read: its summary is not JSON", key.Kind, key.Name)
		}
		return err
	})
	return record, err
}

// prepared saves parsing a query again, which takes SQLite longer than answering it.
func (s *store) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := s.queries.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := s.reads.PrepareContext(ctx, s.words.Replace(query))
	if err == nil {
		s.queries.Store(query, statement) // it is closed with the database
	}
	return statement, err
}

// each calls read for each row of a query.
func (s *store) each(ctx context.Context, query string, args []any, read func(*sql.Rows) error) error {
	statement, err := s.prepared(ctx, query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	return eachRow(rows, read)
}

func eachRow(rows *sql.Rows, read func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (s *store) Chunks(ctx context.Context, seq int64) ([][]byte, error) {
	var chunks [][]byte
	err := s.within(ctx, scanTimeout, func(ctx context.Context) error {
		return s.each(ctx, `SELECT data FROM codemode_chunks WHERE seq = $1 ORDER BY number`, []any{seq}, func(rows *sql.Rows) error {
			chunks = append(chunks, nil)
			return rows.Scan(&chunks[len(chunks)-1])
		})
	})
	return chunks, err
}

func (s *store) List(ctx context.Context, filter runstore.Filter) ([]runstore.Record, error) {
	query, args := listQuery(&filter)
	var records []runstore.Record
	err := s.within(ctx, scanTimeout, func(ctx context.Context) error {
		return s.each(ctx, query, args, func(rows *sql.Rows) error {
			records = append(records, runstore.Record{})
			_, err := scanRecord(rows.Scan, &records[len(records)-1]) // one damaged summary must not hide the rest
			return err
		})
	})
	return records, err
}

// parameters are a statement's arguments.
type parameters []any

// add returns the placeholder for a further argument.
func (p *parameters) add(value any) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

// listQuery returns a query that walks one index in the order wanted and stops at the limit, so that its time does not
// depend on the number of records. SQLite has no statistics, so the query chooses that index: a column that is joined
// to an empty text cannot use one.
func listQuery(f *runstore.Filter) (string, []any) {
	var args parameters
	from, seq := "codemode_records r", "r.seq"
	kind, identity, state := "r.kind || ''", "r.identity || ''", "r.state || ''"
	var conditions []string
	tags := f.Tags
	switch {
	case f.Unpinned:
		kind = "r.kind"
		conditions = append(conditions, "r.pin = 0")
	case f.Name != "":
		kind = "r.kind"
	case isStateTheRarest(f):
		kind, state = "r.kind", "r.state"
	case len(tags) > 0:
		from, seq = "codemode_tags t CROSS JOIN codemode_records r", "t.seq"
		// Without the + 0, Postgres may merge the two indexes, and so walk all the runs that are newer than the tag's.
		conditions = append(conditions, "r.seq = t.seq + 0", "t.tag = "+args.add(tags[0]))
		tags = tags[1:]
	case len(f.AnyTag) > 0:
		var placeholders []string
		for _, tag := range f.AnyTag {
			placeholders = append(placeholders, args.add(tag))
		}
		from = "codemode_tags t CROSS JOIN codemode_records r"
		conditions = append(conditions, "r.seq = t.seq + 0", "t.tag IN ("+strings.Join(placeholders, ", ")+")")
	case f.Identity != nil:
		kind, identity = "r.kind", "r.identity"
	}

	conditions = append(conditions, kind+" = "+args.add(string(f.Kind)))
	if f.Name != "" {
		conditions = append(conditions, "r.name = "+args.add(f.Name))
	}
	if f.Identity != nil {
		conditions = append(conditions, identity+" = "+args.add(*f.Identity))
	}
	if f.State != "" {
		conditions = append(conditions, state+" = "+args.add(string(f.State)))
	}
	if f.Leased != nil {
		conditions = append(conditions, "(r.lease_until > {now}) = "+args.add(*f.Leased))
	}
	if f.Before != 0 {
		conditions = append(conditions, seq+" < "+args.add(f.Before))
	}
	for _, tag := range tags {
		conditions = append(conditions, "EXISTS (SELECT 1 FROM codemode_tags o WHERE o.seq = r.seq AND o.tag = "+args.add(tag)+")")
	}

	for _, part := range f.TagParts {
		pattern := part[0] + "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(part[1]) + "%"
		conditions = append(conditions, "EXISTS (SELECT 1 FROM codemode_tags o WHERE o.seq = r.seq AND lower(o.tag) LIKE lower("+args.add(pattern)+") ESCAPE '!')")
	}

	order := " ORDER BY " + seq + " DESC"
	switch {
	case len(f.AnyTag) > 0:
		order = ""
	case f.Unpinned:
		order = " ORDER BY r.updated, r.seq"
	case f.Name != "":
		order = " ORDER BY r.seq + 0 DESC" // few have one name, so they are found by it and then sorted
	}
	query := "SELECT " + recordColumns + " FROM " + from + " WHERE " + strings.Join(conditions, " AND ") + order
	query += " LIMIT " + args.add(f.Limit)
	query += " OFFSET " + args.add(f.Offset)
	return query, args
}

// isStateTheRarest guesses whether fewer records have a filter's state than its first tag. Few runs are unfinished, a
// session has few, and more runs call a common tool than fail.
func isStateTheRarest(f *runstore.Filter) bool {
	switch {
	case f.State == "":
		return false
	case len(f.Tags) == 0, f.State == runstore.StatePaused, f.State == runstore.StateRunning:
		return true
	}
	return f.State == runstore.StateFailed && !strings.HasPrefix(f.Tags[0], runstore.SessionTag(""))
}

func (s *store) Size(ctx context.Context) (int64, error) {
	var size int64
	err := s.within(ctx, scanTimeout, func(ctx context.Context) error {
		return s.reads.QueryRowContext(ctx, `SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM codemode_records WHERE state <> 'expired'`).Scan(&size)
	})
	return size, err
}
