package maintain

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/jobs"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

// Jobs returns the scheduled work of a running pipeline. lost returns the parts that the store has lost.
func Jobs(file *pipelinefile.File, s *config.Settings, metrics *service.Metrics, lost func() []doubt.LostPart, log *slog.Logger) []jobs.Job {
	if !file.Stores() {
		return nil
	}
	with := func(work func(context.Context, *Pipeline) (string, error)) func(context.Context) (string, error) {
		return func(ctx context.Context) (_ string, err error) {
			p, err := Open(ctx, file, s.ClickHouse)
			if err != nil {
				return "", err
			}
			defer func() { err = errors.Join(err, p.Close()) }()
			return work(ctx, p)
		}
	}
	if _, err := file.Store(); err != nil {
		log.Warn("It is not verified, healed or trimmed on a schedule: " + err.Error())
		return nil
	}
	all := []jobs.Job{{
		// A pipeline does the same when it starts.
		Name: "retention", Owner: file.Name, Look: time.Hour, Due: jobs.Every(time.Hour / 2),
		Run: with(func(ctx context.Context, p *Pipeline) (string, error) { return "done", p.writer.Prepare(ctx) }),
	}, {
		Name: "heal", Owner: file.Name, Look: time.Second, Idle: func() bool { return len(unhealed(file, lost())) == 0 },
		// Each try may read a whole source.
		Due: func(_ context.Context, _ *clickhouse.DB, last jobs.Result) (bool, error) {
			return last.Failures == 0 || time.Since(last.FinishedAt) > min(5*time.Second<<min(last.Failures-1, 10), time.Hour), nil
		},
		Run: with(func(ctx context.Context, p *Pipeline) (string, error) {
			outcome, err := p.Heal(ctx, s.Verify)
			if outcome != "" {
				log.Warn("ClickHouse had " + outcome)
			}
			return cmp.Or(outcome, "nothing was left to heal"), err
		}),
	}}
	if s.Verify.Every == 0 {
		return all
	}
	return append(all, jobs.Job{
		Name: "verify", Owner: file.Name, Look: min(s.Verify.Every/2, time.Minute), Due: verifyDue(file, s.Verify, metrics),
		Run: with(func(ctx context.Context, p *Pipeline) (string, error) {
			report, err := p.Verify(ctx, s.Verify.Sources[file.Domain()], verify.Options{
				From: time.Now().Add(-s.Verify.Period()), Repair: s.Verify.Repair, RowsPerSecond: s.Verify.RowsPerSecond, Wait: s.Verify.Wait,
			})
			if err == nil && (report.Outcome() != verify.Equal || report.Found().Total() > 0) {
				log.Warn("Verified: " + report.Summary() + ". `apdex-stream verify " + file.Path + "` lists what differs")
			}
			return report.Summary(), err
		}),
	})
}

// verifyDue goes by the stored results, so that a check by hand counts, and shows the last as metrics.
func verifyDue(file *pipelinefile.File, s config.Verify, metrics *service.Metrics) func(context.Context, *clickhouse.DB, jobs.Result) (bool, error) {
	gauge := func(name string) func(int64) {
		g := metrics.NewGauge("apdex_stream_verify_"+name, "domain")
		return func(value int64) { g.Set(value, file.Domain()) }
	}
	status, rows, finished, proven := gauge("status"), gauge("different_rows"), gauge("timestamp_seconds"), gauge("against_source")
	return func(ctx context.Context, db *clickhouse.DB, _ jobs.Result) (bool, error) {
		latest, err := verify.Latest(ctx, db)
		last, checked := latest[file.Name]
		if checked {
			status(int64(verify.OutcomeNamed(last.Outcome)))
			rows(int64(last.Remaining))
			finished(last.FinishedAt.Unix())
			proven(map[bool]int64{true: 1}[last.Against == verify.AgainstTheSource])
		}
		return err == nil && due(s, last, time.Now().In(file.Zone())), err
	}
}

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
