package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// ErrAltered means that a batch was encoded for a table that has changed since. Some of it may be
// stored, and the same rows must be written again.
var ErrAltered = errors.New("was altered while rows were on their way, so they are read again")

func altered(t *collapse.Table) error { return fmt.Errorf("the table %s %w", t.Name, ErrAltered) }

// Session writes to one server, and does not retry. It is safe for concurrent use.
type Session struct {
	db   *clickhouse.DB
	kept map[string]collapse.Kept

	mu     sync.Mutex
	tables map[string]openTable
}

type openTable struct {
	*collapse.Table
	read time.Time
}

// NewSession returns a session on a connection, which stays the caller's.
func NewSession(db *clickhouse.DB, kept map[string]collapse.Kept) *Session {
	return &Session{db: db, kept: kept, tables: map[string]openTable{}}
}

// table is an opener.
func (s *Session) table(ctx context.Context, name string, after time.Time) (t *collapse.Table, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	switch known := s.tables[name]; {
	case known.Table == nil:
		t, err = collapse.OpenKept(ctx, s.db, name, s.kept[name])
	case known.read.After(after):
		return known.Table, nil
	default:
		t, err = known.Refresh(ctx)
	}
	if err == nil {
		s.tables[name] = openTable{t, now}
	}
	return t, err
}

// Write logs and settles a batch.
func (s *Session) Write(ctx context.Context, b Batch) error {
	parts, err := encode(ctx, b, s.table)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = s.store(ctx, &job{destination: parts[i].destination, batches: []*collapse.Batch{parts[i].batch}, onLogged: func() {}})
	}
	return err
}

// job is the batches of one write, and how far they have come.
type job struct {
	destination
	batches []*collapse.Batch
	// loggedIn is the session whose server has them in its log.
	loggedIn *Session
	onLogged func()
}

// store takes a job on from where it stopped. It believes the server's refusal only under a
// definition that is newer than that.
func (s *Session) store(ctx context.Context, j *job) error {
	t, err := s.tableFor(ctx, j, time.Now().Add(-definitionAge))
	if err != nil {
		return err
	}
	if j.loggedIn != s {
		err = t.Log(ctx, j.batches...)
	}
	if err == nil {
		j.loggedIn = s
		j.onLogged()
		err = t.Settle(ctx, j.domain, j.batches...)
	}
	if err == nil || clickhouse.Transient(err) {
		return err
	}
	if _, cause := s.tableFor(ctx, j, time.Now()); cause != nil {
		return cause
	}
	return err
}

func (s *Session) tableFor(ctx context.Context, j *job, after time.Time) (*collapse.Table, error) {
	t, err := s.table(ctx, j.table, after)
	if err == nil && slices.ContainsFunc(j.batches, func(b *collapse.Batch) bool { return !t.Accepts(b) }) {
		return nil, altered(t)
	}
	return t, err
}
