package cdc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	chunkTimeout = 5 * time.Minute
)

// Feed is the way by which a database's captured changes reach the store.
type Feed interface {
	// Recognize refuses a database that the stored rows did not come from, and returns the epoch and
	// the highest run that those rows may carry.
	Recognize(ctx context.Context, db *mssql.DB) (epoch uint16, lastRun uint64, err error)
	// Copied is that of source.Tables.
	Copied() source.Wait
	// Stored passes when all changes of the tables up to *until have been stored.
	Stored(db *mssql.DB, until *change.LSN) source.Wait
}

// Comparison is a captured database as a source.Tables. Its rows are read with no lock, after the LSN
// that they are stamped with, exactly as a snapshot's are.
type Comparison struct {
	*mssql.DB
	Feed
	Tables []mssql.Name
	// Options give the events' Format and Needs.
	Options ScanOptions
}

// Begin implements source.Tables.
func (c *Comparison) Begin(ctx context.Context) (change.Position, time.Time, error) {
	epoch, lastRun, err := c.Recognize(ctx, c.DB)
	if err == nil {
		c.Options.Position, c.Options.Time, err = SnapshotPosition(ctx, c.DB, epoch, lastRun)
	}
	if err == nil && c.Options.Position.Commit.IsZero() {
		err = fmt.Errorf("%s has captured nothing, so its rows cannot be placed among the stream's: run `apdex-stream doctor`", c.Address)
	}
	return c.Options.Position, c.Options.Time, mssql.Explain(err)
}

// Scan implements source.Tables.
func (c *Comparison) Scan(ctx context.Context, s source.Scan, visit func([][]byte, uint64) error) error {
	at := slices.IndexFunc(c.Tables, func(name mssql.Name) bool { return change.SameTable(name.Table, s.Table) })
	if at < 0 && (s.Table != "" || len(c.Tables) != 1) {
		return errors.New("with no onec_apdex, a pipeline can be checked only if it leads one source table to the output's `table`")
	}
	options := c.Options
	options.Table, options.Rows, options.Range = c.Tables[max(at, 0)], s.Rows, Range{Column: s.Column}
	if s.From != 0 {
		options.Range.From = s.From
	}
	if s.To != 0 {
		options.Range.To = s.To
	}
	opened, err := OpenScan(ctx, c.DB, options)
	if err != nil {
		return mssql.Explain(err)
	}
	var estimate uint64
	if s.From == 0 && s.To == 0 {
		estimate, _ = mssql.EstimateRows(ctx, c.DB, opened.Table) // It only shows progress.
	}
	scan := BySeeks(opened)
	for {
		events, err := c.next(ctx, scan, s.Rows)
		if err != nil {
			return mssql.Explain(err)
		}
		if len(events) == 0 {
			break
		}
		if err := visit(events, estimate); err != nil {
			return err
		}
	}
	after, err := mssql.Find(ctx, c.DB, options.Table.Candidates()...)
	if err == nil && after.ID != scan.Table.ID {
		err = fmt.Errorf("%s was restructured while it was read: try again", options.Table)
	}
	return err
}

// next joins small chunks until they have about that many rows. It returns none at the end of the table.
func (c *Comparison) next(ctx context.Context, scan *RangeScan, rows int) (all [][]byte, _ error) {
	for len(all) <= rows/2 {
		events, err := mssql.Retry(ctx, mssql.Classify, func() ([][]byte, error) {
			bounded, cancel := context.WithTimeout(ctx, chunkTimeout)
			defer cancel()
			events, err := scan.Next(bounded, c.DB)
			// The bare io.EOF is the end of the table. A cut connection's is wrapped, and must not pass for it.
			if err == nil || errors.Is(err, io.EOF) && errors.Unwrap(err) == nil {
				return events, nil
			}
			return nil, err
		})
		if err != nil || len(events) == 0 {
			return all, err
		}
		all = append(all, events...)
	}
	return all, nil
}

// End implements source.Tables.
func (c *Comparison) End(ctx context.Context) (time.Time, source.Wait, error) {
	// A restore in the middle of the scan would have mixed two pasts.
	if _, _, err := c.Recognize(ctx, c.DB); err != nil {
		return time.Time{}, nil, mssql.Explain(err)
	}
	captured := &captureLag{db: c.DB}
	// The first check notes the time that capture has to pass.
	_, err := captured.check(ctx)
	return captured.since, source.InTurn(captured.check, c.Stored(c.DB, &captured.reached)), mssql.Explain(err)
}

// Direct is the Feed of a pipeline that reads the change tables itself.
type Direct struct {
	Config Config
	Store  *clickhouse.DB
}

// Recognize implements Feed.
func (d Direct) Recognize(ctx context.Context, db *mssql.DB) (uint16, uint64, error) {
	record, err := Load(ctx, d.Store, d.Config.CheckpointKey)
	if err != nil {
		return 0, 0, err
	}
	if err := Inherit(ctx, d.Store, d.Config, &record.State); err != nil {
		return 0, 0, err
	}
	database, err := mssql.ReadDatabase(ctx, db)
	if err != nil {
		return 0, 0, err
	}
	return record.State.Epoch, record.State.Run, Recognize(ctx, db, database, record.State.Progress)
}

// Copied implements Feed.
func (d Direct) Copied() source.Wait {
	return d.watch(func(_ context.Context, name mssql.Name, state Table, known bool) (string, error) {
		switch {
		case !known:
			return fmt.Sprintf("the pipeline has not read %s yet", name), nil
		case state.Snapshot.Unfinished() && !state.Held, state.Resync:
			return fmt.Sprintf("the snapshot of %s is not finished", name), nil
		}
		return "", nil
	})
}

// Stored implements Feed.
func (d Direct) Stored(db *mssql.DB, until *change.LSN) source.Wait {
	return source.InTurn(d.Copied(), d.watch(func(ctx context.Context, name mssql.Name, state Table, _ bool) (string, error) {
		return Pending(ctx, db, name, state.Cursor, *until)
	}))
}

// watch asks of each table's checkpoint whether it is behind. It is stuck when no process holds the checkpoint.
func (d Direct) watch(behind func(context.Context, mssql.Name, Table, bool) (string, error)) source.Wait {
	return func(ctx context.Context) (source.Lag, error) {
		record, err := Load(ctx, d.Store, d.Config.CheckpointKey)
		if err != nil {
			return source.Lag{}, err
		}
		for _, name := range d.Config.Tables {
			state, known := record.State.Tables[feed.TableKey(name)]
			reason, err := behind(ctx, name, state, known)
			switch {
			case err != nil:
				return source.Lag{}, err
			case reason == "":
			case record.Abandoned(d.Config.TakeoverAfter):
				return source.Lag{Reason: reason + ", and the pipeline is not running: start it", Stuck: true}, nil
			default:
				return source.Lag{Reason: reason}, nil
			}
		}
		return source.Lag{}, nil
	}
}
