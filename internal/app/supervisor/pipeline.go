package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/plugins/prometheus"
)

// failedDrain bounds the stop after a fatal error, when batches in flight may never be stored.
const failedDrain = 4 * time.Second

// pipeline is one run of one version of a file. A reload makes a new one.
type pipeline struct {
	version
	metrics *prometheus.Exporter
	routes  *routes
	stop    context.CancelFunc
	// complaint is the text of the components' last warning.
	complaint atomic.Value
	shared    atomic.Pointer[host.Pipeline]
	// done is closed when the stream has stopped. err is final from then on.
	done chan struct{}
	err  error

	mu        sync.Mutex
	reloadErr error
}

func newPipeline(v version) *pipeline {
	return &pipeline{version: v, metrics: prometheus.NewExporter(v.Name), routes: newRoutes(), stop: func() {}, done: make(chan struct{})}
}

// run returns when the input has ended, a component has failed for good, or ctx has ended and the
// batches in flight are stored.
func (p *pipeline) run(ctx context.Context, s *config.Settings, store *storeWatch, log *slog.Logger) error {
	unbundled := p.file.Unbundled()
	if unbundled == "" {
		log.Info("rows travel in bundles")
	} else if p.file.Stores() {
		log.Info("rows travel as single messages, which is slower", "reason", unbundled)
	}
	stream, err := p.build(s, log)
	if err != nil {
		return err
	}
	shared := host.New(p.Name, s.ClickHouse.For(p.domain))
	shared.Bundled, shared.Layout = unbundled == "", p.file.Layout()
	shared.Attach(stream.Resources())
	p.shared.Store(shared)

	// The stream has a context of its own: ending that one abandons it with no drain.
	streamCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	ended := make(chan error, 1)
	go func() { ended <- stream.Run(streamCtx) }()

	select {
	case err := <-ended:
		if err != nil {
			shared.Fail(err) // the input may have started
		}
		return shared.Err()
	case <-p.routes.started:
	}
	defer p.startJobs(ctx, s, store, stream.Resources().Metrics(), log)()
	select {
	case err := <-ended:
		return cmp.Or(shared.Err(), err)
	case <-shared.Failed():
		_ = stream.StopWithin(min(failedDrain, s.ShutdownTimeout))
		return shared.Err()
	case <-ctx.Done():
	}
	if err := stream.StopWithin(s.ShutdownTimeout); err != nil {
		return cmp.Or(shared.Err(), fmt.Errorf("did not stop within shutdown_timeout (%s): "+
			"what was not stored was not acknowledged, and the next start reads it again", s.ShutdownTimeout))
	}
	return shared.Err()
}

// startJobs starts the pipeline's scheduled work, and returns the function that ends it.
func (p *pipeline) startJobs(ctx context.Context, s *config.Settings, store *storeWatch, metrics *service.Metrics, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range maintain.Jobs(p.file, s, metrics, store.lostParts, log) {
		running.Go(func() { job.Keep(ctx, s.ClickHouse.For(p.domain), log) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (p *pipeline) build(s *config.Settings, log *slog.Logger) (*service.Stream, error) {
	env, err := p.file.Environment()
	if err := cmp.Or(err, p.metrics.Install(env)); err != nil {
		return nil, err
	}
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	text, err := yamlfile.Render(p.file.Root)
	if err := cmp.Or(err, builder.SetYAML(text)); err != nil {
		return nil, fmt.Errorf("%s: %w", p.file.Path, err)
	}
	if !s.Metrics.IsZero() {
		text, err := yamlfile.Render(&s.Metrics)
		if err := errors.Join(err, builder.SetMetricsYAML(text)); err != nil {
			return nil, fmt.Errorf("metrics: %w", err)
		}
	}
	masks := func() bool {
		shared := p.shared.Load()
		return shared != nil && p.file.Seal(shared).Secret != ""
	}
	builder.SetLogger(slog.New(pipelineLog{Handler: log.Handler(), last: &p.complaint, masks: masks}))
	builder.SetHTTPMux(p.routes)
	return builder.Build()
}

func (p *pipeline) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *pipeline) setReloadError(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reloadErr = err
}

// stores reports whether the pipeline runs, and writes to the store.
func (p *pipeline) stores() bool { return p.file != nil && !p.ended() && p.file.Stores() }

// waitsFor says why the pipeline can store nothing now, or nothing.
func (p *pipeline) waitsFor(store *storeWatch) string {
	if shared := p.shared.Load(); shared != nil {
		if err := shared.Stalled(); err != nil {
			return "waiting for ClickHouse: " + err.Error()
		}
	}
	return store.trouble()
}

func (p *pipeline) connected() bool {
	state, _ := p.routes.connection()
	return state == status.Running
}

func (p *pipeline) state(store *storeWatch) status.Live {
	state := status.Live{Name: p.Name, Domain: p.domain}
	switch {
	case !p.ended():
		state.State, state.Error = p.routes.connection()
		if state.State == status.Connecting && state.Error == "" {
			state.Error, _ = p.complaint.Load().(string)
		}
		if trouble := p.waitsFor(store); trouble != "" && state.State == status.Running && p.stores() {
			state.State, state.Error = status.Connecting, trouble
		}
	case p.err != nil:
		state.State, state.Error = status.Failed, p.err.Error()
	default:
		state.State = status.Finished
	}
	state.Error = redact.Text(state.Error)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reloadErr != nil {
		state.ReloadError = redact.Text(p.reloadErr.Error())
	}
	return state
}

// version is a file as it was read at one moment.
type version struct {
	pipelinefile.Location
	stamp  stamp
	domain string
	// file is nil when problem is not.
	file    *pipelinefile.File
	problem error
	// text has the variables resolved and no comments: while it is the same, so is the pipeline.
	text string
}
