package poll

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// reader is the one loop that reads. It stays on one connection, so that what it has checked about the
// database holds for all that it then reads. Each step can be repeated after an error.
type reader struct {
	*Source
	claim *claim
	state State
	*Place
	conn *sql.Conn

	// clock is the source's at clockAt.
	clock, clockAt time.Time
	yearOffset     int
	register       *table
	// rest is how many times as long as its statements took a repeated read waits: zero unless no index
	// serves them. owed is that wait for the present step.
	rest     int
	owed     time.Duration
	catalogs map[mssql.Name]*catalog
	started  bool
	// doubted is whether the domain was last marked as held, or nil.
	doubted *bool

	window window
	hours  hours
	checks checks
	piece  *piece
	// unfinished says that a piece has been begun, and may have been given up.
	unfinished bool

	nextLook, nextPoll time.Time
}

func newReader(s *Source, c *claim) *reader {
	state := c.published()
	return &reader{Source: s, claim: c, state: state, Place: state.Poll, catalogs: map[mssql.Name]*catalog{}, window: window{unswept: true}}
}

// run reconnects until ctx ends, a batch is rejected or an error is fatal.
func (r *reader) run(ctx context.Context) error {
	// What an earlier reader left in flight must not arrive after this one's sweeps.
	if err := r.outbox.Flush(ctx); err != nil {
		return err
	}
	pause := when.Pauses(100*time.Millisecond, 5*time.Second)
	for {
		err := r.connectAndRead(ctx, pause.Reset)
		if ctx.Err() != nil || feed.IsFatal(err) || errors.Is(err, feed.ErrRejected) {
			return err
		}
		// A mistake in the set-up ends a first start. The same error later is a server in trouble.
		class, fresh := r.server.class(err), r.Register == ""
		if class == mssql.Login && !r.loggedIn || fresh && class != mssql.Transient && class != mssql.Busy {
			return feed.Fatal(r.server.explain(err))
		}
		if class != mssql.Busy { // That shows as lag.
			r.board.WaitFor(r.server.explain(err).Error())
		}
		if err := when.Sleep(ctx, pause.NextBackOff()); err != nil {
			return err
		}
	}
}

func (r *reader) connectAndRead(ctx context.Context, worked func()) (err error) {
	connecting, cancel := context.WithTimeout(ctx, r.config.QueryTimeout)
	defer cancel()
	if r.conn, err = r.server.Conn(connecting); err != nil {
		return err
	}
	defer func() { _ = r.conn.Close() }()
	r.loggedIn, r.nextLook = true, time.Time{}
	if err := r.server.prepare(connecting, r.conn); err != nil {
		return err
	}
	for {
		looked := !time.Now().Before(r.nextLook)
		if err := r.step(ctx); err != nil {
			return err
		}
		if !looked {
			worked()
		}
		r.show()
	}
}

// step does what is most urgent, or waits for something to be.
func (r *reader) step(ctx context.Context) error {
	r.owed = 0
	switch now := time.Now(); {
	case !now.Before(r.nextLook):
		return r.look(ctx)
	case !now.Before(r.nextPoll):
		return r.poll(ctx)
	case len(r.Copies) > 0:
		return r.copyPage(ctx)
	}
	due, err := r.checkPage(ctx)
	if err != nil {
		return err
	}
	return when.Sleep(ctx, min(time.Until(due), time.Until(r.nextLook), time.Until(r.nextPoll)))
}

func (r *reader) show() {
	r.claim.publish(r.state)
	r.board.Snapshot(r.Whole, r.Rows, max(r.Rows, r.Estimate))
	r.board.Update(func(s *feed.Status) {
		if !r.Passed.IsZero() { // By this machine's clock.
			s.Confirmed = r.Passed.Add(r.clockAt.Sub(r.clock))
		}
	})
}

// now returns the source's clock.
func (r *reader) now() time.Time { return r.clock.Add(time.Since(r.clockAt)) }

// asWritten returns a time as the register would hold it.
func (r *reader) asWritten(t time.Time) time.Time {
	return t.AddDate(r.yearOffset, 0, 0).Truncate(time.Second)
}

// stamp returns the position of a read that is about to begin.
func (r *reader) stamp() change.Position {
	r.state.Run = nextStamp(r.state.Run, r.now())
	return position(r.state.Epoch, r.state.Run)
}

// next reads a page of the register.
func (r *reader) next(ctx context.Context, c *cursor, limit int) ([]row, error) {
	began := time.Now()
	rows, err := r.register.next(ctx, r.conn, c, limit)
	r.owed += time.Duration(r.rest) * time.Since(began)
	return rows, err
}

// send hands on rows of a table, which were read after a position was taken.
func (r *reader) send(ctx context.Context, t *table, op byte, at change.Position, rows []row, backlog bool) error {
	if len(rows) == 0 {
		return nil
	}
	var events feed.Events
	at.Snapshot = op == 'r'
	around := t.origin.Envelope(op, at, r.now())
	for _, row := range rows {
		events.Add(around, row.image)
	}
	r.HadRows = r.HadRows || t == r.register
	return r.outbox.Put(ctx, feed.Batch{
		Events: events.All, Backlog: backlog, Database: t.origin.Database, Schema: t.origin.Schema, Table: t.origin.Table, Key: feed.KeyNames(t.Key),
	})
}

func (r *reader) inStore(ctx context.Context, use func(context.Context, *clickhouse.DB) error) error {
	return feed.InStore(ctx, r.notes, r.board, use)
}

// persist returns once the state is safe in ClickHouse.
func (r *reader) persist(ctx context.Context) error {
	r.claim.publish(r.state)
	for {
		err := r.claim.save(ctx)
		if err == nil || errors.Is(err, checkpoint.ErrReplaced) {
			return err
		}
		r.board.Reading(fmt.Sprintf("ClickHouse, which keeps the checkpoint: %v", err))
		if err := when.Sleep(ctx, feed.Tick(r.config.TakeoverAfter)); err != nil {
			return err
		}
	}
}

// unsureFrom returns the earliest time of writing that this reader may have sent lately.
func (r *reader) unsureFrom() time.Time {
	from := r.Floor
	if len(r.Copies) > 0 && r.Copies[0].From.Before(from) {
		from = r.Copies[0].From
	}
	return from
}
