package poll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Stream is the way by which a database's rows reach the store.
type Stream interface {
	// Copied is that of source.Tables.
	Copied() source.Wait
	// Place refuses a database that the stored rows did not come from, and returns the position of a read that begins now.
	Place(ctx context.Context, s *Server, now mssql.Database) (change.Position, error)
	// Stored returns a wait that passes once all that the database has now is stored.
	Stored(ctx context.Context, s *Server, now mssql.Database) (source.Wait, error)
}

// Comparison is a database as a source.Tables. Of its Config it needs the tables, the timeout, and how to write values.
type Comparison struct {
	*Server
	Stream
	Config Config

	at       change.Position
	database mssql.Database
}

// Begin implements source.Tables.
func (c *Comparison) Begin(ctx context.Context) (_ change.Position, _ time.Time, err error) {
	if c.database, err = c.Server.database(ctx, c.Server); err != nil {
		return c.at, time.Time{}, c.explain(err)
	}
	c.at, err = c.Place(ctx, c.Server, c.database)
	return c.at, c.database.Now.UTC(), err
}

// TableIDs returns the ids of the tables that hold the rows now.
func (s *Server) TableIDs(ctx context.Context, names []mssql.Name) (ids []int64, _ error) {
	for _, name := range names {
		t, err := s.resolve(ctx, s, name)
		if err != nil {
			return nil, s.explain(err)
		}
		ids = append(ids, t.ID)
	}
	return ids, nil
}

// Scan implements source.Tables.
func (c *Comparison) Scan(ctx context.Context, s source.Scan, visit func([][]byte, uint64) error) error {
	at := slices.IndexFunc(c.Config.Tables, func(name mssql.Name) bool { return change.SameTable(name.Table, s.Table) })
	if at < 0 {
		return fmt.Errorf("the input does not list the table %q", s.Table)
	}
	t, page, estimate, err := c.open(ctx, c.Config.Tables[at], s)
	if err != nil {
		return c.explain(err)
	}
	around := t.origin.Envelope('r', c.at, c.database.Now)
	var events feed.Events
	for !page.done {
		rows, err := mssql.Retry(ctx, c.class, func() ([]row, error) { return t.next(ctx, c.Server, page, s.Rows) })
		if err != nil {
			return c.explain(err)
		}
		for _, row := range rows {
			events.Add(around, row.image)
		}
		if n := len(events.All); n > s.Rows/2 || page.done && n > 0 {
			if err := visit(events.Take(n), estimate); err != nil {
				return err
			}
		}
	}
	after, err := c.resolve(ctx, c.Server, t.listed)
	if err == nil && after.ID != t.ID {
		return fmt.Errorf("%s was restructured while it was read: try again", t.listed)
	}
	return c.explain(err)
}

// open reads a period by the index on its column, if there is one.
func (c *Comparison) open(ctx context.Context, name mssql.Name, s source.Scan) (_ *table, _ *cursor, estimate uint64, _ error) {
	t, err := describe(ctx, c.Server, c.Server, &c.Config, c.database.Name, name)
	if err != nil {
		return nil, nil, 0, err
	}
	if s.From == 0 && s.To == 0 {
		estimate, err = c.estimate(ctx, c.Server, t.Table)
		return t, &cursor{}, estimate, err
	}
	column, ok := t.Column(s.Column)
	if !ok {
		return nil, nil, 0, fmt.Errorf("%s has no column %s: %w", t.Name, s.Column, errUnready)
	}
	indexed, err := c.indexed(ctx, c.Server, t.Table, column)
	if indexed {
		t.lead(column)
	}
	var from, to any
	if s.From != 0 {
		from = s.From
	}
	if s.To != 0 {
		to = s.To
	}
	return t, &cursor{filter: between(column, from, to)}, 0, err
}

// End implements source.Tables.
func (c *Comparison) End(ctx context.Context) (time.Time, source.Wait, error) {
	now, err := c.Server.database(ctx, c.Server)
	if err != nil {
		return time.Time{}, nil, c.explain(err)
	}
	if now.Identity != c.database.Identity {
		return time.Time{}, nil, errors.New("the database was restored while it was read: try again")
	}
	stored, err := c.Stored(ctx, c.Server, now)
	return now.Now.UTC(), stored, err
}

// Polled is the Stream of a pipeline that polls.
type Polled struct {
	Config Config
	Store  *clickhouse.DB
}

// Copied implements Stream.
func (p Polled) Copied() source.Wait {
	return func(ctx context.Context) (source.Lag, error) {
		record, err := checkpoint.Load[State](ctx, p.Store, p.Config.CheckpointKey)
		const reason = "the pipeline has not read all rows yet"
		switch place := record.State.Poll; {
		case err != nil, place != nil && !place.Resync && !place.Whole:
			return source.Lag{}, err
		case record.Abandoned(p.Config.TakeoverAfter):
			return source.Lag{Reason: reason + ", and is not running: start it", Stuck: true}, nil
		}
		return source.Lag{Reason: reason}, nil
	}
}

// Place implements Stream.
func (p Polled) Place(ctx context.Context, s *Server, now mssql.Database) (change.Position, error) {
	record, err := p.Config.load(ctx, p.Store)
	if err != nil {
		return change.Position{}, err
	}
	return position(record.State.Epoch, nextStamp(record.State.Run, now.Now)), record.State.recognize(now.Identity, s.Address)
}

// Stored implements Stream. Only a whole pass finds every change, so the wait asks for one. With no
// pipeline at work nothing is on its way, and what differs does so for good.
func (p Polled) Stored(_ context.Context, _ *Server, now mssql.Database) (source.Wait, error) {
	asked := false
	return func(ctx context.Context) (source.Lag, error) {
		record, err := checkpoint.Load[State](ctx, p.Store, p.Config.CheckpointKey)
		place := record.State.Poll
		if err != nil || place == nil || record.Abandoned(p.Config.TakeoverAfter) ||
			place.Passed.After(now.Now) && place.Checked.After(now.Now) && len(place.Copies) == 0 {
			return source.Lag{}, err
		}
		if !asked {
			asked, err = true, p.Config.ask(ctx, p.Store, request{})
		}
		return source.Lag{Reason: "the pipeline is checking all rows of the source for changes"}, err
	}, nil
}
