package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// maxSweepAge is how long a snapshot may be used to remove rows. A sweep goes by the output's log of
// changes, and would take a row whose entry has expired for one that the snapshot did not see.
const maxSweepAge = 5 * 24 * time.Hour

// beginSnapshot starts a table's snapshot. With jump the changes before it are given up, and with
// sweep the stored rows that it does not see will be removed.
func (r *reader) beginSnapshot(ctx context.Context, t *table, state Table, top change.LSN, jump, sweep bool) error {
	ctx, cancel := context.WithTimeout(ctx, r.config.QueryTimeout)
	defer cancel()
	at, began, err := SnapshotPosition(ctx, r.conn, r.progress.Epoch, r.progress.Run)
	if err != nil {
		return err
	}
	estimate, err := mssql.EstimateRows(ctx, r.conn, t.source)
	if err != nil {
		return err
	}
	// All three were committed before the scan. Capture may not have reached a new instance's start yet.
	commit := slices.MaxFunc([]change.LSN{top, mssql.Before(t.newest().Start).Commit, state.Cursor.Commit}, change.LSN.Compare)
	if jump {
		state.Cursor, state.Instance = mssql.Cursor{Commit: commit}, ""
	}
	state.Source, state.ObjectID, state.Columns, state.Resync = t.source.Name.String(), t.source.ID, lower(t.mapped), false
	state.Snapshot = Snapshot{
		Phase: Reading, Commit: commit, Run: at.Run, Began: began, Estimate: estimate,
		Sweep: sweep || state.Snapshot.Unfinished() && state.Snapshot.Sweep,
	}
	r.progress.Run, t.scan = at.Run, nil
	if t.sweep != nil {
		t.sweep.cancel()
		t.sweep = nil
	}
	r.advance(t, state)
	r.log.Infof("%s: snapshot of about %d rows begins at %s", t.source.Name, estimate, commit)
	return nil
}

// readSnapshot delivers the next chunk of a table.
func (r *reader) readSnapshot(ctx context.Context, t *table) (err error) {
	state := r.state(t)
	snapshot := &state.Snapshot
	if t.scan == nil {
		t.scan, err = newScan(r.database.Name, t.source, t.newest().capture.Columns, ScanOptions{
			Table: t.name, Position: snapshot.Position(r.progress.Epoch), Time: snapshot.Began, Rows: r.config.BatchRows, Format: r.config.Format,
		})
		if err != nil {
			return err
		}
	}
	if order := orderOf(t.source); !slices.Equal(order, snapshot.Order) {
		snapshot.Order, snapshot.After, snapshot.Rows = order, nil, 0
	}
	err = r.deliver(ctx, t, &state, func(ctx context.Context) ([][]byte, bool, error) {
		events, after, last, err := t.scan.read(ctx, r.conn, snapshot.After)
		snapshot.After, snapshot.Rows = after, snapshot.Rows+uint64(len(events))
		if last {
			finish(&state)
		}
		return events, !last, err
	}, func() bool { return true })
	if now := r.state(t).Snapshot; now.Phase != Reading {
		t.scan = nil
		r.log.Infof("%s: snapshot of %d rows is read", t.source.Name, now.Rows)
	}
	return err
}

// orderOf describes the index that a snapshot's saved key belongs to.
func orderOf(table mssql.Table) []string {
	order := feed.KeyNames(table.Order)
	for i, column := range table.Order {
		if column.Descending {
			order[i] += " DESC"
		}
	}
	return order
}

// finish decides whether a snapshot that has been read may remove rows. An empty table is more
// likely an accident than the truth, so it never does unasked.
func finish(state *Table) {
	snapshot := &state.Snapshot
	if snapshot.Sweep && snapshot.Rows == 0 {
		snapshot.Sweep, state.Held = state.AllowEmpty, state.HadRows && !state.AllowEmpty
		state.HadRows = state.Held
	}
	snapshot.Sweep = snapshot.Sweep && !state.Held
	snapshot.Phase, snapshot.Order, snapshot.After, state.AllowEmpty = Done, nil, nil, false
	if snapshot.Sweep {
		snapshot.Phase = Sweeping
	}
}

// sweep is one attempt to remove vanished rows, which runs beside the stream.
type sweep struct {
	cancel context.CancelFunc
	done   chan struct{}

	removed uint64
	err     error
	ended   time.Time
}

// tendSweep starts a sweep that is due, and collects one that has ended.
func (r *reader) tendSweep(ctx context.Context, t *table) {
	state := r.state(t)
	if state.Snapshot.Phase != Sweeping {
		return
	}
	if t.sweep == nil {
		t.sweep = r.startSweep(ctx, t, state.Snapshot)
	}
	select {
	case <-t.sweep.done:
	default:
		return
	}
	switch err := t.sweep.err; {
	case errors.Is(err, feed.ErrCannotSweep):
		r.log.Warnf("%s: rows that were deleted during the gap stay downstream, until `apdex-stream verify --repair` is run there: %v", t.name, err)
	case err != nil:
		r.status.WarnOf(warnSweep, fmt.Errorf("the rows that vanished from %s are not removed yet: %w", t.name, err))
		if time.Since(t.sweep.ended) >= r.config.CheckInterval {
			t.sweep = nil
		}
		return
	default:
		r.status.Swept(t.sweep.removed)
		r.log.Infof("%s: removed %d stored rows that the source no longer has", t.name, t.sweep.removed)
	}
	r.status.WarnOf(warnSweep, nil)
	t.sweep, state.Snapshot.Phase = nil, Done
	r.advance(t, state)
}

func (r *reader) startSweep(ctx context.Context, t *table, snapshot Snapshot) *sweep {
	ctx, cancel := context.WithTimeout(ctx, maxSweepAge-r.database.Now.Sub(snapshot.Began))
	s := &sweep{cancel: cancel, done: make(chan struct{})}
	reached, at := r.ledger.advance(r.progress), snapshot.Position(r.progress.Epoch)
	r.workers.Go(func() {
		defer cancel()
		if s.err = r.persist(ctx, reached); s.err == nil {
			s.removed, s.err = r.pipeline.Sweep(ctx, t.name, at, snapshot.Began)
		}
		if errors.Is(s.err, feed.ErrCannotSweep) {
			s.err = cmp.Or(r.markUnswept(ctx, t.name), s.err)
		}
		s.ended = time.Now()
		close(s.done)
		select {
		case r.wake <- struct{}{}:
		default:
		}
	})
	return s
}
