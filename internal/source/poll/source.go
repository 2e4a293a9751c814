package poll

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const (
	// farewell bounds the last save, and a standby's look at the source.
	farewell       = 5 * time.Second
	warnCheckpoint = "checkpoint_unsaved"
)

// Source is the stream of what a register and its catalogs gain and lose.
type Source struct {
	config   Config
	pipeline Pipeline
	log      feed.Logger
	board    *feed.Board
	outbox   *feed.Outbox
	server   *Server
	// claims is the connection that keeps the checkpoint, and notes the reader's own.
	claims, notes *coredb.Conn

	loggedIn bool
	vettedAt time.Time
	// behindAt is when the next poll counts as late, in Unix nanoseconds, or zero.
	behindAt atomic.Int64
}

// New returns a Source that has not connected to anything. It must be Run once.
func New(store clickhouse.Config, pipeline Pipeline, log feed.Logger) *Source {
	return &Source{pipeline: pipeline, log: log, board: feed.NewBoard(log), outbox: feed.NewOutbox(), claims: coredb.New(store), notes: coredb.New(store)}
}

// Batches delivers events at least once. It is never closed.
func (s *Source) Batches() <-chan *feed.Batch { return s.outbox.Batches() }

// Status returns how the source is doing now. Its Confirmed is the start of the last whole pass.
func (s *Source) Status() feed.Status {
	status := s.board.Get()
	if status.State == health.Standby {
		return status
	}
	status.Position = "no full pass yet"
	if !status.Confirmed.IsZero() {
		status.Position = "full pass " + source.Span(time.Since(status.Confirmed)) + " ago"
	}
	if at := s.behindAt.Load(); at != 0 {
		status.Lag = max(0, time.Since(time.Unix(0, at)))
	}
	return status
}

// Run reads until ctx ends, and then saves and releases the checkpoint and returns nil. An error
// is one that only an operator can mend.
func (s *Source) Run(ctx context.Context, config Config) (err error) {
	s.config = config
	if s.server, err = Open(config.DSN); err != nil {
		return err
	}
	defer func() { _ = s.server.Close() }()
	defer s.claims.Close()
	defer s.notes.Close()
	lease := feed.Lease[State]{
		Key: config.CheckpointKey, TakeoverAfter: config.TakeoverAfter, Store: s.claims, Board: s.board, Adopt: config.adopt, CheckStandby: s.checkStandby,
	}
	for {
		record, err := lease.Acquire(ctx)
		if err == nil {
			err = s.lead(ctx, record, lease.Lose)
		}
		if feed.IsFatal(err) {
			return err
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

// checkStandby refuses a standby that has a wrong login or a copy of the database when it starts, and not on
// the day when it is needed.
func (s *Source) checkStandby(ctx context.Context, saved State) error {
	if s.loggedIn || saved.Poll == nil || time.Since(s.vettedAt) < s.config.CheckInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, farewell)
	defer cancel()
	database, err := s.server.database(ctx, s.server)
	s.vettedAt, s.loggedIn = time.Now(), err == nil
	switch {
	case err == nil:
		return saved.recognize(database.Identity, s.server.Address)
	case s.server.class(err) == mssql.Login:
		return feed.Fatal(s.server.explain(err))
	}
	return nil
}

// claim is a checkpoint that this process holds.
type claim struct {
	store *coredb.Conn
	lost  context.CancelCauseFunc

	// mu guards latest alone, so that the reader never waits for ClickHouse to publish.
	mu     sync.Mutex
	latest State

	saving sync.Mutex
	record checkpoint.Record[State]
}

// copied returns a state that shares nothing that is changed in place.
func (s State) copied() State {
	s.Poll = new(*s.Poll)
	s.Poll.Copies = slices.Clone(s.Poll.Copies)
	return s
}

// publish has a state saved within a few seconds.
func (c *claim) publish(state State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = state.copied()
}

func (c *claim) published() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest.copied()
}

func (c *claim) save(ctx context.Context) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	c.record.State = c.published()
	err := c.store.Do(ctx, c.record.Save)
	if errors.Is(err, checkpoint.ErrReplaced) {
		c.lost(err)
	}
	return err
}

// lead reads for as long as this process holds the checkpoint.
func (s *Source) lead(outer context.Context, record checkpoint.Record[State], lose func()) error {
	ctx, end := context.WithCancelCause(outer)
	c := &claim{store: s.claims, lost: end, record: record, latest: record.State.copied()}
	var keeping sync.WaitGroup
	keeping.Go(func() {
		for when.Sleep(ctx, s.config.TakeoverAfter/4) == nil {
			if err := c.save(ctx); ctx.Err() == nil {
				s.board.WarnOf(warnCheckpoint, err)
			}
		}
	})
	// A reader knows what it has sent. If some of that was not stored, a new one starts from what was.
	var r *reader
	err := feed.ErrRejected
	for errors.Is(err, feed.ErrRejected) {
		r = newReader(s, c)
		err = r.run(ctx)
	}
	end(err)
	keeping.Wait()
	s.behindAt.Store(0)

	if errors.Is(context.Cause(ctx), checkpoint.ErrReplaced) {
		lose()
		return s.undoLateWrites(outer, r.unsureFrom())
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(outer), farewell)
	defer cancel()
	c.record.Holder = ""
	if err := c.save(last); err != nil {
		s.log.Warnf("the last checkpoint was not saved, so the next start reads some rows again: %v", err)
	}
	return err
}

// request is what another process asks of the checkpoint's holder. Its JSON is stored.
type request struct {
	// Copy asks for the catalogs and the rows written from From on, and otherwise for a fresh pass.
	Copy bool      `json:"copy,omitempty"`
	From time.Time `json:"from,omitzero"`
}

func (c Config) requests() coredb.Notes[request] {
	return coredb.Notes[request]{Domain: c.Destination.Name(), Kind: "poll_request " + c.CheckpointKey}
}

func (c Config) ask(ctx context.Context, db *clickhouse.DB, r request) error {
	return c.requests().Put(ctx, db, map[string]request{health.ThisProcess() + time.Now().Format(" "+time.RFC3339Nano): r})
}

// undoLateWrites undoes the one harm that a process which wakes up late can do. Its last batches may hold rows
// that have since been deleted, of which its successor has never known.
func (s *Source) undoLateWrites(ctx context.Context, from time.Time) error {
	if err := s.outbox.Drain(ctx); err != nil {
		return err
	}
	return feed.InStore(ctx, s.notes, s.board, func(ctx context.Context, db *clickhouse.DB) error {
		return s.config.ask(ctx, db, request{Copy: true, From: from})
	})
}

// Forget drops a checkpoint's place, so that a pipeline starts afresh.
func Forget(ctx context.Context, db *clickhouse.DB, key string) error {
	return cdc.Forget(ctx, db, key)
}
