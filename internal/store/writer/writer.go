// Package writer stores a pipeline's rows for as long as it runs: through outages, altered tables
// and moves between replicas.
package writer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/internal/store/replica"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// Config describes a pipeline's writes.
type Config struct {
	ClickHouse clickhouse.Config
	// Domain and Tables are those that the pipeline is known to write.
	Domain string
	Tables []string
	// Kept describes the tables whose old rows are kept, by name.
	Kept map[string]collapse.Kept
	// ReplicaMargin is how far a replica may be behind when the writer moves to it.
	ReplicaMargin time.Duration
	// Period is the usual time between rounds that are not full. RoundRows, if above zero, fills one.
	Period    time.Duration
	RoundRows int
	// Prepare creates the tables. It is called at each connection.
	Prepare func(context.Context, *clickhouse.DB) error
	// OnServer is told a server's identity before a row is written there.
	OnServer func(id string)
	// OnRetry is told of each failure that will be tried again.
	OnRetry func(error)
	Log     Logger
}

// Logger takes messages for the operator.
type Logger interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
}

// Writer is safe for concurrent use. Its methods wait while ClickHouse is down, full or busy, so an
// error is either the context's or ErrAltered, or one that trying again cannot cure.
type Writer struct {
	config Config
	queues sync.Map // of *queue by destination
	// writing is held by every Write, so that Complete can wait for them.
	writing sync.RWMutex
	recent  recent

	link *clickhouse.Link

	mu      sync.Mutex
	session *Session
	server  string
	// unsure is set from an insert of unknown fate until a claim says that it is to be mended.
	unsure bool
}

// New returns a writer that connects on first use.
func New(config Config) *Writer {
	w := &Writer{config: config}
	w.link = clickhouse.NewLink(func(ctx context.Context) (*clickhouse.DB, error) {
		return replica.Open(ctx, config.ClickHouse, config.Domain)
	}, w.prepare)
	return w
}

// Connect waits until the tables are ready.
func (w *Writer) Connect(ctx context.Context) error {
	return w.retry(ctx, func(*Session) error { return nil })
}

// StoreLetters stores dead letters, and returns how many were new.
func (w *Writer) StoreLetters(ctx context.Context, letters []deadletter.Letter) (added int, err error) {
	err = w.retry(ctx, func(s *Session) error {
		n, err := deadletter.Put(ctx, s.db, letters)
		added += n
		return err
	})
	return added, err
}

// ErrMoved is the error of a sweep during which, or shortly before which, the writer changed replica.
var ErrMoved = errors.New("the writer has moved to another replica, which may lack rows of the snapshot")

// Sweep is collapse.Table.Sweep, or with onlyCount its Unseen.
func (w *Writer) Sweep(ctx context.Context, table, domain, condition string, snapshot change.Position, onlyCount bool) (removed uint64, err error) {
	err = w.retry(ctx, func(s *Session) error {
		// A replica that lacks part of the snapshot's log would take those rows for vanished.
		if status, err := replica.Read(ctx, s.db, w.config.Domain); err != nil {
			return err
		} else if status.Open {
			return ErrMoved
		}
		t, err := s.table(ctx, table, time.Now())
		if err != nil {
			return err
		}
		if onlyCount {
			removed, err = t.Unseen(ctx, domain, condition, snapshot)
			return err
		}
		n, err := t.Sweep(ctx, domain, condition, snapshot)
		removed += n
		return err
	})
	return removed, err
}

func (w *Writer) retry(ctx context.Context, step func(*Session) error) error {
	pauses := when.Pauses(50*time.Millisecond, 5*time.Second)
	return backoff.RetryNotify(func() error {
		s, err := w.connect(ctx)
		if err == nil {
			err = step(s)
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return backoff.Permanent(ctx.Err())
		case errors.Is(err, ErrMoved), errors.Is(err, replica.ErrBehind):
		case errors.Is(err, ErrAltered), errors.Is(err, ErrSecondSource), !clickhouse.Transient(err):
			return backoff.Permanent(err)
		case clickhouse.Code(err) == clickhouse.CodeInsertStatusUnknown:
			w.mu.Lock()
			w.unsure = true
			w.mu.Unlock()
			w.abandon(s)
		case clickhouse.Code(err) == 0:
			w.abandon(s)
		}
		return err
	}, backoff.WithContext(pauses, ctx), func(err error, _ time.Duration) { w.config.OnRetry(err) })
}

// abandon makes the next step connect anew.
func (w *Writer) abandon(s *Session) {
	if s != nil {
		w.link.Drop(s.db)
	}
}

func (w *Writer) connect(ctx context.Context) (*Session, error) {
	if _, err := w.link.DB(ctx); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsure { // It was set while the session was being replaced.
		w.abandon(w.session)
	}
	return w.session, nil
}

// prepare makes the tables of a new connection, and claims its server.
func (w *Writer) prepare(ctx context.Context, db *clickhouse.DB) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.config.Prepare(ctx, db); err != nil {
		return err
	}
	s := NewSession(db, w.config.Kept)
	var logs []string
	for _, name := range w.config.Tables {
		t, err := s.table(ctx, name, time.Now())
		if err != nil {
			return err
		}
		logs = append(logs, t.LogName)
		if !t.Durable() && w.server == "" {
			w.config.Log.Warnf("a power cut can lose acknowledged rows of %s; to prevent that: ALTER TABLE %s MODIFY SETTING "+
				"fsync_after_insert = 1, fsync_part_directory = 1", name, clickhouse.Quote(name))
		}
	}
	previous := w.server
	if w.unsure {
		previous = replica.Unknown
	}
	server, err := replica.Claim(ctx, db, w.config.Domain, previous, logs, w.config.ReplicaMargin)
	if err != nil {
		return err
	}
	if w.server != "" && w.server != server {
		w.config.Log.Warnf("now writing to another ClickHouse server, %s", db.Address)
	}
	w.session, w.server, w.unsure = s, server, false
	w.config.OnServer(server)
	return nil
}

// Close closes the connection. Cancel the contexts of running calls first.
func (w *Writer) Close() error {
	w.link.Close()
	return nil
}
