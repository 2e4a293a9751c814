package cdc

import (
	"context"
	"maps"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Record is a checkpoint with its holder.
type Record = checkpoint.Record[State]

// Load returns a checkpoint. One that has never been written has no tables.
func Load(ctx context.Context, db *clickhouse.DB, key string) (Record, error) {
	return checkpoint.Load[State](ctx, db, key)
}

// Forget drops all that a checkpoint knows of its source, so that a pipeline starts afresh. The epoch and
// the run stay: stored rows may carry them, and new rows must not rank lower. Inherit still finds which
// database those rows came from.
func Forget(ctx context.Context, db *clickhouse.DB, key string) error {
	return checkpoint.Reset(ctx, db, key, func(old State) State { return State{Progress: Progress{Epoch: old.Epoch, Run: old.Run}} })
}

// State is a checkpoint.
type State struct {
	Progress

	// Target names the stored rows that the progress is about: a domain's, or a table's.
	Target string `json:"target,omitempty"`
	// Replica is the ClickHouse server that the progress was stored on, when there are several.
	Replica string `json:"replica,omitempty"`
	// Older is at least one margin of running time old, and Newer is NewerAge old.
	Older    Tables        `json:"older,omitempty"`
	Newer    Tables        `json:"newer,omitempty"`
	NewerAge time.Duration `json:"newer_age_ns,omitempty"`
}

// Progress is how far a database has been stored. Its maps and slices are never changed in place, so
// a copy is cheap and stays as it was.
type Progress struct {
	Database mssql.Identity `json:"database"`
	// Foreign says that the stored rows came from a database of which nothing is known.
	Foreign bool `json:"foreign,omitempty"`
	// Anchor is the newest transaction that has been seen. A database that lacks it has gone back in time.
	Anchor mssql.Entry `json:"anchor"`
	Epoch  uint16      `json:"epoch"`
	// Run is the latest snapshot's.
	Run    uint64 `json:"run"`
	Tables Tables `json:"tables"`
}

// Tables are keyed by the name in the pipeline file, in lower case.
type Tables map[string]Table

// With returns a copy in which one table is set.
func (t Tables) With(name string, table Table) Tables {
	changed := make(Tables, len(t)+1)
	maps.Copy(changed, t)
	changed[name] = table
	return changed
}

// Table is one table's progress.
type Table struct {
	// Source and ObjectID are the table that was read: the named one or its twin.
	Source   string `json:"source"`
	ObjectID int64  `json:"object_id"`
	// Instance is the capture instance that Cursor was last read from.
	Instance string       `json:"instance,omitempty"`
	Cursor   mssql.Cursor `json:"cursor"`
	Snapshot Snapshot     `json:"snapshot,omitzero"`

	// Columns are those that the pipeline mapped when the last snapshot began, in lower case.
	Columns []string `json:"columns,omitempty"`
	// HadRows is set once the table has given a row.
	HadRows bool `json:"had_rows,omitempty"`
	// Held is set when a snapshot found the table empty. Nothing is swept until an operator answers.
	Held bool `json:"held,omitempty"`
	// Resync is an operator's request for a new snapshot and sweep.
	Resync bool `json:"resync,omitempty"`
	// AllowEmpty lets the next sweep go ahead even if the table is empty.
	AllowEmpty bool `json:"allow_empty,omitempty"`
}

// Phase is how far a snapshot has got.
type Phase string

// The phases, in order.
const (
	Reading  Phase = "reading"
	Sweeping Phase = "sweeping"
	Done     Phase = "done"
)

// Snapshot is a table's latest snapshot.
type Snapshot struct {
	Phase  Phase      `json:"phase"`
	Commit change.LSN `json:"commit"`
	Run    uint64     `json:"run"`
	// Began is by the source's clock.
	Began time.Time `json:"began"`
	// Sweep says that rows which the snapshot does not see are to be removed.
	Sweep bool `json:"sweep,omitempty"`

	// After is the last key read, of the index on the columns in Order.
	Order    []string  `json:"order,omitempty"`
	After    mssql.Key `json:"after,omitempty"`
	Rows     uint64    `json:"rows"`
	Estimate uint64    `json:"estimate"`
}

// Unfinished reports whether the snapshot still has rows to read or to remove.
func (s Snapshot) Unfinished() bool { return s.Phase == Reading || s.Phase == Sweeping }

// Position returns the position of the snapshot's rows.
func (s Snapshot) Position(epoch uint16) change.Position {
	return change.Position{Epoch: epoch, Commit: s.Commit, Snapshot: true, Run: s.Run}
}

// Age notes that the pipeline has been storing for a little longer. Only running time counts: an
// outage must not use up the margin.
func (s *State) Age(by, margin time.Duration) {
	for name, table := range s.Tables {
		if _, known := s.Older[name]; !known {
			s.Older, s.Newer = s.Older.With(name, table), s.Newer.With(name, table)
		}
	}
	s.NewerAge += by
	if s.NewerAge >= margin {
		s.Older, s.Newer, s.NewerAge = s.Newer, s.Tables, 0
	}
}

// Rewind goes back by one to two margins, so that what another replica may lack is delivered again.
func (s *State) Rewind() {
	for name, older := range s.Older {
		now := s.Tables[name]
		older.HadRows, older.Held = now.HadRows, now.Held
		// A resync within the margin may be lost too, and reading changes again would not repeat it.
		resynced := now.Snapshot.Sweep && now.Snapshot.Run != older.Snapshot.Run
		older.Resync, older.AllowEmpty = older.Resync || now.Resync || resynced, now.AllowEmpty
		s.Tables = s.Tables.With(name, older)
	}
	s.Newer, s.NewerAge = s.Older, 0
}
