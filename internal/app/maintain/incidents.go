package maintain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/app/jobs"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// IncidentsJob looks for incidents in every domain of the store.
func IncidentsJob(reader *clickhouse.Link, idle func() bool) jobs.Job {
	const pause = 10 * time.Second
	watches, due := map[string]*incident.Watch{}, jobs.Sticky(pause)
	return jobs.Job{
		Name: "incidents", Owner: jobs.StoreOwner, Look: pause / 2, Idle: idle,
		Due: func(ctx context.Context, db *clickhouse.DB, last jobs.Result) (bool, error) {
			// Only the process that runs the job keeps the detectors in memory.
			if !last.Ours() {
				clear(watches)
			}
			return due(ctx, db, last)
		},
		Run: func(ctx context.Context) (summary string, err error) {
			err = reader.Do(ctx, func(db *clickhouse.DB) (err error) {
				summary, err = watchDomains(ctx, db, watches)
				return err
			})
			return cmp.Or(summary, "there is no domain yet"), err
		},
	}
}

func watchDomains(ctx context.Context, db *clickhouse.DB, watches map[string]*incident.Watch) (string, error) {
	// A row takes this long from 1C's commit to the store, when the pipeline does not lag.
	const transit = 10 * time.Second
	domains, err := apdex.ActiveDomains(ctx, db)
	if errors.Is(err, apdex.ErrNoTables) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	reports, err := health.List(ctx, db)
	if err != nil {
		return "", err
	}
	flooded, err := apdex.CatchingUp(ctx, db)
	if err != nil {
		return "", err
	}
	var (
		summaries []string
		failures  []error
	)
	for _, domain := range domains {
		own := slices.DeleteFunc(slices.Clone(reports), func(r health.Report) bool { return r.Domain != domain.Name })
		// A snapshot comes by operation, not by time, and is no history until it is whole.
		if slices.ContainsFunc(own, func(r health.Report) bool { return r.State == health.Snapshot || r.SnapshotTotal > 0 }) {
			delete(watches, domain.Name)
			summaries = append(summaries, domain.Name+" waits for its snapshot")
			continue
		}
		watch := cmp.Or(watches[domain.Name], &incident.Watch{})
		watches[domain.Name] = watch
		if watch.GivesWay(slices.Contains(flooded, domain.Name)) {
			summaries = append(summaries, domain.Name+" waits until it has caught up")
			continue
		}
		var lag time.Duration
		for _, r := range own {
			if r.Running() {
				lag = max(lag, r.Lag)
			}
		}
		summary, err := watch.Advance(ctx, db, domain, time.Now().Add(-transit-lag))
		summaries, failures = append(summaries, summary), append(failures, err)
	}
	return strings.Join(summaries, "; "), errors.Join(failures...)
}
