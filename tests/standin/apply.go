package standin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// Shape names a table and the columns that a Change gives. The first Key of them are its key, in
// the order of its index.
type Shape struct {
	Table   string
	Columns []string
	Key     int
}

// Change is an insert (no Before), a delete (no After) or an update of one row.
type Change struct {
	*Shape
	Before, After []any
}

// Apply commits changes in one transaction. On the stand-in it goes past the wire, so it is fast,
// is not counted in Statements, and meets no fault. Only there is the commit's LSN known.
func (s *Source) Apply(changes ...Change) (commit change.LSN) {
	s.t.Helper()
	var err error
	if s.db != nil {
		commit, err = s.db.apply(changes)
	} else {
		err = s.applyAsSQL(changes)
	}
	if err != nil {
		s.t.Fatalf("write to the source: %v", err)
	}
	return commit
}

func (db *Database) apply(changes []Change) (change.LSN, error) {
	db.Server.mu.Lock()
	defer db.Server.mu.Unlock()
	s := &session{server: db.Server, db: db}
	err := attempt(func() {
		s.atomically(db, func() {
			for _, c := range changes {
				s.apply(db.mustTable(parseName(c.Table)), c)
			}
		})
	})
	return lsnOf(db.lastRecord), err
}

func (s *session) apply(t *table, c Change) {
	w := write{table: t}
	if c.Before != nil {
		var found bool
		if w.old, found = s.own(t).Get(t.record(c.fill(t, s.blank(t), c.Before))); !found {
			fail(userError, "%s has no row %v.", c.Table, c.Before[:c.Key])
		}
	}
	switch {
	case c.After == nil:
		s.write(w)
	case c.Before == nil:
		w.fresh = s.complete(t, c.fill(t, s.blank(t), c.After))
		s.write(w)
	default:
		w.fresh = s.complete(t, c.fill(t, slices.Clone(w.old.values), c.After))
		s.update([]write{w})
	}
}

func (shape *Shape) fill(t *table, row []value, given []any) []value {
	for i, name := range shape.Columns {
		at := t.mustFind(name)
		v, typ := sqlval.FromGo(given[i])
		row[at] = sqlval.Store(v, typ, t.columns[at].Type)
	}
	return row
}

func (s *Source) applyAsSQL(changes []Change) error {
	tx, err := s.SQL.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, c := range changes {
		statement, args := c.statement()
		if _, err := tx.Exec(statement, args...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (c Change) statement() (string, []any) {
	var args []any
	list := func(values []any, format, separator string) string {
		var items []string
		for i, v := range values {
			args = append(args, v)
			items = append(items, fmt.Sprintf(format, quote(c.Columns[i]), len(args)))
		}
		return strings.Join(items, separator)
	}
	var statement string
	switch table := parseName(c.Table).quoted(); {
	case c.Before == nil:
		statement = fmt.Sprintf("INSERT INTO %s ([%s]) VALUES (%s)", table, strings.Join(c.Columns, "], ["), list(c.After, "@p%[2]d", ", "))
	case c.After == nil:
		statement = fmt.Sprintf("DELETE FROM %s WHERE %s", table, list(c.Before[:c.Key], "%s = @p%d", " AND "))
	default:
		statement = fmt.Sprintf("UPDATE %s SET %s WHERE %s", table, list(c.After, "%s = @p%d", ", "), list(c.Before[:c.Key], "%s = @p%d", " AND "))
	}
	return statement, args
}
