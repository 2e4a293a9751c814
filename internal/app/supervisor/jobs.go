package supervisor

import (
	"context"
	"slices"
	"sync"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
)

// keepJobs runs the scheduled work of the whole store, until ctx ends.
func (s *Supervisor) keepJobs(ctx context.Context) {
	settings := s.options.Settings
	reader := apdex.NewReader(ctx, settings.ClickHouse)
	defer reader.Wait()
	var running sync.WaitGroup
	defer running.Wait()

	incidents := maintain.IncidentsJob(reader)
	incidents.Idle = s.leavesStoreAlone
	running.Go(func() { incidents.Keep(ctx, settings.ClickHouse, s.options.Log) })
}

// leavesStoreAlone reports whether the process only runs pipelines that have nothing to do with ClickHouse.
func (s *Supervisor) leavesStoreAlone() bool {
	return len(s.options.Paths) > 0 && !slices.ContainsFunc(s.list(), func(p *pipeline) bool { return p.file != nil && p.file.Stores() })
}
