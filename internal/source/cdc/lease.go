package cdc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// tick is how often the checkpoint is saved while it moves, and how often a standby looks at it.
func (c Config) tick() time.Duration { return min(time.Second, c.TakeoverAfter/4) }

// acquire waits until the checkpoint has no live holder, and claims it.
func (s *Source) acquire(ctx context.Context) (record Record, err error) {
	// After an outage of ClickHouse every claim looks old, so its holder gets time to renew it.
	var lastOutage time.Time
	for reached := s.replaced; ; {
		var held bool
		err := s.store.Do(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
			if record, err = Load(ctx, db, s.config.CheckpointKey); err != nil {
				return err
			}
			expired := record.Age > s.config.TakeoverAfter && time.Since(lastOutage) > s.config.TakeoverAfter/2
			// Once replaced, a process no longer trusts its own view of who is alive.
			held = record.Holder != "" && !expired && (s.replaced || !record.HolderExited())
			if held {
				return nil
			}
			if record.Holder != "" {
				s.log.Infof("taking over checkpoint %q from %s, which last wrote it %s ago", record.Key, record.Holder, record.Age.Round(time.Second))
			}
			if err := Inherit(ctx, db, s.config, &record.State); err != nil {
				return err
			}
			record.Claim()
			return record.Save(ctx, db)
		})
		switch {
		case ctx.Err() != nil:
			return record, ctx.Err()
		case held:
			reached = true
			s.status.standBy(fmt.Sprintf("%s holds checkpoint %q", record.Holder, record.Key))
			if err := s.checkStandby(ctx, record.State.Progress); err != nil {
				return record, err
			}
		case err == nil:
			s.status.lead()
			return record, nil
		case errors.Is(err, checkpoint.ErrReplaced):
		case errors.Is(err, checkpoint.ErrUnreadable), !clickhouse.Transient(err) && !reached:
			return record, fatalError{err}
		default:
			s.status.waitFor(fmt.Sprintf("ClickHouse, which keeps the checkpoint: %v", err))
			lastOutage = time.Now()
		}
		if err := when.Sleep(ctx, s.config.tick()); err != nil {
			return record, err
		}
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
		return fatalf("SQL Server at %s: %w", s.db.Address, mssql.Explain(err))
	}
	return nil
}

// lead runs sessions for as long as this process holds the checkpoint.
func (s *Source) lead(ctx context.Context, record Record) error {
	for {
		err := newSession(s, &record).run(ctx)
		switch {
		case errors.Is(err, errRejected):
		case errors.Is(err, errReplicaChanged):
			s.log.Warnf("ClickHouse's replica has changed: reading the last %s or more again, in case the new one lacks them", s.config.RewindMargin)
			record.State.Rewind()
			record.State.Replica = ""
		case errors.Is(err, checkpoint.ErrReplaced):
			s.replaced = true
			s.status.standBy("checkpoint was taken over by another process or changed by a command")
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
	if err := s.drain(ctx); err != nil {
		return err
	}
	for {
		var record Record
		err := s.store.Do(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
			record, err = Load(ctx, db, s.config.CheckpointKey)
			return err
		})
		for _, name := range s.config.Tables {
			last := record.State.Tables[TableKey(name)].Snapshot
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
