package standin

import (
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

// snapshotIsolation is the level's number in TDS.
const snapshotIsolation = 5

// transaction writes to its own clones of the tables, and repeats the writes on the real ones at
// commit. There are no locks: of two writers of one row, the last to commit wins.
type transaction struct {
	depth  int
	began  time.Time
	own    map[*table]*tree
	pinned map[*table]rowSet
	writes []write
}

// write is one change of one row, as the log holds it.
type write struct {
	table      *table
	columns    []column
	old, fresh *record
	seq        change.LSN
	untracked  bool
}

func (s *session) newTransaction() *transaction {
	return &transaction{began: s.server.now(), own: map[*table]*tree{}}
}

func (s *session) begin() {
	if s.tx == nil {
		s.tx = s.newTransaction()
		s.conn.TransactionChanged(tds.Begin)
	}
	s.tx.depth++
}

func (s *session) commit() {
	if s.tx == nil {
		fail(3902, "The COMMIT TRANSACTION request has no corresponding BEGIN TRANSACTION.")
	}
	if s.tx.depth--; s.tx.depth == 0 {
		s.db.commit(s.tx)
		s.tx = nil
		s.conn.TransactionChanged(tds.Commit)
	}
}

func (s *session) rollback() {
	if s.tx == nil {
		fail(3903, "The ROLLBACK TRANSACTION request has no corresponding BEGIN TRANSACTION.")
	}
	s.tx = nil
	s.conn.TransactionChanged(tds.Rollback)
}

// atomically runs writes in the open transaction, or in one of their own.
func (s *session) atomically(db *Database, do func()) {
	if s.tx != nil {
		do()
		return
	}
	s.tx = s.newTransaction()
	defer func() { s.tx = nil }()
	do()
	db.commit(s.tx)
}

func (db *Database) commit(tx *transaction) {
	if len(tx.writes) == 0 {
		return
	}
	for _, w := range tx.writes {
		w.table.replace(w.old, w.fresh)
	}
	db.appendLog(logEntry{commit: db.nextLSN(), began: tx.began, ended: db.Server.now(), writes: tx.writes})
}

// visible returns the rows of t that the session may see.
func (s *session) visible(t *table) rowSet {
	if s.isolation == snapshotIsolation && !s.db.allowSnapshot {
		fail(3952, "Snapshot isolation transaction failed accessing database '%s' because snapshot isolation is not allowed.", s.db.Name)
	}
	if s.tx == nil {
		return t.committed()
	}
	if own := s.tx.own[t]; own != nil {
		return own.clone()
	}
	if s.isolation == snapshotIsolation && s.tx.pinned == nil {
		s.tx.pinned = map[*table]rowSet{}
		for _, other := range s.db.tables {
			s.tx.pinned[other] = other.committed()
		}
	}
	if pinned := s.tx.pinned[t]; pinned != nil {
		return pinned
	}
	return t.committed()
}

func (s *session) write(w write) {
	t := w.table
	// A table variable has no id, and is outside transactions.
	if t.id == 0 {
		t.replace(w.old, w.fresh)
		return
	}
	own := s.own(t)
	own.replace(w.old, nil)
	if w.fresh != nil && own.Has(w.fresh) {
		fail(2627, "Cannot insert duplicate key in object '%s'.", t.fullName())
	}
	own.replace(nil, w.fresh)
	w.untracked = t.untracked
	if w.columns = t.columns; w.seq.IsZero() {
		w.seq = s.db.nextLSN()
	}
	s.tx.writes = append(s.tx.writes, w)
}

func (s *session) own(t *table) *tree {
	if s.tx.own[t] == nil {
		s.tx.own[t] = t.rows.clone()
	}
	return s.tx.own[t]
}

// update writes the rows of one UPDATE. When a unique index may collide half-way, SQL Server
// deletes all the rows before it inserts any, and each pair keeps one sequence value.
func (s *session) update(writes []write) {
	split := slices.ContainsFunc(writes, func(w write) bool {
		t := w.table
		return slices.ContainsFunc(t.indexes, func(ix index) bool {
			return (ix.clustered || ix.primary || ix.unique && len(writes) > 1) && slices.ContainsFunc(ix.columns, func(id int) bool {
				return sqlval.Compare(w.old.values[t.position(id)], w.fresh.values[t.position(id)]) != 0
			})
		})
	})
	for i, w := range writes {
		if split {
			writes[i].seq = s.db.nextLSN()
			w.seq, w.fresh = writes[i].seq, nil
		}
		s.write(w)
	}
	for _, w := range writes {
		if w.old = nil; split {
			s.write(w)
		}
	}
}
