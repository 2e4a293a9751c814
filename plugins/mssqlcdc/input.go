package mssqlcdc

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

func init() { service.MustRegisterBatchInput(Name, Spec(), newInput) }

var gauges = map[string]func(feed.Status) float64{
	"apdex_stream_capture_stopped":       host.WarningGauge(cdc.WarnCaptureStopped),
	"apdex_stream_source_log_growing":    host.WarningGauge(cdc.WarnLogGrowing),
	"apdex_stream_source_log_used_bytes": func(s feed.Status) float64 { return float64(s.LogUsedBytes) },
	"apdex_stream_retention_used_ratio":  func(s feed.Status) float64 { return s.RetentionUsed },
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	config, err := ConfigFromParsed(conf)
	if err != nil {
		return nil, err
	}
	pipeline := host.Of(res)
	source, err := cdc.New(config.Config, pipeline.ClickHouse, downstream{pipeline}, res.Logger())
	if err != nil {
		return nil, err
	}
	return host.Feed{
		Name: Name, CheckpointKey: config.CheckpointKey, Batches: source.Batches(), Status: source.Status, Gauges: gauges,
		Extras: config.Extras,
		Run: func(ctx context.Context) error {
			source.SetDestination(pipeline.Destination(config.Tables))
			return source.Run(ctx)
		},
	}.Input(res), nil
}

// downstream is the rest of the pipeline, as the source sees it.
type downstream struct{ *host.Pipeline }

func (d downstream) Columns(table mssql.Name) []string { return d.SourceColumns(table) }

func (d downstream) Sweep(ctx context.Context, table mssql.Name, at change.Position, began time.Time) (uint64, error) {
	return d.SweepStore(ctx, host.Sweep{Source: table.Table, Position: at, SourceTime: began})
}
