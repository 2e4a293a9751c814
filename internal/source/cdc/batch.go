package cdc

import (
	"errors"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

var errRejected = errors.New("changes that were not stored are read again")

// Batch is a run of one table's events. It must get exactly one Ack or Reject for each time that it
// is received.
type Batch struct {
	Database string
	Table    mssql.Name
	// Key names the columns that identify a row.
	Key    []string
	Events [][]byte
	// Backlog says that the table has more to read at once.
	Backlog bool

	session    *session
	stored     func()
	rejections int
}

// Release drops the events before the batch is acknowledged, which makes room for another.
func (b *Batch) Release() {
	if b.Events != nil {
		b.Events = nil
		<-b.session.slots
	}
}

// Ack says that the batch is stored for good.
func (b *Batch) Ack() {
	b.stored()
	b.Release()
	b.session.unanswered.Release(1)
}

// Reject has the batch delivered again, after a pause that grows. For one that was released, the
// source goes back to its checkpoint, which cannot have passed it.
func (b *Batch) Reject() {
	if b.Events == nil {
		b.session.end(errRejected)
		b.session.unanswered.Release(1)
		return
	}
	pause := 20 * time.Millisecond << min(b.rejections, 7)
	b.rejections++
	time.AfterFunc(pause, func() { b.session.batches <- b })
}
