package feed

import (
	"slices"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// WarnSweepHeld is the code of the warning, and the kind of the doubt, about a source table that is empty.
const WarnSweepHeld = "sweep_held"

// progressEvery is how often a snapshot's progress is logged.
const progressEvery = 10 * time.Second

// Logger takes what an operator should know.
type Logger interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
}

// Status is how a source is doing. Of the report, it fills in what does not name the pipeline.
type Status struct {
	health.Report
	// Connected is true while the source answers.
	Connected     bool
	RetentionUsed float64
	LogUsedBytes  int64
	// Confirmed is the last time by which the source is known to have been read: a whole pass, or a file.
	Confirmed time.Time
	// Gaps and Swept count since the source began.
	Gaps, Swept uint64
}

// Warns reports whether there is a warning with this code.
func (s Status) Warns(code string) bool {
	return slices.ContainsFunc(s.Warnings, func(w health.Warning) bool { return w.Code == code })
}

// Board holds the Status, and logs each change of it once.
type Board struct {
	log Logger

	mu           sync.Mutex
	status       Status
	snapshotting bool
	progressAt   time.Time
}

// NewBoard returns the board of a source that is starting.
func NewBoard(log Logger) *Board {
	return &Board{log: log, status: Status{Report: health.Report{State: health.Starting}}, progressAt: time.Now()}
}

// Get returns the status as it is now.
func (b *Board) Get() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	status := b.status
	status.Warnings = slices.Clone(status.Warnings)
	if status.State == health.Streaming && b.snapshotting {
		status.State = health.Snapshot
	}
	return status
}

// Update changes the status.
func (b *Board) Update(change func(*Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.status)
}

// Gap counts a gap.
func (b *Board) Gap() { b.Update(func(s *Status) { s.Gaps++ }) }

// Swept counts removed rows.
func (b *Board) Swept(rows uint64) { b.Update(func(s *Status) { s.Swept += rows }) }

// StandBy says that another process does the work.
func (b *Board) StandBy(why string) {
	b.Update(func(s *Status) {
		if s.Detail != why {
			b.log.Infof("standing by: %s", why)
		}
		*s = Status{Report: health.Report{State: health.Standby, Detail: why}, Gaps: s.Gaps, Swept: s.Swept}
	})
}

// WaitFor says that nothing can be read.
func (b *Board) WaitFor(what string) { b.enter(health.Waiting, what, false) }

// Reading says that the source answers, and what any part of it waits for.
func (b *Board) Reading(blocked string) {
	if blocked != "" {
		b.enter(health.Waiting, blocked, true)
	} else {
		b.enter(health.Streaming, "", true)
	}
}

func (b *Board) enter(state health.State, detail string, connected bool) {
	b.Update(func(s *Status) {
		switch {
		case state == health.Waiting && s.Detail != detail:
			b.log.Warnf("waiting: %s", detail)
		case state != health.Waiting && s.State == health.Waiting:
			b.log.Infof("reading again")
		}
		s.State, s.Detail, s.Connected = state, detail, connected
	})
}

// WarnOf raises a warning, or with a nil problem clears it.
func (b *Board) WarnOf(code string, problem error) {
	b.Update(func(s *Status) {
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

// Snapshot shows how far a snapshot has got, or that none is under way.
func (b *Board) Snapshot(unfinished bool, rows, total uint64) {
	b.Update(func(s *Status) {
		if rows != s.SnapshotRows && unfinished && time.Since(b.progressAt) >= progressEvery {
			b.progressAt = time.Now()
			b.log.Infof("snapshot: %d of about %d rows stored (%d%%)", rows, total, 100*rows/max(total, 1))
		}
		b.snapshotting, s.SnapshotRows, s.SnapshotTotal = unfinished, rows, total
	})
}
