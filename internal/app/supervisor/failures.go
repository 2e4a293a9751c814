package supervisor

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const (
	heraldInterval = 500 * time.Millisecond
	// heraldTimeout is also how long the end of a failed process may wait for ClickHouse.
	heraldTimeout = 5 * time.Second
)

// herald tells other processes of the pipelines that failed before their input could report.
type herald struct {
	*Supervisor
	link *clickhouse.Link
	// told has the run of each pipeline that ClickHouse knows of, and whether as failed.
	told map[string]tidings
}

type tidings struct {
	run    *pipeline
	failed bool
}

// announceFailures goes on until stop is called, which announces what ended the process, unless that was ctx.
func (s *Supervisor) announceFailures(ctx context.Context, link *clickhouse.Link) (stop func()) {
	h := herald{s, link, map[string]tidings{}}
	ticking, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for when.Sleep(ticking, heraldInterval) == nil {
			if h.announce(ticking) != nil {
				_ = when.Sleep(ticking, heraldTimeout)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
		if ctx.Err() == nil {
			_ = h.announce(ctx) // The pipeline's own error is the one to show.
		}
	}
}

func (h herald) announce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, heraldTimeout)
	defer cancel()
	runs := h.list()
	for name, told := range h.told {
		if told.failed && !slices.Contains(runs, told.run) {
			if err := h.link.Do(ctx, func(db *clickhouse.DB) error { return health.Withdraw(ctx, db, name) }); err != nil {
				return err
			}
			delete(h.told, name)
		}
	}
	for _, p := range runs {
		state := p.state(&h.store)
		news := tidings{p, state.State == status.Failed}
		// A file that could not be read may have been meant for the store.
		concernsStore := p.file == nil && (p.domain != "" || !h.options.Loader.Alone) || p.file != nil && p.file.Stores()
		if !concernsStore || state.State == status.Connecting || h.told[p.Name] == news || !h.options.Settings.ClickHouse.MayExist() {
			continue
		}
		err := h.link.Do(ctx, func(db *clickhouse.DB) error {
			if news.failed {
				return publishFailure(ctx, db, state)
			}
			return health.Withdraw(ctx, db, p.Name)
		})
		if err != nil {
			return err
		}
		h.told[p.Name] = news
	}
	return nil
}

// AnnounceRefusal tells other processes that a domain's file, which was to run alone, could not be loaded.
// It does what it can: the refusal is the error to show.
func AnnounceRefusal(ctx context.Context, loader *pipelinefile.Loader, path string, refusal error) {
	failed := status.Live{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Error: redact.Text(refusal.Error())}
	file, _ := loader.Read(path)
	if file != nil {
		failed.Domain = file.Domain()
	}
	settings, err := loader.Settings(file)
	if err != nil || file != nil && failed.Domain == "" || !settings.ClickHouse.MayExist() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, heraldTimeout)
	defer cancel()
	link := clickhouse.NewReader(settings.ClickHouse)
	defer link.Close()
	_ = link.Do(ctx, func(db *clickhouse.DB) error {
		// What is not even YAML counts only if it has run before.
		reports, err := health.List(ctx, db)
		if file == nil && !slices.ContainsFunc(reports, func(r health.Report) bool { return r.Pipeline == failed.Name }) {
			return err
		}
		return publishFailure(ctx, db, failed)
	})
}

// publishFailure leaves the input's own report of the failure, which says more.
func publishFailure(ctx context.Context, db *clickhouse.DB, failed status.Live) error {
	reports, err := health.List(ctx, db)
	if err != nil {
		return err
	}
	report := health.Report{Pipeline: failed.Name, Domain: failed.Domain, State: health.Failed, Detail: failed.Error}
	for _, r := range reports {
		if r.Pipeline != failed.Name {
			continue
		}
		if r.Process == health.ThisProcess() && r.State == health.Failed && r.Input != "" && r.Detail == failed.Error {
			return nil
		}
		report.Domain = cmp.Or(report.Domain, r.Domain)
	}
	return health.Publish(ctx, db, report)
}
