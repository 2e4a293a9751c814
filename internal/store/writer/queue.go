package writer

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

const (
	// roundBytes is about 100,000 measurements: enough for a statement's planning not to count.
	roundBytes = 16 << 20
	spareBytes = 3 * roundBytes
	ownBytes   = 256 << 10
	// A round behind a backlog waits nextBatch for each further batch, and longestRound in all.
	nextBatch    = 200 * time.Millisecond
	longestRound = time.Second
)

// spare is the memory that all rounds of the process share. A round needs none of it for its first
// batch or its first ownBytes, so a domain that finds it used up only writes smaller rounds, and
// never waits for another domain.
var spare = semaphore.NewWeighted(spareBytes)

// queue gathers a destination's batches into rounds, each of which is logged by one statement and
// settled by another. A statement takes tens of milliseconds to plan and leaves a part to merge,
// whatever its size. At most three rounds exist: one gathers, one is logged, and one settles.
type queue struct {
	writer *Writer
	destination

	mu   sync.Mutex
	open *round

	// logging also guards due, the time before which only a full round may close.
	logging, settling sync.Mutex
	due               time.Time
}

// round is guarded by its queue's mu until it is closed.
type round struct {
	batches        []*collapse.Batch
	rows, bytes    int
	borrowed       int64
	first, latest  time.Time
	full, caughtUp bool

	changed      chan struct{}
	closed, done chan struct{}
	err          error
}

// join waits until a round has room for the batch.
func (q *queue) join(ctx context.Context, b *collapse.Batch, backlog bool) (*round, error) {
	for {
		q.mu.Lock()
		if q.open == nil {
			q.open = &round{first: time.Now(), changed: make(chan struct{}, 1), closed: make(chan struct{}), done: make(chan struct{})}
			go q.run(ctx, q.open)
		}
		r := q.open
		admitted := r.admit(b, backlog, q.writer.config.RoundRows)
		q.mu.Unlock()
		select {
		case r.changed <- struct{}{}:
		default:
		}
		if admitted {
			return r, nil
		}
		select {
		case <-r.closed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *round) admit(b *collapse.Batch, backlog bool, mostRows int) bool {
	if r.full {
		return false
	}
	size := b.Bytes()
	if len(r.batches) > 0 && r.bytes+size > ownBytes {
		r.full = !spare.TryAcquire(int64(size))
		if r.full {
			return false
		}
		r.borrowed += int64(size)
	}
	r.batches, r.rows, r.bytes = append(r.batches, b), r.rows+b.Len(), r.bytes+size
	r.full = r.bytes >= roundBytes || mostRows > 0 && r.rows >= mostRows
	r.latest, r.caughtUp = time.Now(), r.caughtUp || !backlog
	return true
}

func (q *queue) run(ctx context.Context, r *round) {
	q.logging.Lock()
	q.gather(ctx, r)
	j := &job{destination: q.destination, batches: r.batches, onLogged: sync.OnceFunc(func() {
		q.settling.Lock()
		q.logging.Unlock()
	})}
	r.batches = nil
	r.err = q.writer.retry(ctx, func(s *Session) error { return s.store(ctx, j) })
	j.onLogged()
	q.settling.Unlock()
	spare.Release(r.borrowed)
	close(r.done)
}

// gather closes the round when it is due.
func (q *queue) gather(ctx context.Context, r *round) {
	for {
		q.mu.Lock()
		wait := q.timeLeft(r)
		if wait <= 0 || ctx.Err() != nil {
			q.open = nil
			q.schedule(r)
			q.mu.Unlock()
			close(r.closed)
			return
		}
		q.mu.Unlock()
		select {
		case <-r.changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// schedule allows one round in a period, on average, so a change after a pause is written at once.
// Counting from the moment of closing would let one late round delay all that follow it, when the
// input polls once in a period too.
func (q *queue) schedule(closed *round) {
	period := q.writer.config.Period
	wait := max(time.Until(q.due), time.Until(closed.first)-period/2) + period
	q.due = time.Now().Add(min(wait, period))
}

func (q *queue) timeLeft(r *round) time.Duration {
	rest := time.Until(q.due)
	switch {
	case r.full:
		return 0
	case r.caughtUp:
		return rest
	}
	return max(rest, min(time.Until(r.latest.Add(nextBatch)), time.Until(r.first.Add(longestRound))))
}
