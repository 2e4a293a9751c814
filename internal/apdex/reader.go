package apdex

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// lookAgain is how long a Reader stays with one of several servers before it asks whether another is better.
const lookAgain = 2 * time.Minute

// Reader is a connection for callers that only read, many at a time, for longer than a server may
// live. It connects on first use, and again after an outage.
type Reader struct {
	config  clickhouse.Config
	life    context.Context
	opening singleflight.Group
	closed  chan struct{}

	mu     sync.Mutex
	db     *clickhouse.DB
	broken bool
	opened time.Time
}

// NewReader returns a Reader that works until ctx ends.
func NewReader(ctx context.Context, config clickhouse.Config) *Reader {
	r := &Reader{config: config, life: ctx, closed: make(chan struct{})}
	context.AfterFunc(ctx, func() {
		r.replace(nil)
		close(r.closed)
	})
	return r
}

// Wait returns once the Reader's context has ended and its connection is closed.
func (r *Reader) Wait() { <-r.closed }

// Read calls use with a server that answered lately.
func (r *Reader) Read(ctx context.Context, use func(*clickhouse.DB) error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case opened := <-r.opening.DoChan("", r.open):
		if opened.Err != nil {
			return opened.Err
		}
		db := opened.Val.(*clickhouse.DB)
		err := use(db)
		if err != nil && ctx.Err() == nil && clickhouse.Transient(err) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.broken = r.broken || r.db == db
		}
		return err
	}
}

func (r *Reader) open() (any, error) {
	r.mu.Lock()
	db, broken, age := r.db, r.broken, time.Since(r.opened)
	r.mu.Unlock()
	if db != nil && !broken && (age < lookAgain || len(r.config.Servers()) == 1) {
		return db, nil
	}
	old := db
	db, err := clickhouse.Open(r.life, r.config)
	if err != nil {
		return nil, err
	}
	if old != nil && !broken && old.Address == db.Address {
		// Closing the old one would cut short the reads that are on it.
		r.mu.Lock()
		defer r.mu.Unlock()
		r.opened = time.Now()
		return old, db.Close()
	}
	// The old one is closed only now, or an embedded server with no other user would stop in between.
	r.replace(db)
	if r.life.Err() != nil {
		r.replace(nil)
	}
	return db, r.life.Err()
}

func (r *Reader) replace(db *clickhouse.DB) {
	r.mu.Lock()
	old := r.db
	r.db, r.broken, r.opened = db, false, time.Now()
	r.mu.Unlock()
	if old != nil {
		_ = old.Close() // nothing was written
	}
}
