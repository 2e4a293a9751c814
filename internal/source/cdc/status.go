package cdc

import (
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// The codes of a Source's warnings.
const (
	WarnCaptureStopped = "capture_stopped"
	WarnLogGrowing     = "log_growing"
	WarnRetention      = "retention_ending"
	WarnSweepHeld      = feed.WarnSweepHeld
	warnSweep          = "sweep_failed"
	warnCheckpoint     = "checkpoint_unsaved"
)

// showStored takes the position and the snapshot's progress from what has been acknowledged.
func showStored(b *feed.Board, progress Progress, tables []mssql.Name) {
	var (
		rows, total uint64
		unfinished  bool
		problem     error
	)
	for _, name := range tables {
		table := progress.Tables[feed.TableKey(name)]
		if table.Snapshot.Unfinished() {
			unfinished, rows, total = true, rows+table.Snapshot.Rows, total+max(table.Snapshot.Estimate, table.Snapshot.Rows)
		}
	}
	if held := heldTables(progress, tables); held != "" {
		d := HeldDoubt("", held)
		problem = fmt.Errorf("%s: %s", d.Cause, d.Fix)
	}
	b.WarnOf(WarnSweepHeld, problem)
	b.Snapshot(unfinished, rows, total)
	if cursor, ok := slowest(progress, tables); ok {
		b.Update(func(s *feed.Status) { s.Position = cursor.Commit.String() })
	}
}

// slowest returns the cursor of the table that is furthest behind, if any has begun.
func slowest(progress Progress, tables []mssql.Name) (cursor mssql.Cursor, ok bool) {
	for _, name := range tables {
		if table := progress.Tables[feed.TableKey(name)]; table.ObjectID != 0 && (!ok || table.Cursor.Wanted().Compare(cursor.Wanted()) < 0) {
			cursor, ok = table.Cursor, true
		}
	}
	return cursor, ok
}
