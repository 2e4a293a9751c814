package mssqlcdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func init() {
	host.Inputs[Name] = host.Input{
		Spec: Spec, Open: openDatabase, Bundles: true,
		Place: "checkpoint_key", IfShared: "each would skip what the other has read",
		Tables: func(list func(string) []string) ([]string, bool) { return list("tables"), true },
		Forget: func(ctx context.Context, db *clickhouse.DB, r host.Retired) (string, error) {
			return "", cdc.Forget(ctx, db, r.CheckpointKey)
		},
	}
}

// database is the input as a host.Source, Comparer and Resyncer.
type database struct {
	cdc.Config
	pipeline *host.Pipeline
}

func openDatabase(conf *service.ParsedConfig, p *host.Pipeline) (host.Source, error) {
	config, err := ConfigFromParsed(conf)
	if err != nil {
		return nil, err
	}
	config.Destination = p.Destination(config.Tables)
	return database{config.Config, p}, config.Validate()
}

// needs leaves a table that cannot be read to the checks of the store.
func (d database) needs(ctx context.Context, store *clickhouse.DB) feed.Needs {
	if store != nil {
		if needs, err := d.Destination.Needs(ctx, store); err == nil {
			return needs
		}
	}
	return feed.Needs{Script: d.Destination.Script}
}

func (d database) Check(ctx context.Context, store *clickhouse.DB, r *source.Report) bool {
	if err := d.Destination.Validate(d.Config.Tables); err != nil {
		r.Add(source.Problem, "file", err.Error(), "as above")
	}
	db, err := mssql.Open(d.DSN)
	if err != nil {
		r.Add(source.Problem, "file", err.Error(), "correct the connection string")
		return false
	}
	defer func() { _ = db.Close() }()
	columns := map[mssql.Name][]string{}
	for _, table := range d.Config.Tables {
		columns[table] = d.pipeline.SourceColumns(table)
	}
	connected, readable := cdc.CheckServer(ctx, r, cdc.Checked{
		DB: db, Tables: d.Config.Tables, Columns: columns, Needs: d.needs(ctx, store), EnablesCapture: d.EnableCapture,
		Scripts: dba.Folder(cmp.Or(d.Destination.Domain, d.pipeline.Name)),
	})
	if connected && store != nil {
		cdc.CheckCheckpoint(ctx, r, db, store, d.Config)
	}
	if field := d.pipeline.Layout.Mapping; connected && field != nil {
		discover.Check(ctx, r, db.DB, field)
	}
	return readable
}

func (d database) Sample(ctx context.Context, store *clickhouse.DB, n int) (batch service.MessageBatch, distinct bool, _ error) {
	db, err := mssql.Open(d.DSN)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = db.Close() }()
	now, err := mssql.ReadDatabase(ctx, db)
	if err != nil {
		return nil, false, mssql.Explain(err)
	}
	// Up to this many seeks for each table.
	const chunks = 40
	// No stored row will be ranked against these, so any position serves.
	options := cdc.ScanOptions{Position: change.Position{Snapshot: true}, Time: now.Now, Rows: max(n/chunks, 1), Format: d.Format, Needs: d.needs(ctx, store)}
	for _, options.Table = range d.Config.Tables {
		events, err := cdc.Sample(ctx, db, options, n)
		if err != nil {
			return nil, false, mssql.Explain(err)
		}
		batch = append(batch, host.Messages(events)...)
	}
	return batch, true, nil
}

func (d database) Tables(ctx context.Context, store *clickhouse.DB, address string) (source.Tables, error) {
	needs, err := d.Destination.Needs(ctx, store)
	if err != nil {
		return nil, err
	}
	db, err := mssql.Open(cmp.Or(address, d.DSN))
	if err != nil {
		return nil, err
	}
	feed := cdc.Direct{Config: d.Config, Store: store}
	return &cdc.Comparison{DB: db, Feed: feed, Tables: d.Config.Tables, Options: cdc.ScanOptions{Format: d.Format, Needs: needs}}, nil
}

func (d database) Resync(ctx context.Context, store *clickhouse.DB, r host.Resync) (outcome string, _ error) {
	err := checkpoint.Edit(ctx, store, d.CheckpointKey, func(state *cdc.State) (err error) {
		switch err := cdc.Inherit(ctx, store, d.Config, state); {
		case err != nil:
			return err
		case len(state.Tables) == 0:
			return fmt.Errorf("%s has no checkpoint %q: the pipeline has not run against this ClickHouse", d.pipeline.ClickHouse, d.CheckpointKey)
		case r.Restored:
			outcome, err = d.acceptRestore(ctx, state, r.AllowEmpty)
			return err
		}
		cdc.RequestResync(state, d.Config.Tables, r.AllowEmpty)
		outcome = "Requested. The pipeline " + host.ResyncEffect + ". `apdex-stream status` shows its progress."
		return nil
	})
	return outcome, err
}

func (d database) acceptRestore(ctx context.Context, state *cdc.State, allowEmpty bool) (string, error) {
	db, err := mssql.Open(d.DSN)
	if err != nil {
		return "", err
	}
	defer func() { _ = db.Close() }()
	now, err := mssql.ReadDatabase(ctx, db)
	if err != nil {
		return "", fmt.Errorf("SQL Server at %s: %w", db.Address, mssql.Explain(err))
	}
	switch err := cdc.Recognize(ctx, db, now, state.Progress); {
	case err == nil:
		return "", fmt.Errorf("%s is the database that the checkpoint belongs to, and has not been restored since: there is nothing to accept", db.Address)
	case !errors.Is(err, cdc.ErrRestored) && !errors.Is(err, cdc.ErrOtherDatabase):
		return "", err
	}
	err = cdc.AcceptRestore(state, now.Identity, allowEmpty)
	return fmt.Sprintf("Accepted %s as epoch %d. Start the pipeline: it %s.", db.Address, state.Epoch, host.ResyncEffect), err
}
