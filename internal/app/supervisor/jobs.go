package supervisor

import (
	"context"
	"slices"
	"sync"

	"github.com/apdex-stream/apdex-stream/internal/app/jobs"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/app/notify"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// startJobs starts the scheduled work of the whole store, and returns the function that ends it.
func (s *Supervisor) startJobs(ctx context.Context, reader *clickhouse.Link) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	settings := s.options.Settings
	var running sync.WaitGroup
	for _, job := range []jobs.Job{maintain.IncidentsJob(reader, s.leavesStoreAlone), maintain.TotalsJob(reader, s.leavesStoreAlone)} {
		running.Go(func() { job.Keep(ctx, settings.ClickHouse, s.options.Log) })
	}
	running.Go(func() { notify.Keep(ctx, settings, reader, s.options.Log) })
	return func() {
		cancel()
		running.Wait()
	}
}

// leavesStoreAlone reports whether the process only runs pipelines that have nothing to do with ClickHouse.
func (s *Supervisor) leavesStoreAlone() bool {
	return len(s.options.Paths) > 0 && !slices.ContainsFunc(s.list(), func(p *pipeline) bool { return p.file != nil && p.file.Stores() })
}
