package cdc

import (
	"context"
	"errors"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

func (c Config) tick() time.Duration { return feed.Tick(c.TakeoverAfter) }

func (s *Source) newLease() *feed.Lease[State] {
	return &feed.Lease[State]{
		Key: s.config.CheckpointKey, TakeoverAfter: s.config.TakeoverAfter, Store: s.store, Board: s.status,
		Adopt: func(ctx context.Context, db *clickhouse.DB, state *State) error {
			return Inherit(ctx, db, s.config, state)
		},
		CheckStandby: func(ctx context.Context, saved State) error { return s.checkStandby(ctx, saved.Progress) },
	}
}

// checkStandby refuses a standby that has a wrong login or a copy of the database when it starts, and not on
// the day when it is needed. A server that does not answer is asked again later.
func (s *Source) checkStandby(ctx context.Context, saved Progress) error {
	if s.loggedIn || len(saved.Tables) == 0 || time.Since(s.vettedAt) < s.config.CheckInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, farewell)
	defer cancel()
	database, err := mssql.ReadDatabase(ctx, s.db)
	if err == nil {
		s.loggedIn, err = true, Recognize(ctx, s.db, database, saved)
	}
	switch s.vettedAt = time.Now(); {
	case errors.Is(err, ErrOtherDatabase):
		return err
	case err != nil && mssql.Classify(err) == mssql.Login:
		return feed.Fatalf("SQL Server at %s: %w", s.db.Address, mssql.Explain(err))
	}
	return nil
}

// lead runs sessions for as long as this process holds the checkpoint.
func (s *Source) lead(ctx context.Context, record Record) error {
	for {
		err := newSession(s, &record).run(ctx)
		switch {
		case errors.Is(err, feed.ErrRejected):
		case errors.Is(err, errReplicaChanged):
			s.log.Warnf("ClickHouse's replica has changed: reading the last %s or more again, in case the new one lacks them", s.config.RewindMargin)
			record.State.Rewind()
			record.State.Replica = ""
		case errors.Is(err, checkpoint.ErrReplaced):
			s.lease.Lose()
			return s.undoLateWrites(ctx, record.State.Run)
		default:
			return err
		}
	}
}

// undoLateWrites undoes the one harm that a process which wakes up late can do. Its last batches may hold rows
// that were deleted in a gap, and arrive after its successor has swept. So it repeats such a sweep.
// One that is not yet saved as due will run after these batches anyway.
func (s *Source) undoLateWrites(ctx context.Context, knownRun uint64) error {
	if err := s.outbox.Drain(ctx); err != nil {
		return err
	}
	for {
		var record Record
		err := s.store.Do(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
			record, err = Load(ctx, db, s.config.CheckpointKey)
			return err
		})
		for _, name := range s.config.Tables {
			last := record.State.Tables[feed.TableKey(name)].Snapshot
			if err == nil && last.Run > knownRun && last.Sweep && last.Phase != Reading && time.Since(last.Began) < maxSweepAge {
				_, err = s.pipeline.Sweep(ctx, name, last.Position(record.State.Epoch), last.Began)
			}
		}
		if !clickhouse.Transient(err) {
			return err
		}
		if err := when.Sleep(ctx, s.config.tick()); err != nil {
			return err
		}
	}
}
