package cdc

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// blockedRetry is how soon a table that cannot be read is looked at again.
const blockedRetry = 2 * time.Second

// reader is the one loop that reads: a page of each table's changes, then a chunk of a snapshot.
//
// It stays on one connection. A restore or a failover ends every connection, so what it has checked
// about the database on connecting holds for all that it then reads; a pool would reconnect unseen.
type reader struct {
	*session
	conn     *sql.Conn
	database mssql.Database
	// progress is what has been read, which is ahead of what the ledger counts as stored.
	progress Progress
	tables   []*table
	// wake tells an idle reader that a sweep has ended.
	wake chan struct{}
}

func newReader(s *session) *reader {
	r := &reader{session: s, wake: make(chan struct{}, 1)}
	r.progress, _ = s.ledger.get()
	for _, name := range s.config.Tables {
		r.tables = append(r.tables, &table{name: name, key: feed.TableKey(name)})
	}
	return r
}

// run reconnects until ctx ends or an error is fatal.
func (r *reader) run(ctx context.Context) error {
	pause := when.Pauses(100*time.Millisecond, 10*time.Second)
	for {
		err := r.connectAndRead(ctx, pause.Reset)
		if ctx.Err() != nil || feed.IsFatal(err) {
			return err
		}
		// A mistake in the set-up ends a first start. The same error later is a server in trouble.
		class, fresh := mssql.Classify(err), len(r.progress.Tables) == 0
		if !errors.Is(err, errStoreAway) {
			err = fmt.Errorf("SQL Server at %s: %w", r.db.Address, mssql.Explain(err))
		}
		if class == mssql.Login && !r.loggedIn || fresh && (class == mssql.NoDatabase || class == mssql.Denied) {
			return feed.Fatal(err)
		}
		r.status.WaitFor(err.Error())
		if err := when.Sleep(ctx, pause.NextBackOff()); err != nil {
			return err
		}
	}
}

func (r *reader) connectAndRead(ctx context.Context, worked func()) (err error) {
	if r.conn, err = bounded(ctx, r, r.db.Conn); err != nil {
		return err
	}
	defer func() { _ = r.conn.Close() }()
	r.loggedIn = true
	for _, t := range r.tables {
		t.forget()
	}
	for due := time.Now(); ; worked() {
		if !time.Now().Before(due) {
			if err := r.check(ctx); err != nil {
				return err
			}
			due = time.Now().Add(r.config.CheckInterval)
		}
		busy, err := r.round(ctx)
		if err != nil {
			return err
		}
		var blocked []string
		for _, t := range r.tables {
			if t.blocked != "" {
				blocked = append(blocked, t.blocked)
			}
			if t.stale {
				due = time.Now()
			}
		}
		r.status.Reading(strings.Join(blocked, "; "))
		if len(blocked) > 0 && time.Until(due) > blockedRetry {
			due = time.Now().Add(blockedRetry)
		}
		if !busy {
			if err := r.idle(ctx, due); err != nil {
				return err
			}
		}
	}
}

func (r *reader) idle(ctx context.Context, until time.Time) error {
	if !r.database.CDCEnabled {
		return when.Sleep(ctx, time.Until(until))
	}
	return pollerOf(r.db.Address).wait(ctx, r.progress.Anchor.LSN, r.config.PollInterval, until, r.wake, func() (change.LSN, error) {
		return query(ctx, r, mssql.MaxLSN)
	})
}

// round reads a little of everything, and reports whether there is more to read at once.
func (r *reader) round(ctx context.Context) (busy bool, err error) {
	// The upper bound comes first: a scan of the log fills all change tables before it shows here.
	var top mssql.Entry
	if r.database.CDCEnabled {
		if top, err = query(ctx, r, mssql.NewestEntry); err != nil {
			return false, err
		}
	}
	if top.LSN.Compare(r.progress.Anchor.LSN) > 0 {
		r.progress.Anchor = top
	}
	if err := r.planAll(ctx, top.LSN); err != nil {
		return false, err
	}
	var smallest *table
	for _, t := range r.tables {
		if t.blocked != "" {
			continue
		}
		more, err := r.readChanges(ctx, t, top.LSN)
		if err = r.isolateFailure(t, err); err != nil {
			return false, err
		}
		busy = busy || more
		// Small tables first: a catalog's names are wanted long before a register ends.
		if s := r.state(t).Snapshot; s.Phase == Reading && t.blocked == "" && !t.stale &&
			(smallest == nil || s.Estimate < r.state(smallest).Snapshot.Estimate) {
			smallest = t
		}
		r.tendSweep(ctx, t)
	}
	if smallest != nil {
		return true, r.isolateFailure(smallest, r.readSnapshot(ctx, smallest))
	}
	return busy, nil
}

