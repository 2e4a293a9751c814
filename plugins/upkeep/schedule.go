package upkeep

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/settings"
	"github.com/apdex-stream/apdex-stream/internal/verify"
	"github.com/apdex-stream/apdex-stream/plugins/pipelinefile"
)

// turn lets one of a process's pipelines be checked at a time.
var turn = make(chan struct{}, 1)

// Schedule verifies a running pipeline's recent rows as config.yaml says, until ctx ends. It goes by the
// stored results, so a restart does not put a check off, and processes that share a pipeline share them.
func Schedule(ctx context.Context, file *pipelinefile.File, s *settings.Settings, metrics *service.Metrics, log *slog.Logger) {
	if s.Verify.Every == 0 || file.Output().Name != outputName {
		return
	}
	var (
		status   = metrics.NewGauge("apdex_stream_verify_status", "domain")
		rows     = metrics.NewGauge("apdex_stream_verify_different_rows", "domain")
		finished = metrics.NewGauge("apdex_stream_verify_timestamp_seconds", "domain")
		domain   = file.Domain()
	)
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(s.Verify.Every/2, time.Minute)):
		}
		result, err := checkIfDue(ctx, file, s, log)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			status.Set(int64(verify.Unknown), domain)
			if !failing {
				log.Warn("Scheduled verification could not tell: " + err.Error())
			}
		default:
			status.Set(int64(verify.OutcomeNamed(result.Outcome)), domain)
			rows.Set(int64(result.Remaining), domain)
			finished.Set(result.FinishedAt.Unix(), domain)
		}
		failing = err != nil
	}
}

// checkIfDue returns the pipeline's latest result, after a new check if that is too old.
func checkIfDue(ctx context.Context, file *pipelinefile.File, s *settings.Settings, log *slog.Logger) (_ verify.Result, err error) {
	p, err := Open(ctx, file, s.ClickHouse)
	if err != nil {
		return verify.Result{}, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	latest, err := verify.Latest(ctx, p.DB)
	if last, ok := latest[file.Name]; err != nil || ok && last.AgeMS < s.Verify.Every.Milliseconds() {
		return last, err
	}
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return verify.Result{}, ctx.Err()
	}

	report, err := p.Verify(ctx, s.Verify.Sources[file.Domain()], verify.Options{
		From: time.Now().Add(-s.Verify.Window), Repair: s.Verify.Repair, RowsPerSecond: s.Verify.RowsPerSecond, Wait: s.Verify.Wait,
	})
	if err != nil {
		return verify.Result{}, err
	}
	if report.Outcome() == verify.Equal && report.Found().Total() == 0 {
		log.Debug("Verified: " + report.Summary())
	} else {
		log.Warn("Verified: " + report.Summary() + ". `apdex-stream verify " + file.Path + "` lists what differs")
	}
	latest, err = verify.Latest(ctx, p.DB)
	return latest[file.Name], err
}
