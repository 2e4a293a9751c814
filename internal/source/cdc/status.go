package cdc

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// The codes of a Source's warnings.
const (
	WarnCaptureStopped = "capture_stopped"
	WarnLogGrowing     = "log_growing"
	WarnRetention      = "retention_ending"
	WarnSweepHeld      = "sweep_held"
	warnSweep          = "sweep_failed"
	warnCheckpoint     = "checkpoint_unsaved"
)

// progressEvery is how often a snapshot's progress is logged.
const progressEvery = 10 * time.Second

// Status is how a Source is doing. Of the report, it fills in what does not name the pipeline.
type Status struct {
	health.Report
	// Connected is true while SQL Server answers the reader.
	Connected     bool
	RetentionUsed float64
	LogUsedBytes  int64
	// Gaps and Swept count since the Source began.
	Gaps, Swept uint64
}

// Warns reports whether there is a warning with this code.
func (s Status) Warns(code string) bool {
	return slices.ContainsFunc(s.Warnings, func(w health.Warning) bool { return w.Code == code })
}

// statusBoard holds the Status, and logs each change of it once.
type statusBoard struct {
	log Logger

	mu           sync.Mutex
	status       Status
	snapshotting bool
	progressAt   time.Time
}

func newStatusBoard(log Logger) *statusBoard {
	return &statusBoard{log: log, status: Status{Report: health.Report{State: health.Starting}}, progressAt: time.Now()}
}

func (b *statusBoard) get() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	status := b.status
	status.Warnings = slices.Clone(status.Warnings)
	if status.State == health.Streaming && b.snapshotting {
		status.State = health.Snapshot
	}
	return status
}

func (b *statusBoard) update(change func(*Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.status)
}

func (b *statusBoard) gap()              { b.update(func(s *Status) { s.Gaps++ }) }
func (b *statusBoard) swept(rows uint64) { b.update(func(s *Status) { s.Swept += rows }) }

func (b *statusBoard) standBy(why string) {
	b.update(func(s *Status) {
		if s.Detail != why {
			b.log.Infof("standing by: %s", why)
		}
		*s = Status{Report: health.Report{State: health.Standby, Detail: why}, Gaps: s.Gaps, Swept: s.Swept}
	})
}

func (b *statusBoard) lead() { b.update(func(s *Status) { s.State, s.Detail = health.Starting, "" }) }

// waitFor says that nothing can be read.
func (b *statusBoard) waitFor(what string) { b.enter(health.Waiting, what, false) }

// reading says that SQL Server answers, and what any of the tables wait for.
func (b *statusBoard) reading(blocked string) {
	if blocked != "" {
		b.enter(health.Waiting, blocked, true)
	} else {
		b.enter(health.Streaming, "", true)
	}
}

func (b *statusBoard) enter(state health.State, detail string, connected bool) {
	b.update(func(s *Status) {
		switch {
		case state == health.Waiting && s.Detail != detail:
			b.log.Warnf("waiting: %s", detail)
		case state != health.Waiting && s.State == health.Waiting:
			b.log.Infof("reading again")
		}
		s.State, s.Detail, s.Connected = state, detail, connected
	})
}

// warnOf raises a warning, or with a nil problem clears it.
func (b *statusBoard) warnOf(code string, problem error) {
	b.update(func(s *Status) {
		at := slices.IndexFunc(s.Warnings, func(w health.Warning) bool { return w.Code == code })
		switch {
		case problem != nil && at >= 0:
			s.Warnings[at].Message = problem.Error()
		case problem != nil:
			b.log.Warnf("%s: %v", code, problem)
			s.Warnings = append(s.Warnings, health.Warning{Code: code, Message: problem.Error()})
		case at >= 0:
			b.log.Infof("%s is over", code)
			s.Warnings = slices.Delete(s.Warnings, at, at+1)
		}
	})
}

// stored takes the position and the snapshot's progress from what has been acknowledged.
func (b *statusBoard) stored(progress Progress, tables []mssql.Name) {
	var (
		rows, total uint64
		unfinished  bool
		problem     error
	)
	for _, name := range tables {
		table := progress.Tables[TableKey(name)]
		if table.Snapshot.Unfinished() {
			unfinished, rows, total = true, rows+table.Snapshot.Rows, total+max(table.Snapshot.Estimate, table.Snapshot.Rows)
		}
	}
	if held := heldTables(progress, tables); held != "" {
		d := heldDoubt("", held)
		problem = fmt.Errorf("%s: %s", d.Cause, d.Fix)
	}
	b.warnOf(WarnSweepHeld, problem)
	b.update(func(s *Status) {
		if cursor, ok := slowest(progress, tables); ok {
			s.Position = cursor.Commit.String()
		}
		if rows != s.SnapshotRows && unfinished && time.Since(b.progressAt) >= progressEvery {
			b.progressAt = time.Now()
			b.log.Infof("snapshot: %d of about %d rows stored (%d%%)", rows, total, 100*rows/max(total, 1))
		}
		b.snapshotting, s.SnapshotRows, s.SnapshotTotal = unfinished, rows, total
	})
}

// slowest returns the cursor of the table that is furthest behind, if any has begun.
func slowest(progress Progress, tables []mssql.Name) (cursor mssql.Cursor, ok bool) {
	for _, name := range tables {
		if table := progress.Tables[TableKey(name)]; table.ObjectID != 0 && (!ok || table.Cursor.Wanted().Compare(cursor.Wanted()) < 0) {
			cursor, ok = table.Cursor, true
		}
	}
	return cursor, ok
}
