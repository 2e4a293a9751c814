package onecpoll

import (
	"cmp"
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/onec/export"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/poll"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func init() {
	service.MustRegisterBatchInput(Name, Spec(), newInput)
	host.Inputs[Name] = host.Input{
		Spec: Spec, Open: open, Bundles: true,
		Place: fieldCheckpointKey, IfShared: "each would take the other's place for its own",
		Tables: func(list func(string) []string) ([]string, bool) { return list(fieldTables), true },
		Forget: func(ctx context.Context, db *clickhouse.DB, r host.Retired) (string, error) {
			return "", poll.Forget(ctx, db, r.CheckpointKey)
		},
	}
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	config, err := configFromParsed(conf)
	if err != nil {
		return nil, err
	}
	pipeline := host.Of(res)
	source := poll.New(pipeline.ClickHouse, downstream{pipeline}, res.Logger())
	return host.Feed{
		Name: Name, CheckpointKey: config.CheckpointKey, Batches: source.Batches(), Status: source.Status, Extras: host.FieldsOf(conf).Extras(),
		Gauges: map[string]func(feed.Status) float64{"apdex_stream_poll_pass_timestamp_seconds": host.ConfirmedGauge},
		Run: func(ctx context.Context) error {
			if err := complete(&config, pipeline); err != nil {
				return err
			}
			return source.Run(ctx, config)
		},
	}.Input(res), nil
}

// downstream is the rest of the pipeline, as the source sees it.
type downstream struct{ *host.Pipeline }

func (d downstream) Sweep(ctx context.Context, table mssql.Name, at change.Position, now, from, to time.Time) (uint64, error) {
	return d.SweepStore(ctx, host.Sweep{Source: table.Table, Position: at, SourceTime: now, From: from, To: to})
}

func (d downstream) Exports(ctx context.Context, db *clickhouse.DB) (int64, error) {
	if d.OneC() == nil {
		return 0, nil
	}
	return export.LastStored(ctx, db, d.OneC().Domain)
}

// database is the input as a host.Source, Comparer and Resyncer.
type database struct {
	poll.Config
	pipeline *host.Pipeline
}

func open(conf *service.ParsedConfig, p *host.Pipeline) (host.Source, error) {
	config, err := configFromParsed(conf)
	if err == nil {
		err = complete(&config, p)
	}
	return database{config, p}, err
}

func (d database) Check(ctx context.Context, store *clickhouse.DB, r *source.Report) bool {
	server, err := poll.Open(d.DSN)
	if err != nil {
		r.Add(source.Problem, "file", err.Error(), "correct the connection string")
		return false
	}
	defer func() { _ = server.Close() }()
	connected, readable := poll.Check(ctx, r, server, store, d.Config)
	if field := d.pipeline.Layout.Mapping; connected && field != nil {
		discover.Check(ctx, r, server.DB, field)
	}
	return readable
}

func (d database) Sample(ctx context.Context, _ *clickhouse.DB, n int) (_ service.MessageBatch, distinct bool, _ error) {
	server, err := poll.Open(d.DSN)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = server.Close() }()
	events, err := poll.Sample(ctx, server, d.Config, n)
	return host.Messages(events), true, err
}

func (d database) Tables(_ context.Context, store *clickhouse.DB, address string) (source.Tables, error) {
	server, err := poll.Open(cmp.Or(address, d.DSN))
	if err != nil {
		return nil, err
	}
	return &poll.Comparison{Server: server, Stream: poll.Polled{Config: d.Config, Store: store}, Config: d.Config}, nil
}

func (d database) Resync(ctx context.Context, store *clickhouse.DB, r host.Resync) (outcome string, _ error) {
	outcome = "Requested. The pipeline " + host.ResyncEffect + ". `apdex-stream status` shows its progress."
	return outcome, poll.Resync(ctx, store, d.Config, r.Restored, r.AllowEmpty)
}
