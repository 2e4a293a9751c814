package verify

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Feed is the way by which a source's changes reach ClickHouse.
type Feed interface {
	// recognize refuses a database that the stored rows did not come from, and returns the epoch and
	// the highest run that those rows may carry.
	recognize(ctx context.Context, r *run, source *mssql.DB) (epoch uint16, lastRun uint64, err error)
	// started passes when the first copy of the tables has been stored.
	started(r *run) lagCheck
	// stored passes when all changes of the tables up to *until have been stored.
	stored(r *run, source *mssql.DB, until *change.LSN) lagCheck
}

// Direct is the feed of a pipeline that reads the change tables itself.
type Direct struct{ Config cdc.Config }

func (d Direct) recognize(ctx context.Context, r *run, source *mssql.DB) (uint16, uint64, error) {
	record, err := checkpoint.Load(ctx, r.DB, d.Config.CheckpointKey)
	if err != nil {
		return 0, 0, err
	}
	if err := cdc.Inherit(ctx, r.DB, d.Config, &record.State); err != nil {
		return 0, 0, err
	}
	database, err := mssql.ReadDatabase(ctx, source)
	if err != nil {
		return 0, 0, err
	}
	return record.State.Epoch, record.State.Run, cdc.Recognize(ctx, source, database, record.State.Progress)
}

func (d Direct) started(r *run) lagCheck {
	return d.watch(r.DB, r.Routes, func(_ context.Context, name mssql.Name, state checkpoint.Table, known bool) (string, error) {
		switch {
		case !known:
			return fmt.Sprintf("the pipeline has not read %s yet", name), nil
		case state.Snapshot.Unfinished() && !state.Held, state.Resync:
			return fmt.Sprintf("the snapshot of %s is not finished", name), nil
		}
		return "", nil
	})
}

func (d Direct) stored(r *run, source *mssql.DB, until *change.LSN) lagCheck {
	return inTurn(d.started(r), d.watch(r.DB, r.Routes, func(ctx context.Context, name mssql.Name, state checkpoint.Table, _ bool) (string, error) {
		return pending(ctx, source, name, state.Cursor, *until)
	}))
}

// watch makes a check of each table's checkpoint. It is stuck when no process holds the checkpoint.
func (d Direct) watch(db *clickhouse.DB, routes []Route, behind func(context.Context, mssql.Name, checkpoint.Table, bool) (string, error)) lagCheck {
	return func(ctx context.Context) (lag, error) {
		record, err := checkpoint.Load(ctx, db, d.Config.CheckpointKey)
		if err != nil {
			return lag{}, err
		}
		for _, route := range routes {
			state, known := record.State.Tables[cdc.TableKey(route.Source)]
			reason, err := behind(ctx, route.Source, state, known)
			if err != nil {
				return lag{}, err
			}
			if reason == "" {
				continue
			}
			if record.Holder == "" || record.Age > d.Config.TakeoverAfter || record.HolderExited() {
				return lag{reason: reason + ", and the pipeline is not running: start it", stuck: true}, nil
			}
			return lag{reason: reason}, nil
		}
		return lag{}, nil
	}
}
