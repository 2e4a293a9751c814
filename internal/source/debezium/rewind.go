package debezium

import (
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// HighWater is the furthest that a source's log is known to have come. It shows a restore.
//
// A lower LSN alone is normal: redelivery and partitions bring old events all the time. But an event
// with a lower LSN than another happened before the connector sent that other. A restored database
// writes low LSNs at a later time.
type HighWater struct {
	Change   Peak `json:"change,omitzero"`
	Snapshot Peak `json:"snapshot,omitzero"`
}

// Peak holds the highest of the values of the same names that some events had.
type Peak struct {
	Progress change.LSN `json:"progress,omitzero"`
	Reached  change.LSN `json:"reached"`
	Time     time.Time  `json:"time"`
	Sent     time.Time  `json:"sent,omitzero"`
}

// clockSlack is how far the connector's clock and the database's are taken to differ at most.
const clockSlack = time.Minute

// Rewind is an event that is newer by the clock, yet lower by LSN, than one before it.
type Rewind struct {
	Table string     `json:"table"`
	From  change.LSN `json:"from"`
	To    change.LSN `json:"to"`
	// At is the event's time. No event from before the restore with an LSN up to To is later than Since.
	At    time.Time `json:"at"`
	Since time.Time `json:"since"`
}

func (r *Rewind) Error() string {
	return fmt.Sprintf("the database has been restored from a backup: the LSNs of %s fell from %s to %s at %s",
		r.Table, r.From, r.To, r.At.UTC().Format(time.DateTime+" MST"))
}

// Follows reports whether an event of the same database is from after the restore.
func (r *Rewind) Follows(e *Event) bool {
	return !e.Time.Before(r.At) || e.Reached.Compare(r.To) <= 0 && e.Time.After(r.Since)
}

func watched(e *Event) bool {
	return !e.OwnEpoch && !e.Time.IsZero() && !e.Reached.IsZero() && e.Mark != Incremental
}

// Check returns nil unless the event shows a restore. inOrder says that the events observed before it
// were sent before it, as in one partition. Otherwise the clocks are trusted less.
func (w *HighWater) Check(e *Event, inOrder bool) *Rewind {
	if !watched(e) {
		return nil
	}
	fell := func(lsn, top change.LSN, p *Peak, exact bool) *Rewind {
		if lsn.IsZero() || lsn.Compare(top) >= 0 || !e.Time.After(p.limit(exact)) {
			return nil
		}
		return &Rewind{Table: e.Table, From: top, To: e.Reached, At: e.Time, Since: p.limit(true)}
	}
	lsn, top := e.Progress, w.Change.Progress
	if e.Position.Snapshot {
		lsn, top = e.Reached, w.Change.Reached
	}
	if r := fell(lsn, top, &w.Change, inOrder); r != nil || lsn.IsZero() {
		return r
	}
	// A snapshot's rows may be stamped by the connector's clock, and a change by the database's.
	return fell(e.Reached, w.Snapshot.Reached, &w.Snapshot, inOrder && e.Position.Snapshot)
}

// Outranks reports whether an event is the row of a new snapshot, which the changes that were observed
// would outrank. A connector streams only after its snapshot, so no change is sent before the first one.
func (w *HighWater) Outranks(e *Event) bool {
	sent := later(w.Change.Time, w.Change.Sent)
	return watched(e) && e.PostgreSQL && e.Position.Snapshot && e.Reached != w.Snapshot.Reached &&
		!sent.IsZero() && w.Change.Reached.Compare(e.Reached) < 0 && later(e.Time, e.Sent).After(sent)
}

// limit is the latest time that an event below the peak can have. Sent allows for connectors that
// stamp a change with the start of its transaction.
func (p *Peak) limit(exact bool) time.Time {
	sent := later(p.Time, p.Sent)
	if !exact {
		return sent.Add(clockSlack)
	}
	return p.Time.Add(min(sent.Sub(p.Time), clockSlack))
}

// Observe takes note of an event that Check has passed.
func (w *HighWater) Observe(e *Event) {
	seen := Peak{e.Progress, e.Reached, e.Time, e.Sent}
	switch {
	case !watched(e):
	case e.Position.Snapshot:
		w.Snapshot.raise(seen)
	default:
		w.Change.raise(seen)
	}
}

// Merge takes note of all that another has observed.
func (w *HighWater) Merge(other HighWater) {
	w.Change.raise(other.Change)
	w.Snapshot.raise(other.Snapshot)
}

// raise passes over an event that is delivered again, whose Sent says nothing of the peak.
func (p *Peak) raise(seen Peak) {
	if seen.Reached.Compare(p.Reached) >= 0 || seen.Progress.Compare(p.Progress) > 0 {
		*p = Peak{higher(p.Progress, seen.Progress), higher(p.Reached, seen.Reached), later(p.Time, seen.Time), later(p.Sent, seen.Sent)}
	}
}

func higher(a, b change.LSN) change.LSN {
	if b.Compare(a) > 0 {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
