package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runstore"
)

// The statements of Put. A lease is kept by the database's clock, so the processes' clocks need not agree.
const (
	leaseUntil = `CASE WHEN CAST($2 AS BIGINT) > 0 THEN {now} + CAST($2 AS BIGINT) ELSE 0 END`

	insertRecord = `INSERT INTO codemode_records
		(owner, lease_until, state, pin, version, updated, chunks, size, data_size, summary, data, created, kind, identity, name)
		VALUES ($1, ` + leaseUntil + `, $3, $4, $5, $6, $7, $8, $9, $10, $11, $6, $12, $13, $14)
		ON CONFLICT DO NOTHING RETURNING seq`

	updateRecord = `UPDATE codemode_records
		SET owner = $1, lease_until = ` + leaseUntil + `, state = $3, pin = $4, version = $5, updated = $6, chunks = $7,
			size = $8, data_size = $9, summary = $10, data = coalesce($11, data)
		WHERE seq = $12 AND version = $13 AND (owner = $14 OR lease_until <= {now}) RETURNING seq`

	deleteRecord = `DELETE FROM codemode_records WHERE seq = $1 AND version = $2 AND (owner = $3 OR lease_until <= {now}) RETURNING seq`

	insertChunk  = `INSERT INTO codemode_chunks (seq, number, data) VALUES ($1, $2, $3)`
	insertTag    = `INSERT INTO codemode_tags (seq, tag) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	deleteChunks = `DELETE FROM codemode_chunks WHERE seq = $1`
	deleteTag    = `DELETE FROM codemode_tags WHERE seq = $1 AND tag = $2`
	deleteTags   = `DELETE FROM codemode_tags WHERE seq = $1`
	unpinRecords = `UPDATE codemode_records SET pin = 0 WHERE pin = $1`
)

func (s *store) prepare(ctx context.Context) error {
	s.statements = map[string]*sql.Stmt{}
	for _, text := range []string{insertRecord, updateRecord, deleteRecord, insertChunk, insertTag, deleteTag, deleteChunks, deleteTags, unpinRecords} {
		statement, err := s.writes.PrepareContext(ctx, s.words.Replace(text))
		if err != nil {
			return err
		}
		s.statements[text] = statement
	}
	return nil
}

// A put is one call of Put.
type put struct {
	changes []runstore.Change
	next    []runstore.Record // as each change leaves its record
	err     error

	// leads gets true when the put is to commit its group, and false when another has done so.
	leads chan bool
}

func (s *store) Put(ctx context.Context, changes ...runstore.Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p := &put{changes: changes}
	if s.dialect.OneWriter {
		s.group.join(p, func(puts []*put) { s.commit(context.Background(), puts) })
	} else {
		s.commit(ctx, []*put{p})
	}
	if p.err != nil {
		return p.err
	}
	for i := range changes {
		*changes[i].Record = p.next[i]
	}
	return nil
}

func (p *put) size() int64 {
	var size int64
	for _, change := range p.changes {
		size += int64(len(change.Data))
		for _, chunk := range change.Append {
			size += int64(len(chunk))
		}
		if change.Clear || change.Delete {
			size += change.Record.Size
		}
	}
	return size
}

// commit makes puts in one transaction, and sets their errors. A conflict fails only its own put.
func (s *store) commit(ctx context.Context, puts []*put) {
	w := writer{store: s, now: time.Now()}
	for _, p := range puts {
		w.upload += time.Duration(p.size()/slowestRate) * time.Second
	}
	isInDoubt, err := w.try(ctx, puts)
	if isInDoubt && !s.dialect.OneWriter { // a database in this process cannot lose a reply
		err = w.resolve(context.WithoutCancel(ctx), puts[0], err)
	}
	for _, p := range puts {
		if err != nil {
			p.err = err
		}
	}
}

// A writer makes changes in a transaction.
type writer struct {
	store  *store
	tx     *sql.Tx
	now    time.Time
	upload time.Duration // how long sending the changes may take
}

// try makes one transaction. isInDoubt says that it may have been committed in spite of the error.
func (w writer) try(ctx context.Context, puts []*put) (isInDoubt bool, err error) {
	err = w.store.within(ctx, baseTimeout+w.upload, func(ctx context.Context) error {
		err := w.store.transact(ctx, func(tx *sql.Tx) error {
			w.tx = tx
			return w.putAll(ctx, puts)
		})
		_, isInDoubt = errors.AsType[commitError](err)
		return err
	})
	return isInDoubt, err
}

func (w writer) putAll(ctx context.Context, puts []*put) error {
	if allow := w.store.dialect.AllowUpload; allow != "" && w.upload > 0 {
		if _, err := w.tx.ExecContext(ctx, allow, strconv.FormatInt((baseTimeout+w.upload).Milliseconds(), 10)); err != nil {
			return err
		}
	}
	if len(puts) == 1 {
		return w.put(ctx, puts[0])
	}
	for _, p := range puts {
		if err := w.putAmongOthers(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (w writer) exec(ctx context.Context, statement string, args ...any) error {
	_, err := w.tx.StmtContext(ctx, w.store.statements[statement]).ExecContext(ctx, args...)
	return err
}

// putAmongOthers keeps a conflict in the put, and undoes the changes before it.
func (w writer) putAmongOthers(ctx context.Context, p *put) error {
	needsUndo := len(p.changes) > 1 // a change that conflicts has itself written nothing
	if needsUndo {
		if _, err := w.tx.ExecContext(ctx, `SAVEPOINT put`); err != nil {
			return err
		}
	}
	err := w.put(ctx, p)
	if !errors.Is(err, runstore.ErrConflict) {
		return err
	}
	p.err = err
	if !needsUndo {
		return nil
	}
	_, err = w.tx.ExecContext(ctx, `ROLLBACK TO SAVEPOINT put`)
	return err
}

func (w writer) put(ctx context.Context, p *put) error {
	p.next = make([]runstore.Record, len(p.changes))
	// Rows are locked in one order, new ones last, so that two transactions cannot wait for each other.
	order := make([]int, len(p.changes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p.changes[b].Record.Seq, p.changes[a].Record.Seq) })
	for _, i := range order {
		p.next[i] = p.changes[i].Next(w.now)
		if err := w.change(ctx, &p.changes[i], &p.next[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w writer) change(ctx context.Context, change *runstore.Change, next *runstore.Record) error {
	if err := w.writeRecord(ctx, change, next); err != nil {
		return err
	}
	if change.Clear || change.Delete {
		for _, statement := range []string{deleteChunks, deleteTags, unpinRecords} {
			if err := w.exec(ctx, statement, next.Seq); err != nil {
				return err
			}
		}
	}
	if change.Delete {
		return nil
	}
	for i, chunk := range change.Append {
		if err := w.exec(ctx, insertChunk, next.Seq, next.Chunks-len(change.Append)+i, chunk); err != nil {
			return err
		}
	}
	for _, tag := range change.Untag {
		if err := w.exec(ctx, deleteTag, next.Seq, tag); err != nil {
			return err
		}
	}
	for _, tag := range change.Tags {
		if err := w.exec(ctx, insertTag, next.Seq, tag); err != nil {
			return err
		}
	}
	return nil
}

// writeRecord is the compare-and-swap. It gives next its Seq.
func (w writer) writeRecord(ctx context.Context, change *runstore.Change, next *runstore.Record) error {
	var owner int64
	if change.TTL > 0 {
		owner = change.Owner
	}
	var data any // a driver may take a nil slice for an empty one
	if change.Data != nil {
		data = change.Data
	}
	expected := []any{change.Record.Seq, change.Record.Version, change.Owner}
	args := []any{owner, change.TTL.Milliseconds(), string(next.State), next.Pin, next.Version, next.Updated.UnixMilli(),
		next.Chunks, next.Size, next.DataSize, string(jsonx.Marshal(next.Summary)), data}
	var statement string
	switch {
	case change.Delete:
		statement, args = deleteRecord, expected
	case change.Record.Seq == 0:
		statement, args = insertRecord, append(args, string(next.Kind), next.Identity, next.Name)
	default:
		statement, args = updateRecord, append(args, expected...)
	}
	err := w.tx.StmtContext(ctx, w.store.statements[statement]).QueryRowContext(ctx, args...).Scan(&next.Seq)
	if errors.Is(err, sql.ErrNoRows) {
		return runstore.ErrConflict
	}
	return err
}

// renewBatch is how many leases one statement renews.
const renewBatch = 500

func (s *store) Renew(ctx context.Context, leases []runstore.Lease, ttl time.Duration) ([]int64, error) {
	var renewed []int64
	for batch := range slices.Chunk(leases, renewBatch) {
		args := parameters{ttl.Milliseconds()}
		var seqs, owners []string
		for _, lease := range batch {
			seqs = append(seqs, args.add(lease.Seq))
			owners = append(owners, args.add(lease.Owner))
		}
		// An owner has only one record, so the two lists need not be paired.
		query := `UPDATE codemode_records SET lease_until = {now} + CAST($1 AS BIGINT) WHERE seq IN (SELECT seq FROM codemode_records
			WHERE seq IN (` + strings.Join(seqs, ", ") + `) AND owner IN (` + strings.Join(owners, ", ") + `) {skipLocked}) RETURNING seq`
		var seen []int64
		err := s.within(ctx, baseTimeout, func(ctx context.Context) error {
			rows, err := s.writes.QueryContext(ctx, s.words.Replace(query), args...)
			if err != nil {
				return err
			}
			return eachRow(rows, func(rows *sql.Rows) error {
				seen = append(seen, 0)
				return rows.Scan(&seen[len(seen)-1])
			})
		})
		if err != nil {
			return renewed, err
		}
		renewed = append(renewed, seen...)
	}
	return renewed, nil
}
