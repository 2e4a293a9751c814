package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// fatalError is an error that no retry mends.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks an error as one that only an operator can mend.
func Fatal(err error) error { return fatalError{err} }

// Fatalf is Fatal for a new error.
func Fatalf(format string, args ...any) error { return Fatal(fmt.Errorf(format, args...)) }

// IsFatal reports whether an error has been marked by Fatal.
func IsFatal(err error) bool {
	_, ok := errors.AsType[fatalError](err)
	return ok
}

// Lease is a process's way to a checkpoint whose state is an S.
type Lease[S any] struct {
	Key           string
	TakeoverAfter time.Duration
	Store         *coredb.Conn
	Board         *Board
	// Adopt makes a free checkpoint this pipeline's, before it is claimed.
	Adopt func(context.Context, *clickhouse.DB, *S) error
	// CheckStandby is called at each look while another process holds it, and may end the wait with an error.
	CheckStandby func(context.Context, S) error

	replaced bool
}

// Tick is how often a checkpoint is saved while it moves, and how often a standby looks at it.
func Tick(takeoverAfter time.Duration) time.Duration { return min(time.Second, takeoverAfter/4) }

// Lose notes that a save has met checkpoint.ErrReplaced.
func (l *Lease[S]) Lose() {
	l.replaced = true
	l.Board.StandBy("checkpoint was taken over by another process or changed by a command")
}

// Acquire waits until the checkpoint has no live holder, and claims it.
func (l *Lease[S]) Acquire(ctx context.Context) (record checkpoint.Record[S], err error) {
	// After an outage of ClickHouse every claim looks old, so its holder gets time to renew it.
	var lastOutage time.Time
	for reached := l.replaced; ; {
		var held bool
		err := l.Store.Do(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
			if record, err = checkpoint.Load[S](ctx, db, l.Key); err != nil {
				return err
			}
			expired := record.Age > l.TakeoverAfter && time.Since(lastOutage) > l.TakeoverAfter/2
			// Once replaced, a process no longer trusts its own view of who is alive.
			held = record.Holder != "" && !expired && (l.replaced || !record.HolderExited())
			if held {
				return nil
			}
			if record.Holder != "" {
				l.Board.log.Infof("taking over checkpoint %q from %s, which last wrote it %s ago", record.Key, record.Holder, record.Age.Round(time.Second))
			}
			if err := l.Adopt(ctx, db, &record.State); err != nil {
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
			l.Board.StandBy(fmt.Sprintf("%s holds checkpoint %q", record.Holder, record.Key))
			if err := l.CheckStandby(ctx, record.State); err != nil {
				return record, err
			}
		case err == nil:
			l.Board.Update(func(s *Status) { s.State, s.Detail = health.Starting, "" })
			return record, nil
		case errors.Is(err, checkpoint.ErrReplaced):
		case errors.Is(err, checkpoint.ErrUnreadable), !clickhouse.Transient(err) && !reached:
			return record, Fatal(err)
		default:
			l.Board.WaitFor(fmt.Sprintf("ClickHouse, which keeps the checkpoint: %v", err))
			lastOutage = time.Now()
		}
		if err := when.Sleep(ctx, Tick(l.TakeoverAfter)); err != nil {
			return record, err
		}
	}
}

// InStore runs statements in ClickHouse, and waits out its outages. Any other failure is fatal.
func InStore(ctx context.Context, conn *coredb.Conn, board *Board, use func(context.Context, *clickhouse.DB) error) error {
	for {
		err := conn.Do(ctx, use)
		switch {
		case err == nil, errors.Is(err, checkpoint.ErrReplaced):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case !clickhouse.Transient(err) && !errors.Is(err, context.DeadlineExceeded):
			return Fatal(err)
		}
		board.Reading(fmt.Sprintf("ClickHouse: %v", err))
		if err := when.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}
