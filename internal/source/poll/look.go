package poll

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// unindexedRest keeps each kind of read on a register that lacks its index to a tenth of the time.
const unindexedRest = 9

// look is the step that comes first on each connection, and then once in a check interval.
func (r *reader) look(ctx context.Context) error {
	if err := r.describe(ctx); err != nil {
		return err
	}
	began := r.now()
	if !r.started {
		if err := r.start(ctx); err != nil {
			return err
		}
	}
	r.board.Reading("")
	for _, step := range []func(context.Context) error{r.heed, r.review} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	readCatalogs, err := r.readCatalogs(ctx)
	if err != nil {
		return err
	}
	readWindow, err := r.readWindow(ctx)
	if err != nil {
		return err
	}
	if readCatalogs && readWindow {
		r.Checked = began
	}
	// However long this took, the other steps get their turn.
	r.nextLook = time.Now().Add(r.config.CheckInterval)
	return nil
}

// describe reads the database's identity and clock, and finds the tables as they are now.
func (r *reader) describe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.config.QueryTimeout)
	defer cancel()
	database, err := r.server.database(ctx, r.conn)
	if err != nil {
		return err
	}
	r.clock, r.clockAt = database.Now.UTC(), time.Now()
	if err := r.state.recognize(database.Identity, r.server.Address); err != nil {
		return err
	}
	register, others, err := describeAll(ctx, r.conn, r.server, &r.config, database.Name)
	if err != nil {
		return err
	}
	indexed, err := r.server.indexed(ctx, r.conn, register.Table, register.Columns[register.leadAt])
	if err != nil {
		return err
	}
	if !indexed && r.rest == 0 {
		r.log.Warnf("%s: the reads pause in between, so as not to load 1C", unindexed(register))
	}
	r.register, r.rest = register, map[bool]int{false: unindexedRest}[indexed]
	for _, t := range others {
		if r.catalogs[t.listed] == nil {
			r.catalogs[t.listed] = &catalog{}
		}
		r.catalogs[t.listed].table = t
	}
	if r.Register != "" && (r.Register != register.identity() || r.state.Database != database.Identity) {
		r.log.Infof("%s has been restructured or restored: checking all its rows", register.Name)
		r.Wanted, r.piece = r.now(), nil
		r.checks.restart()
	}
	r.state.Database, r.Address, r.Register = database.Identity, r.server.Address, register.identity()
	return nil
}

func unindexed(register *table) string {
	return fmt.Sprintf("%s has no index that begins with %s, which the standard register has, so each read goes through all its rows",
		register.Name, register.Columns[register.leadAt].Name)
}

// describeAll takes the first table that has the column written_at for the register.
func describeAll(ctx context.Context, q mssql.Querier, s *Server, c *Config, database string) (register *table, others []*table, _ error) {
	for _, name := range c.Tables {
		t, err := describe(ctx, q, s, c, database, name)
		if err != nil {
			return nil, nil, err
		}
		written, has := t.Column(c.WrittenAt)
		switch {
		case !has || register != nil:
			others = append(others, t)
		case written.Kind() != mssql.Time:
			return nil, nil, feed.Fatalf("written_at is %s, which is of the type %s: name the column of ДатаЗаписи", written.Name, written.Type)
		default:
			t.lead(written)
			register = t
		}
	}
	if register == nil {
		return nil, nil, fmt.Errorf("none of the tables has the column %s that written_at names: %w", c.WrittenAt, errUnready)
	}
	return register, others, nil
}

