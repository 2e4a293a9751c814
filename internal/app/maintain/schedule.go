package maintain

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
)

// turn lets one of a process's pipelines be checked at a time.
var turn = make(chan struct{}, 1)

// Schedule verifies a running pipeline's recent rows as config.yaml says, until ctx ends. It goes by the
// stored results, so a restart does not put a check off, and processes that share a pipeline share them.
func Schedule(ctx context.Context, file *pipelinefile.File, s *config.Settings, metrics *service.Metrics, log *slog.Logger) {
	if s.Verify.Every == 0 || file.Output().Name != outputName {
		return
	}
	var (
		status   = metrics.NewGauge("apdex_stream_verify_status", "domain")
		rows     = metrics.NewGauge("apdex_stream_verify_different_rows", "domain")
		finished = metrics.NewGauge("apdex_stream_verify_timestamp_seconds", "domain")
		proven   = metrics.NewGauge("apdex_stream_verify_against_source", "domain")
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
		case errors.Is(err, errUncheckable):
			log.Info("No checks are scheduled: " + err.Error())
			return
		case err != nil:
			status.Set(int64(verify.Unknown), domain)
			if !failing {
				log.Warn("Scheduled verification could not tell: " + err.Error())
			}
		case result.Outcome != "":
			proven.Set(map[bool]int64{true: 1}[result.Against == verify.AgainstTheSource], domain)
			status.Set(int64(verify.OutcomeNamed(result.Outcome)), domain)
			rows.Set(int64(result.Remaining), domain)
			finished.Set(result.FinishedAt.Unix(), domain)
		}
		failing = err != nil
	}
}

var errUncheckable = errors.New("the pipeline cannot be checked")

// due reports whether it is time for a check. A nightly one starts between 02:00 and 04:00 in the
// domain's zone, when few people work and 1C's clean-up has not begun.
func due(s config.Verify, last verify.Result, now time.Time) bool {
	const night = 2 * time.Hour
	pause := s.Every
	if s.Nightly() {
		if now.Hour() < 2 || now.Hour() >= 4 {
			return false
		}
		pause -= 2 * night
	}
	return last.Outcome == "" || last.AgeMS >= pause.Milliseconds()
}

// checkIfDue returns the pipeline's latest result, after a new check if that is too old.
func checkIfDue(ctx context.Context, file *pipelinefile.File, s *config.Settings, log *slog.Logger) (_ verify.Result, err error) {
	p, err := Open(ctx, file, s.ClickHouse)
	if err != nil {
		return verify.Result{}, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	if _, err := p.job(); err != nil {
		return verify.Result{}, fmt.Errorf("%w: %w", errUncheckable, err)
	}
	latest, err := verify.Latest(ctx, p.DB)
	if last := latest[file.Name]; err != nil || !due(s.Verify, last, time.Now().In(p.Zone)) {
		return last, err
	}
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return verify.Result{}, ctx.Err()
	}

	report, err := p.Verify(ctx, s.Verify.Sources[file.Domain()], verify.Options{
		From: time.Now().Add(-s.Verify.Period()), Repair: s.Verify.Repair, RowsPerSecond: s.Verify.RowsPerSecond, Wait: s.Verify.Wait,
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
