package writer

import (
	"context"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/collapse"
)

// openTable is a table and the batches that wait to be settled in it.
type openTable struct {
	*collapse.Table
	read time.Time // guarded by the session

	mu     sync.Mutex
	queues map[string]*queue
}

// queue lets the batches that were logged during one settle share the next: one statement to
// plan, and one part to merge, however many are in flight.
type queue struct {
	turn sync.Mutex
	next *round // guarded by the table
}

type round struct {
	batches []*collapse.Batch
	once    sync.Once
	err     error
}

func (t *openTable) settle(ctx context.Context, domain string, b *collapse.Batch) error {
	t.mu.Lock()
	q := t.queues[domain]
	if q == nil {
		q = &queue{next: &round{}}
		t.queues[domain] = q
	}
	r := q.next
	r.batches = append(r.batches, b)
	t.mu.Unlock()

	r.once.Do(func() {
		q.turn.Lock()
		defer q.turn.Unlock()
		t.mu.Lock()
		q.next = &round{}
		t.mu.Unlock()
		r.err = t.Settle(ctx, domain, r.batches...)
	})
	return r.err
}
