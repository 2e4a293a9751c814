package page

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

const statusTimeout = 15 * time.Second

type domainStatus struct {
	apdex.Domain
	// AgeSeconds is the age of the newest measurement, by the server's clock, or nil with none.
	AgeSeconds *float64 `json:"age_seconds"`
}

type pipelineStatus struct {
	status.Pipeline
	DeadLetters uint64 `json:"dead_letters"`
}

type statusAnswer struct {
	Domains   []domainStatus   `json:"domains"`
	Pipelines []pipelineStatus `json:"pipelines"`
	// Problem says why ClickHouse told nothing. This process's own pipelines are listed all the same.
	Problem *problem `json:"problem"`
}

// status has a cache of its own, so that it never waits behind a long view.
func (s *server) status(pipelines func() []status.Live) http.HandlerFunc {
	answers := newCache()
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := answers.get(r.Context(), "", func(ctx context.Context) ([]byte, error) {
			ctx, cancel := context.WithTimeout(ctx, statusTimeout)
			defer cancel()
			answer := statusAnswer{Domains: []domainStatus{}, Pipelines: []pipelineStatus{}}
			var deadLetters map[string]uint64
			err := s.reader.Do(ctx, func(db *clickhouse.DB) (err error) {
				if deadLetters, err = apdex.DeadLetters(ctx, db); err != nil {
					return err
				}
				return answer.read(ctx, db)
			})
			if err != nil && !errors.Is(err, apdex.ErrNoTables) {
				answer.Problem = problemOf(err)
			}
			for _, own := range pipelines() {
				answer.add(own)
			}
			for i, p := range answer.Pipelines {
				answer.Pipelines[i].DeadLetters = deadLetters[p.Pipeline.Pipeline]
				answer.Pipelines[i].Healthy = p.Healthy && deadLetters[p.Pipeline.Pipeline] == 0
			}
			return json.Marshal(answer)
		})
		respond(w, body, err)
	}
}

func (a *statusAnswer) read(ctx context.Context, db *clickhouse.DB) error {
	pipelines, err := status.Read(ctx, db)
	if err != nil {
		return err
	}
	for _, p := range pipelines {
		a.Pipelines = append(a.Pipelines, pipelineStatus{Pipeline: p})
	}
	domains, err := apdex.ActiveDomains(ctx, db)
	if err != nil {
		return err
	}
	newest, err := apdex.Newest(ctx, db, domains)
	for _, d := range domains {
		domain := domainStatus{Domain: d}
		if at, found := newest[d.Name]; found {
			domain.AgeSeconds = new(max(0, time.Since(at).Seconds()))
		}
		a.Domains = append(a.Domains, domain)
	}
	return err
}

// add lets what this process knows of a pipeline stand in for a report that is missing or dead.
func (a *statusAnswer) add(own status.Live) {
	i := slices.IndexFunc(a.Pipelines, func(p pipelineStatus) bool { return p.Pipeline.Pipeline == own.Name })
	if i < 0 {
		i, a.Pipelines = len(a.Pipelines), append(a.Pipelines, pipelineStatus{
			Pipeline: status.Pipeline{Pipeline: own.Name, State: health.Stopped, Warnings: []health.Warning{}, Doubts: []doubt.Doubt{}},
		})
	}
	p := &a.Pipelines[i]
	if reported := (health.Report{State: p.State}); !reported.Running() || p.State == status.InDoubt {
		p.Domain, p.Process = cmp.Or(own.Domain, p.Domain), health.ThisProcess()
		p.State, p.Detail, p.Healthy = health.State(own.State), own.Error, own.Ready() && len(p.Doubts) == 0
	}
	if own.ReloadError != "" {
		p.Warnings, p.Healthy = append(p.Warnings, health.Warning{Code: "reload_failed", Message: own.ReloadError}), false
	}
}
