// Package coredb keeps a connection to the tables that every pipeline has, for callers that run for
// long and must outlive a ClickHouse server.
package coredb

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// Notes are the facts of one kind that a domain has learnt about its source, each under a name.
// They outlive the process, and all processes of the domain share them.
type Notes[T any] struct{ Domain, Kind string }

// All returns the notes by name. A store that lacks the table has none.
func (n Notes[T]) All(ctx context.Context, db *clickhouse.DB) (map[string]T, error) {
	var names, values []string
	err := db.QueryRow(ctx, "SELECT groupArray(name), groupArray(value) FROM source_notes FINAL WHERE domain = ? AND kind = ? AND value != ''",
		n.Domain, n.Kind).Scan(&names, &values)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read source_notes: %w", err)
	}
	all := map[string]T{}
	for i, name := range names {
		var note T
		if err := json.Unmarshal([]byte(values[i]), &note); err != nil {
			return nil, fmt.Errorf("source_notes has a damaged %s %q of %s: %w", n.Kind, name, n.Domain, err)
		}
		all[name] = note
	}
	return all, nil
}

// Put stores notes in place of those with the same names.
func (n Notes[T]) Put(ctx context.Context, db *clickhouse.DB, notes map[string]T) error {
	return n.put(ctx, db, notes, 1)
}

// Fix stores a note unless the name has one, and returns the one that stands. It cannot be
// replaced or removed, except by ForgetNotes.
func (n Notes[T]) Fix(ctx context.Context, db *clickhouse.DB, name string, note T) (T, error) {
	all, err := n.All(ctx, db)
	if first, fixed := all[name]; fixed || err != nil {
		return first, err
	}
	if err := n.put(ctx, db, map[string]T{name: note}, -1); err != nil {
		return note, err
	}
	all, err = n.All(ctx, db)
	return all[name], err
}

// Remove removes notes that Put stored.
func (n Notes[T]) Remove(ctx context.Context, db *clickhouse.DB, names ...string) error {
	return n.insert(ctx, db, names, make([]string, len(names)), 1)
}

func (n Notes[T]) put(ctx context.Context, db *clickhouse.DB, notes map[string]T, order int) error {
	var names, values []string
	for name, note := range notes {
		value, err := json.Marshal(note)
		if err != nil {
			return err
		}
		names, values = append(names, name), append(values, string(value))
	}
	return n.insert(ctx, db, names, values, order)
}

func (n Notes[T]) insert(ctx context.Context, db *clickhouse.DB, names, values []string, order int) error {
	if len(names) == 0 {
		return nil
	}
	const statement = `INSERT INTO source_notes (domain, kind, name, value, rank)
		SELECT ?, ?, name, value, toUnixTimestamp64Micro(now64(6)) * ? FROM system.one ARRAY JOIN ? AS name, ? AS value`
	var err error
	args := []any{n.Domain, n.Kind, order, names, values}
	if order > 0 {
		err = db.Exec(db.Direct(ctx), statement, args...)
	} else {
		// Under a lock, notes are seen in the order of their ranks. So two that fix one name agree on the first.
		err = db.ExecAlone(db.Direct(ctx), "apdex-stream:fix:"+db.Database, statement, args...)
	}
	if err != nil {
		return fmt.Errorf("write source_notes: %w", err)
	}
	return nil
}

// ForgetNotes removes all notes of a domain. Its stored rows must be gone, since they carry its epochs.
func ForgetNotes(ctx context.Context, db *clickhouse.DB, domain string) error {
	return db.Exec(ctx, "ALTER TABLE source_notes DELETE WHERE domain = ? SETTINGS mutations_sync = 1", domain)
}

// statementTimeout bounds the small statements that go through a Conn. Connecting has no bound, since
// it may have to fetch the embedded engine.
const statementTimeout = 15 * time.Second

// Conn is a clickhouse.Link to a server that has the core tables.
type Conn struct{ *clickhouse.Link }

// New returns a Conn that has not connected.
func New(config clickhouse.Config) *Conn {
	return &Conn{clickhouse.NewLink(
		func(ctx context.Context) (*clickhouse.DB, error) { return clickhouse.Open(ctx, config) },
		func(ctx context.Context, db *clickhouse.DB) error { return schema.Migrate(ctx, db, schema.Core) })}
}

// Do runs small statements, and connects anew after any failure: the tables may be gone.
func (c *Conn) Do(ctx context.Context, use func(context.Context, *clickhouse.DB) error) error {
	db, err := c.DB(ctx)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	err = use(bounded, db)
	if err != nil && ctx.Err() == nil {
		c.Drop(db)
	}
	return err
}
