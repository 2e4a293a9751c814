package debezium

import (
	"fmt"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// RewindWatch notices a source whose LSNs started over, as after a restore. A lower LSN alone is
// normal: redelivery and partitions bring old events all the time. But those have old times, while
// a restored database writes low LSNs at times later than any seen. It is safe for concurrent use.
type RewindWatch struct {
	mu     sync.Mutex
	tables map[string]*highWater
}

type highWater struct {
	lsn      change.LSN
	time     time.Time
	reported bool
}

// clockSlack allows for connectors that stamp a change with the start of its transaction.
const clockSlack = time.Minute

// Rewind describes an event that is newer by the clock, yet lower by LSN, than those before it.
type Rewind struct {
	Table    string
	From, To change.LSN
	Epoch    uint16
	// First is true once for each table.
	First bool
}

func (r *Rewind) String() string {
	return fmt.Sprintf("LSNs of %s fell from %s to %s while its clock went on. If the database was restored, new changes lose to "+
		"older ones of the same row: set debezium_to_sign's epoch to %d, have the connector take a new snapshot, and run `apdex-stream verify --repair`",
		r.Table, r.From, r.To, int(r.Epoch)+1)
}

// Observe takes note of an event, and returns nil unless it shows a rewind.
func (w *RewindWatch) Observe(e *Event) *Rewind {
	if e.Progress.IsZero() || e.Time.IsZero() {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	top := w.tables[e.Table]
	if top == nil {
		if w.tables == nil {
			w.tables = map[string]*highWater{}
		}
		top = &highWater{}
		w.tables[e.Table] = top
	}
	if e.Progress.Compare(top.lsn) >= 0 {
		if top.lsn = e.Progress; e.Time.After(top.time) {
			top.time = e.Time
		}
		return nil
	}
	if e.Time.Sub(top.time) <= clockSlack {
		return nil
	}
	rewind := &Rewind{Table: e.Table, From: top.lsn, To: e.Progress, Epoch: e.Position.Epoch, First: !top.reported}
	top.reported = true
	return rewind
}
