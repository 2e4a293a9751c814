package apdex

import (
	"context"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
)

// Reader is a connection for callers that only read, many at a time, for longer than a server may
// live. It connects on first use, and again after an outage.
type Reader struct {
	config  clickhouse.Config
	life    context.Context
	opening singleflight.Group

	mu     sync.Mutex
	db     *clickhouse.DB
	broken bool
}

// NewReader returns a Reader that works until ctx ends.
func NewReader(ctx context.Context, config clickhouse.Config) *Reader {
	r := &Reader{config: config, life: ctx}
	context.AfterFunc(ctx, func() { r.replace(nil) })
	return r
}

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
	db, broken := r.db, r.broken
	r.mu.Unlock()
	if db != nil && !broken {
		return db, nil
	}
	db, err := clickhouse.Open(r.life, r.config)
	if err != nil {
		return nil, err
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
	r.db, r.broken = db, false
	r.mu.Unlock()
	if old != nil {
		_ = old.Close() // nothing was written
	}
}
