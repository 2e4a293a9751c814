package clickhouse

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// lookAgain is how long a reader stays with one of several servers before it asks whether another is better.
const lookAgain = 2 * time.Minute

// Link is a connection for callers that outlive a server. It connects on first use, and again after a
// failure. It is safe for concurrent use.
type Link struct {
	open    func(context.Context) (*DB, error)
	prepare func(context.Context, *DB) error
	roams   bool

	life    context.Context
	end     context.CancelFunc
	opening singleflight.Group
	// busy is held while connecting.
	busy   sync.Mutex
	opened time.Time
	db     *DB
	// good is db for as long as nothing has failed on it.
	good atomic.Pointer[DB]
}

// NewLink returns a Link that calls prepare on each new connection before anyone uses it.
func NewLink(open func(context.Context) (*DB, error), prepare func(context.Context, *DB) error) *Link {
	l := &Link{open: open, prepare: prepare}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

// NewReader returns a Link for callers that only read.
func NewReader(config Config) *Link {
	l := NewLink(func(ctx context.Context) (*DB, error) { return Open(ctx, config) }, func(context.Context, *DB) error { return nil })
	l.roams = len(config.Servers()) > 1
	return l
}

// Do calls use with a server that answered lately.
func (l *Link) Do(ctx context.Context, use func(*DB) error) error {
	db, err := l.DB(ctx)
	if err != nil {
		return err
	}
	err = use(db)
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) && Transient(err) {
		l.Drop(db)
	}
	return err
}

// DB returns the connection. Connecting goes on when ctx ends, since others may be waiting for it.
func (l *Link) DB(ctx context.Context) (*DB, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case opened := <-l.opening.DoChan("", func() (any, error) { return l.connect() }):
		return opened.Val.(*DB), opened.Err
	}
}

// Drop makes the next use connect anew, unless one has since db was taken.
func (l *Link) Drop(db *DB) { l.good.CompareAndSwap(db, nil) }

func (l *Link) connect() (*DB, error) {
	l.busy.Lock()
	defer l.busy.Unlock()
	old := l.good.Load()
	if l.life.Err() != nil || old != nil && (!l.roams || time.Since(l.opened) < lookAgain) {
		return old, l.life.Err()
	}
	db, err := l.open(l.life)
	if err != nil {
		return nil, err
	}
	l.opened = time.Now()
	if old != nil && old.Address == db.Address {
		return old, db.Close() // Closing the old one would cut short the reads that are on it.
	}
	// The old one goes only now, or an embedded server with no other user would stop in between.
	l.replace(db)
	if err := l.prepare(l.life, db); err != nil {
		return nil, err
	}
	l.good.Store(db)
	return db, nil
}

func (l *Link) replace(db *DB) {
	if l.db != nil {
		_ = l.db.Close() // Its writes have been confirmed, or will be repeated.
	}
	l.db = db
	l.good.Store(nil)
}

// Close returns once the connection is closed, and an embedded server with no other user has stopped.
func (l *Link) Close() {
	l.end()
	l.busy.Lock()
	defer l.busy.Unlock()
	l.replace(nil)
}
