package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// backlogRecords is how far behind its partition's end a batch must be for more to count as waiting.
const backlogRecords = 1000

var errRejected = fmt.Errorf("records that were not stored are read again: %w", ErrRestart)

// Batch is the records that are acknowledged together. Their bytes must not be modified: a
// batch that is rejected before its release is delivered again as it is.
type Batch struct {
	Records []*kgo.Record
	// Backlog says that many more records were waiting when these were fetched.
	Backlog bool

	spans           []span
	bytes           int
	acked, released bool
	// rejections and due are the back-off of a rejected batch.
	rejections int
	due        time.Time
}

// span is a batch's part of one partition.
type span struct {
	progress *progress
	next     kgo.EpochOffset
	oldest   time.Time
}

// add takes consecutive records of one partition.
func (b *Batch) add(p *progress, records []*kgo.Record, end int64) {
	last := records[len(records)-1]
	b.Backlog = b.Backlog || end-last.Offset > backlogRecords
	next := kgo.EpochOffset{Epoch: last.LeaderEpoch, Offset: last.Offset + 1}
	if i := slices.IndexFunc(b.spans, func(s span) bool { return s.progress == p }); i >= 0 {
		b.spans[i].next = next
	} else {
		b.spans = append(b.spans, span{p, next, records[0].Timestamp})
	}
	for _, r := range records {
		if !r.Attrs.IsControl() {
			b.Records = append(b.Records, r)
			b.bytes += len(r.Key) + len(r.Value)
		}
	}
}

// Next waits for a batch. It holds all that was fetched while the earlier ones were in flight, so
// batches are small and prompt when the reader keeps up, and full when it is behind.
func (c *Consumer) Next(ctx context.Context) (*Batch, error) {
	for {
		c.mu.Lock()
		batch, changed, err := c.take(), c.changed, c.trouble
		c.mu.Unlock()
		if batch != nil {
			return batch, nil
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Consumer) take() *Batch {
	if IsFatal(c.trouble) || errors.Is(c.trouble, errRejected) {
		return nil
	}
	if len(c.rejected) > 0 {
		batch := c.rejected[0]
		if time.Now().Before(batch.due) {
			return nil
		}
		c.rejected = c.rejected[1:]
		return batch
	}
	if len(c.filling.spans) == 0 || c.inFlight >= c.config.MaxInFlight {
		return nil
	}
	batch := c.filling
	c.filling, c.sent = &Batch{}, append(c.sent, batch)
	c.inFlight++
	c.notify()
	if len(batch.Records) == 0 {
		c.ack(batch)
		return nil
	}
	return batch
}

// Ack reports a batch as stored. Offsets move only over the batches before the oldest that is not.
func (c *Consumer) Ack(b *Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ack(b)
	c.notify()
}

func (c *Consumer) ack(b *Batch) {
	b.acked = true
	c.release(b)
	replica, now := c.config.Replica(), time.Now()
	for len(c.sent) > 0 && c.sent[0].acked {
		for _, s := range c.sent[0].spans {
			s.progress.advance(s.next, replica, now, c.config.RewindMargin)
		}
		c.sent = c.sent[1:]
	}
}

// Release drops a batch's records before it is acknowledged, which makes room for another.
func (c *Consumer) Release(b *Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release(b)
	c.notify()
}

func (c *Consumer) release(b *Batch) {
	if !b.released {
		b.released, b.Records = true, nil
		c.inFlight--
	}
}

// Reject has a batch delivered again after a pause, before any new one. For one that was released,
// the consumer has to be started anew, from its commits.
func (c *Consumer) Reject(b *Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b.released {
		if !IsFatal(c.trouble) {
			c.trouble = errRejected
			c.notify()
		}
		return
	}
	pause := 10 * time.Millisecond << min(b.rejections, 7)
	b.rejections++
	b.due = time.Now().Add(pause)
	c.rejected = append(c.rejected, b)
	time.AfterFunc(pause, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.notify()
	})
}

// room waits until the batch being filled can take more records, and returns how many.
func (c *Consumer) room(ctx context.Context) (int, error) {
	for ctx.Err() == nil {
		c.mu.Lock()
		n, bytes, changed := c.config.BatchSize-len(c.filling.Records), c.filling.bytes, c.changed
		c.mu.Unlock()
		if n > 0 && bytes < c.config.BatchBytes {
			return n, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return 0, ctx.Err()
}

// notify wakes all who wait for a change. The caller holds mu.
func (c *Consumer) notify() {
	close(c.changed)
	c.changed = make(chan struct{})
}
