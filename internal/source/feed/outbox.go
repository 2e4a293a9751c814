// Package feed is what the sources that make their own events have in common: the way in which batches
// go to the pipeline, the status that they show, and the lease on a checkpoint.
package feed

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxHeld bounds memory: one batch being read, and two whose events the pipeline still needs.
	maxHeld = 3
	// maxUnanswered is never reached: a pipeline takes far fewer batches at a time.
	maxUnanswered = 1 << 30
)

// ErrRejected means that a batch was not stored after its events had been dropped.
var ErrRejected = errors.New("changes that were not stored are read again")

// Batch is a run of events. It must get exactly one Ack or Reject for each time that it is received.
type Batch struct {
	Events [][]byte
	// Backlog says that the source has more to read at once.
	Backlog bool
	// These say where the events are from, if they share a table. Key names the columns that identify a row.
	Database, Schema, Table string
	Key                     []string
	// Stored, if set, hears of the Ack, and Lost of a Reject that came after Release.
	Stored, Lost func()

	outbox     *Outbox
	rejections int
}

// Release drops the events before the batch is acknowledged, which makes room for another.
func (b *Batch) Release() {
	if b.Events != nil {
		b.Events = nil
		b.outbox.Unreserve()
	}
}

// Ack says that the batch is stored for good.
func (b *Batch) Ack() {
	if b.Stored != nil {
		b.Stored()
	}
	b.Release()
	b.outbox.unanswered.Release(1)
}

// Reject has the batch delivered again, after a pause that grows. For one that was released, the
// source goes back to its saved place, which cannot have passed it.
func (b *Batch) Reject() {
	if b.Events == nil {
		b.outbox.lost.Store(true)
		if b.Lost != nil {
			b.Lost()
		}
		b.outbox.unanswered.Release(1)
		return
	}
	pause := 20 * time.Millisecond << min(b.rejections, 7)
	b.rejections++
	time.AfterFunc(pause, func() { b.outbox.batches <- b })
}

// Outbox passes batches from a source to its pipeline.
type Outbox struct {
	// A batch holds a slot until it is released, so batches never blocks.
	slots   chan struct{}
	batches chan *Batch
	// unanswered counts the batches that have been handed on and are not done with.
	unanswered *semaphore.Weighted
	lost       atomic.Bool
}

// NewOutbox returns an empty outbox.
func NewOutbox() *Outbox {
	return &Outbox{slots: make(chan struct{}, maxHeld), batches: make(chan *Batch, maxHeld), unanswered: semaphore.NewWeighted(maxUnanswered)}
}

// Batches delivers events at least once, and in order unless one is rejected. It is never closed.
func (o *Outbox) Batches() <-chan *Batch { return o.batches }

// Reserve waits until there is room for a batch. Send or Unreserve must follow.
func (o *Outbox) Reserve(ctx context.Context) error {
	select {
	case o.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Unreserve gives the room back.
func (o *Outbox) Unreserve() { <-o.slots }

// Send hands on a batch that has events, and room reserved.
func (o *Outbox) Send(b *Batch) {
	_ = o.unanswered.Acquire(context.Background(), 1) // It waits only for a Drain that is ending.
	b.outbox = o
	o.batches <- b
}

// Put waits for room, and hands on the batch, if it has events.
func (o *Outbox) Put(ctx context.Context, b Batch) error {
	if len(b.Events) == 0 {
		return nil
	}
	err := o.Reserve(ctx)
	if err == nil {
		o.Send(&b)
	}
	return err
}

// Drain waits until no batch is in flight.
func (o *Outbox) Drain(ctx context.Context) error {
	err := o.unanswered.Acquire(ctx, maxUnanswered)
	if err == nil {
		o.unanswered.Release(maxUnanswered)
	}
	return err
}

// Flush is Drain, and returns ErrRejected unless all that was sent since the last Flush is stored.
func (o *Outbox) Flush(ctx context.Context) error {
	err := o.Drain(ctx)
	if err == nil && o.lost.Swap(false) {
		return ErrRejected
	}
	return err
}
