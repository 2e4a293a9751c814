// Package supervisor runs pipeline files, each as a Benthos stream of its own, so that one can fail,
// be added, be reloaded or be removed while the rest go on.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Options says what to run and how.
type Options struct {
	Settings *config.Settings
	Log      *slog.Logger
	// Paths are files, folders and glob patterns.
	Paths []string
	// Loader reads them. If it is Alone, the end of the pipeline, good or bad, is the end of Run.
	Loader *pipelinefile.Loader
	// PrefixEndpoints serves a component's HTTP endpoints below /NAME of its pipeline.
	PrefixEndpoints bool
	// Watch applies changes of the files, and of the others that the loader reads.
	Watch bool
	// Reload has the files read again, and failed pipelines restarted.
	Reload <-chan os.Signal
}

// Supervisor runs a set of pipeline files.
type Supervisor struct {
	options Options
	// ended gets the result of a pipeline that ended unasked, when it runs alone.
	ended chan error
	store storeWatch

	// Only Run's goroutine changes pipelines and stopping, so it reads them with no lock.
	mu        sync.Mutex
	pipelines map[string]*pipeline
	stopping  []*pipeline
}

// New returns a supervisor that has started nothing.
func New(options Options) *Supervisor {
	return &Supervisor{options: options, ended: make(chan error, 1), pipelines: map[string]*pipeline{}}
}

// Run runs the pipelines until ctx ends, and then drains them.
func (s *Supervisor) Run(ctx context.Context) error {
	applied, err := s.look()
	if err != nil {
		return err
	}
	if len(applied.files) == 0 && len(s.options.Paths) > 0 {
		s.options.Log.Warn("There are no pipeline files in " + strings.Join(s.options.Paths, ", "))
	}
	s.apply(applied, false)

	watching, stopWatching := context.WithCancel(ctx)
	var watch sync.WaitGroup
	watch.Go(func() { s.watchStore(watching) })
	defer watch.Wait()
	defer stopWatching()

	var ticks <-chan time.Time
	if s.options.Watch {
		ticks = time.Tick(watchInterval)
	}
	for previous, blind := applied, false; ; {
		forced := false
		select {
		case err := <-s.ended:
			return err
		case <-ctx.Done():
			return s.drain()
		case <-s.options.Reload:
			forced = true
		case <-ticks:
		}
		now, err := s.look()
		if err != nil {
			if !blind {
				s.options.Log.Error(fmt.Sprintf("Cannot list the pipeline files, so no change of them is applied: %v", err))
			}
			blind = true
			continue
		}
		blind = false
		// A change must last for two looks: a file may be half written, or gone while it is saved.
		if forced || !now.equal(applied) && now.equal(previous) {
			s.apply(now, forced)
			applied = now
		}
		previous = now
	}
}

// start runs p once the pipelines whose place it may take have stopped.
func (s *Supervisor) start(p *pipeline, after []*pipeline) {
	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	log := s.options.Log.With("pipeline", p.Name)
	go func() {
		for _, old := range after {
			<-old.done
		}
		if ctx.Err() == nil {
			log.Info("Starting " + p.Path)
			p.err = clickhouse.Explain(p.run(ctx, s.options.Settings, &s.store, log))
		}
		asked := ctx.Err() != nil
		close(p.done)
		if !asked {
			s.report(p)
		}
	}()
}

// report tells of a pipeline that has ended by itself. Alone, the caller of Run prints its error.
func (s *Supervisor) report(p *pipeline) {
	log := s.options.Log.With("pipeline", p.Name)
	if p.err == nil {
		log.Info("The input has ended, and all of it is delivered")
	} else if !s.options.Loader.Alone {
		log.Error(fmt.Sprintf("Stopped until its file is saved again or the process gets SIGHUP: %v", p.err))
	}
	if s.options.Loader.Alone {
		select {
		case s.ended <- p.namedError():
		default:
		}
	}
}

func (p *pipeline) namedError() error {
	if p.err == nil || strings.HasPrefix(p.err.Error(), p.Path+":") || strings.HasPrefix(p.err.Error(), p.Name+":") {
		return p.err
	}
	return fmt.Errorf("%s: %w", p.Name, p.err)
}

// drain stops all pipelines at once. Failures from before it are not its errors, except alone.
func (s *Supervisor) drain() error {
	s.options.Log.Info("Stopping: storing what is in flight")
	running := slices.DeleteFunc(s.list(), func(p *pipeline) bool { return p.ended() && !s.options.Loader.Alone })
	for _, p := range running {
		p.stop()
	}
	for _, p := range s.stopping {
		<-p.done
	}
	var errs []error
	for _, p := range running {
		<-p.done
		errs = append(errs, p.namedError())
	}
	return errors.Join(errs...)
}

func (s *Supervisor) list() []*pipeline {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.pipelines), func(a, b *pipeline) int { return strings.Compare(a.Name, b.Name) })
}

// Pipelines returns the state of each pipeline, by name.
func (s *Supervisor) Pipelines() []status.Live {
	states := []status.Live{}
	for _, p := range s.list() {
		states = append(states, p.state(&s.store))
	}
	return states
}

// Endpoints serves the endpoints of components, such as http_server, and passes the rest to next.
func (s *Supervisor) Endpoints(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, p := range s.list() {
			path, ours := r.URL.Path, true
			if s.options.PrefixEndpoints {
				path, ours = strings.CutPrefix(path, "/"+p.Name)
			}
			if handler := p.routes.find(path); ours && handler != nil && path != readyPath && !p.ended() {
				handler(w, r)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
