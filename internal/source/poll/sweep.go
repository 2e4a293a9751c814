package poll

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

// sweep waits until all that was sent is stored. Then it removes the register's stored rows, written from
// one time up to another, that a read at a position did not see.
func (r *reader) sweep(ctx context.Context, at change.Position, from, to time.Time) error {
	if err := r.confirm(ctx, r.register); err != nil {
		return err
	}
	if r.Clean && !to.IsZero() {
		return r.outbox.Flush(ctx)
	}
	// An empty table is more likely an accident, or half of a restore, than the truth.
	empty, err := r.empty(ctx)
	if err != nil {
		return err
	}
	if empty && r.HadRows && !r.AllowEmpty {
		r.Held = true
		return errors.Join(r.showHold(ctx), r.outbox.Flush(ctx))
	}
	first := time.Unix(1, 0)
	if !from.IsZero() {
		from = later(from.AddDate(-r.yearOffset, 0, 0), first)
	}
	if !to.IsZero() {
		to = later(to.AddDate(-r.yearOffset, 0, 0), first)
	}
	return r.remove(ctx, r.register, at, from, to)
}

func (r *reader) remove(ctx context.Context, t *table, at change.Position, from, to time.Time) error {
	if err := r.outbox.Flush(ctx); err != nil {
		return err
	}
	removed, err := r.pipeline.Sweep(ctx, t.listed, at, r.now(), from, to)
	switch {
	case errors.Is(err, feed.ErrCannotSweep):
	case err != nil:
		return fmt.Errorf("remove the rows that %s has lost: %w", t.Name, err)
	case removed > 0:
		r.board.Swept(removed)
		r.log.Infof("%s: removed %d stored rows that the source no longer has", t.Name, removed)
	}
	return nil
}

// confirm fails if the rows are in another table by now, so that their absence from this one means nothing.
func (r *reader) confirm(ctx context.Context, t *table) error {
	ctx, cancel := context.WithTimeout(ctx, r.config.QueryTimeout)
	defer cancel()
	now, err := r.server.resolve(ctx, r.conn, t.listed)
	if err == nil && now.ID != t.ID {
		return fmt.Errorf("%s was replaced while it was read: %w", t.Name, errUnready)
	}
	return err
}

func (r *reader) empty(ctx context.Context) (bool, error) {
	rows, err := r.next(ctx, &cursor{}, 1)
	return len(rows) == 0, err
}

// reviewHold ends a hold once the register has rows again, or an operator has answered. All is then
// read anew, and the doubt stands until that is done.
func (r *reader) reviewHold(ctx context.Context) error {
	if r.Held {
		empty, err := r.empty(ctx)
		if err != nil {
			return err
		}
		if !empty || r.AllowEmpty {
			r.Held, r.Resync, r.HadRows = false, true, !empty
		}
	}
	return r.showHold(ctx)
}

func (r *reader) showHold(ctx context.Context) error {
	if r.doubted != nil && *r.doubted == r.Held || !r.Held && (r.Resync || r.Whole) {
		return nil
	}
	held := cdc.HeldDoubt(r.config.Destination.Name(), r.register.Name.String())
	err := r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		if !r.Held {
			r.board.WarnOf(feed.WarnSweepHeld, nil)
			return doubt.Clear(ctx, db, held.Domain, held.Kind)
		}
		r.board.WarnOf(feed.WarnSweepHeld, fmt.Errorf("%s: %s", held.Cause, held.Fix))
		return doubt.Raise(ctx, db, held)
	})
	if err == nil {
		r.doubted = new(r.Held)
	}
	return err
}
