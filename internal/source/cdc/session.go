package cdc

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// farewell bounds each of the last steps of a session: waiting for batches, and the final save.
const farewell = 5 * time.Second

var errReplicaChanged = errors.New("the output writes to another replica")

// session is one stretch of reading from a checkpoint that this process holds.
type session struct {
	*Source
	ledger ledger
	end    context.CancelCauseFunc
	// workers are all waited for before the session returns.
	workers sync.WaitGroup

	// mu guards the fields below, and Source.store.
	mu           sync.Mutex
	record       *Record
	savedVersion uint64
	savedAt      time.Time
	// markedHeld is the list of held tables that the domain's doubt was last set by.
	markedHeld *string
}

func newSession(source *Source, record *Record) *session {
	return &session{Source: source, record: record, ledger: ledger{stored: record.State.Progress}, savedAt: time.Now()}
}

// run returns why the session ended.
func (s *session) run(outer context.Context) error {
	ctx, end := context.WithCancelCause(outer)
	s.end = end
	s.workers.Go(func() { s.keep(ctx) })
	// What an earlier session left in flight must not arrive after this one's sweep.
	if s.outbox.Drain(ctx) == nil {
		s.workers.Go(func() { newMonitor(s).run(ctx) })
		end(newReader(s).run(ctx))
	}
	end(nil)
	s.workers.Wait()

	cause := context.Cause(ctx)
	if errors.Is(cause, errReplicaChanged) || errors.Is(cause, checkpoint.ErrReplaced) {
		return cause
	}
	waiting, cancel := context.WithTimeout(outer, farewell)
	defer cancel()
	_ = s.outbox.Drain(waiting) // what stays unacknowledged is read again
	last, cancel := context.WithTimeout(context.WithoutCancel(outer), farewell)
	defer cancel()
	if !errors.Is(cause, feed.ErrRejected) { // The next session follows at once.
		s.record.Holder = ""
	}
	if err := s.save(last, true); err != nil {
		s.log.Warnf("the last checkpoint was not saved, so the next start repeats some changes: %v", err)
	}
	return cause
}

// keep saves the checkpoint when it has moved, and often enough to keep the claim alive.
func (s *session) keep(ctx context.Context) {
	for when.Sleep(ctx, s.config.tick()) == nil {
		err := s.save(ctx, false)
		if ctx.Err() == nil {
			s.status.WarnOf(warnCheckpoint, err)
		}
	}
}

// persist returns once progress that the ledger has reached is safe in ClickHouse.
func (s *session) persist(ctx context.Context, reached <-chan struct{}) error {
	select {
	case <-reached:
	case <-ctx.Done():
		return ctx.Err()
	}
	for s.save(ctx, true) != nil {
		if err := when.Sleep(ctx, s.config.tick()); err != nil {
			return err
		}
	}
	return nil
}

// inStore runs statements on the connection that keeps the checkpoint.
func (s *session) inStore(ctx context.Context, use func(context.Context, *clickhouse.DB) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.Do(ctx, use)
}

func (s *session) save(ctx context.Context, now bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	progress, version := s.ledger.get()
	showStored(s.status, progress, s.config.Tables)
	err := s.store.Do(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		state := &s.record.State
		// The replica is read after the progress, so it is no older than any batch that this counts.
		replica := s.pipeline.Replica()
		if replica != "" {
			replica += " " + db.Address
		}
		if replica != "" && state.Replica != "" && replica != state.Replica {
			return errReplicaChanged
		}
		if err := s.markHeld(ctx, db, progress); err != nil {
			return err
		}
		moved := version != s.savedVersion || replica != "" && state.Replica == ""
		if !now && !moved && time.Since(s.savedAt) < s.config.TakeoverAfter/4 {
			return nil
		}
		state.Progress = progress
		if replica != "" {
			state.Replica = replica
			state.Age(min(time.Since(s.savedAt), s.config.TakeoverAfter/2), s.config.RewindMargin)
		} else {
			state.Age(0, s.config.RewindMargin)
		}
		if err := s.record.Save(ctx, db); err != nil {
			return err
		}
		s.savedVersion, s.savedAt = version, time.Now()
		return nil
	})
	if errors.Is(err, errReplicaChanged) || errors.Is(err, checkpoint.ErrReplaced) {
		s.end(err)
	}
	if err != nil {
		return fmt.Errorf("the checkpoint cannot be saved: %w", err)
	}
	return nil
}