// readChanges delivers a page of a table's changes up to top, and reports whether more are waiting.
func (r *reader) readChanges(ctx context.Context, t *table, top change.LSN) (bool, error) {
	state := r.state(t)
	source, until := t.instanceFor(state.Cursor, top)
	if source.Name != state.Instance {
		if state.Instance != "" {
			r.log.Infof("%s: moved on from the capture instance %s to %s; the old one can be disabled", t.name, state.Instance, source.Name)
		}
		// Instances need not number a transaction's commands alike, so it is read from its start.
		state.Instance, state.Cursor = source.Name, mssql.Before(state.Cursor.Wanted())
	}
	wanted := state.Cursor.Wanted()
	if wanted.Compare(until) > 0 {
		if state.Instance != r.state(t).Instance {
			r.advance(t, state)
		}
		return false, nil
	}
	err := r.deliver(ctx, t, &state, func(ctx context.Context) (events [][]byte, more bool, err error) {
		events, state.Cursor, err = source.read(ctx, r.conn, state.Cursor, until, cmp.Or(r.config.Zone, r.database.Now.Location()))
		return events, state.Cursor != mssql.Cursor{Commit: until}, err
	}, func() bool { return source.Start.Compare(wanted) <= 0 })
	return r.state(t).Cursor != mssql.Cursor{Commit: top}, err
}

// pageReader returns a page of events, and whether more are waiting.
type pageReader func(context.Context) (events [][]byte, more bool, err error)

// deliver waits for room, reads, and hands the events on with the state that read left.
//
// Reading a change table has no range check, and clean-up or DDL can come in the middle of it. So
// only afterwards is it known whether the read counts: the table must be as it was described, and
// complete must hold for the instances' new bounds. Otherwise the next plan finds out what happened.
func (r *reader) deliver(ctx context.Context, t *table, state *Table, read pageReader, complete func() bool) error {
	if err := r.outbox.Reserve(ctx); err != nil {
		return err
	}
	var instances []mssql.Instance
	var more bool
	events, err := bounded(ctx, r, func(ctx context.Context) (events [][]byte, err error) {
		events, more, err = read(ctx)
		return events, err
	})
	if err == nil {
		instances, err = query(ctx, r, mssql.Instances)
	}
	valid := err == nil && t.confirm(instances) && complete()
	if !valid || len(events) == 0 {
		r.outbox.Unreserve()
		if valid {
			r.advance(t, *state)
		}
		return err
	}
	state.HadRows = true
	r.progress.Tables = r.progress.Tables.With(t.key, *state)
	r.outbox.Send(&feed.Batch{
		Database: r.database.Name, Schema: t.name.Schema, Table: t.name.Table, Key: feed.KeyNames(t.source.Key), Events: events, Backlog: more,
		Stored: r.ledger.add(r.progress), Lost: func() { r.end(feed.ErrRejected) },
	})
	return nil
}

// isolateFailure keeps one table's trouble from stopping the others.
func (r *reader) isolateFailure(t *table, err error) error {
	if err == nil {
		return nil
	}
	switch mssql.Classify(err) {
	case mssql.Missing, mssql.Denied:
		// Most likely a restructuring, which a fresh look will show. If it comes again, there is no hurry.
		again := time.Since(t.failedAt) < 3*blockedRetry
		t.failedAt = time.Now()
		if t.forget(); !again {
			return nil
		}
		if t.isNew && !r.state(t).HadRows && mssql.Classify(err) == mssql.Denied {
			return feed.Fatal(mssql.Explain(err))
		}
		t.stale, t.unreadable = false, mssql.Explain(err)
		t.blocked = t.unreadable.Error()
		return nil
	case mssql.Busy:
		r.log.Infof("%s: gave way to the application's locks, and will try again: %v", t.name, err)
		return nil
	default:
		return err
	}
}

func (r *reader) state(t *table) Table { return r.progress.Tables[t.key] }

// advance records progress that has no events.
func (r *reader) advance(t *table, state Table) <-chan struct{} {
	r.progress.Tables = r.progress.Tables.With(t.key, state)
	return r.ledger.advance(r.progress)
}

// bounded keeps a server that has stopped answering from holding the reader for ever.
func bounded[T any](ctx context.Context, r *reader, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, r.config.QueryTimeout)
	defer cancel()
	return call(ctx)
}

func query[T any](ctx context.Context, r *reader, call func(context.Context, mssql.Querier) (T, error)) (T, error) {
	return bounded(ctx, r, func(ctx context.Context) (T, error) { return call(ctx, r.conn) })
}