// start takes up a saved place. Nothing is known of what was sent from its floor on, so that is copied.
func (r *reader) start(ctx context.Context) (err error) {
	if r.yearOffset, err = yearOffsetOf(ctx, r.conn, r.register); err != nil {
		return err
	}
	var exports int64
	err = r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		exports, err = r.pipeline.Exports(ctx, db)
		return errors.Join(err, r.hours.load(ctx, db, r.config), r.config.markPolled(ctx, db))
	})
	if err != nil {
		return err
	}
	columns := slices.Concat(slices.Collect(maps.Values(r.config.Columns))...)
	unread := slices.ContainsFunc(columns, func(column string) bool {
		return !slices.ContainsFunc(r.Columns, func(known string) bool { return strings.EqualFold(known, column) })
	})
	slices.Sort(columns)
	// An export may have brought rows that were deleted before a poll could see them.
	r.Resync = r.Resync || r.config.Snapshot && (unread || exports != r.Exports || !r.Since.IsZero())
	r.Columns, r.Exports = columns, exports

	saved := r.Floor
	r.Floor = r.asWritten(r.now().Add(-r.config.Overlap))
	switch {
	case r.config.Snapshot:
		r.Since = time.Time{}
	case saved.IsZero():
		r.Since = r.Floor
	}
	r.restartFrom(saved)
	// A copy that a crash cut short may have sent rows.
	r.Clean = r.Clean && saved.IsZero()
	r.started = true
	return nil
}

// yearOffsetOf goes by the register's oldest row where the pipeline does not say.
func yearOffsetOf(ctx context.Context, q mssql.Querier, register *table) (int, error) {
	if offset := register.config.YearOffset; offset != nil {
		return *offset, nil
	}
	afterEmptyDate := time.Date(2002, 1, 1, 0, 0, 0, 0, time.UTC)
	rows, err := register.next(ctx, q, &cursor{filter: register.written(afterEmptyDate, time.Time{})}, 1)
	if len(rows) > 0 && rows[0].written.Year() > 3000 {
		return 2000, err
	}
	return 0, err
}

// restartFrom forgets what is known of the rows written from a time on, and of the window.
func (r *reader) restartFrom(from time.Time) {
	if r.Floor.Before(from) {
		from = r.Floor
	}
	r.hours.dropFrom(r.Floor)
	r.enqueue(from, r.Floor)
	r.window.unswept = true
}

// heed takes up what other processes have asked for.
func (r *reader) heed(ctx context.Context) error {
	var requests map[string]request
	err := r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		requests, err = r.config.requests().All(ctx, db)
		return err
	})
	if err != nil || len(requests) == 0 {
		return err
	}
	for _, asked := range requests {
		if asked.Copy {
			r.resend(asked.From)
		} else {
			r.Wanted = r.now()
		}
	}
	if err := r.persist(ctx); err != nil {
		return err
	}
	return r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		return r.config.requests().Remove(ctx, db, slices.Collect(maps.Keys(requests))...)
	})
}

// resend has the catalogs, and the rows written from a time on, copied again.
func (r *reader) resend(from time.Time) {
	r.restartFrom(from)
	for _, c := range r.catalogs {
		c.rows = nil
	}
}

// review finds the reasons to copy more than a check would.
func (r *reader) review(ctx context.Context) error {
	if replica := r.pipeline.Replica(); replica != "" {
		if r.state.Replica != "" && r.state.Replica != replica {
			r.log.Warnf("ClickHouse's replica has changed: reading the latest rows again, in case the new one lacks them")
			r.Resync = r.Resync || r.Checked.Sub(r.CopiedAt) < r.config.RewindMargin
			r.resend(r.asWritten(r.Checked.Add(-r.config.RewindMargin - r.config.Overlap)))
		}
		r.state.Replica = replica
	}
	if now := r.asWritten(r.now()); now.Before(r.Floor) { // The source's clock has been put back.
		r.Floor = now.Add(-r.config.Overlap).Truncate(time.Second)
		r.restartFrom(r.Floor)
	}
	if err := r.reviewHold(ctx); err != nil || !r.Resync {
		return err
	}
	counting, cancel := context.WithTimeout(ctx, r.config.QueryTimeout)
	defer cancel()
	estimate, err := r.server.estimate(counting, r.conn, r.register.Table)
	if err != nil {
		return err
	}
	r.Resync, r.Whole, r.Rows, r.Estimate, r.PassBegan = false, true, 0, estimate, r.now()
	r.resend(time.Time{})
	r.log.Infof("%s: reading all rows", r.register.Name)
	return r.persist(ctx)
}
