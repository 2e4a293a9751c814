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
	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/health"
	"github.com/apdex-stream/apdex-stream/internal/runstate"
)

const statusTimeout = 15 * time.Second

type domainStatus struct {
	apdex.Domain
	// AgeSeconds is the age of the newest measurement, by the server's clock, or nil with none.
	AgeSeconds *float64 `json:"age_seconds"`
}

type pipelineStatus struct {
	Pipeline      string           `json:"pipeline"`
	Domain        string           `json:"domain"`
	Input         string           `json:"input"`
	Process       string           `json:"process"`
	State         string           `json:"state"`
	Healthy       bool             `json:"healthy"`
	Detail        string           `json:"detail"`
	Position      string           `json:"position"`
	LagSeconds    *float64         `json:"lag_seconds"`
	SnapshotRows  uint64           `json:"snapshot_rows"`
	SnapshotTotal uint64           `json:"snapshot_total"`
	Standbys      int              `json:"standbys"`
	Warnings      []health.Warning `json:"warnings"`
	DeadLetters   uint64           `json:"dead_letters"`
}

type statusAnswer struct {
	Domains   []domainStatus   `json:"domains"`
	Pipelines []pipelineStatus `json:"pipelines"`
	// Problem says why ClickHouse told nothing. This process's own pipelines are listed all the same.
	Problem *problem `json:"problem"`
}

// status has a cache of its own, so that it never waits behind a long view.
func (s *server) status(pipelines func() []runstate.Pipeline) http.HandlerFunc {
	answers := newCache()
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := answers.get(r.Context(), "", func(ctx context.Context) ([]byte, error) {
			ctx, cancel := context.WithTimeout(ctx, statusTimeout)
			defer cancel()
			answer := statusAnswer{Domains: []domainStatus{}, Pipelines: []pipelineStatus{}}
			var deadLetters map[string]uint64
			err := s.reader.Read(ctx, func(db *clickhouse.DB) (err error) {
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
				answer.Pipelines[i].DeadLetters = deadLetters[p.Pipeline]
				answer.Pipelines[i].Healthy = p.Healthy && deadLetters[p.Pipeline] == 0
			}
			return json.Marshal(answer)
		})
		respond(w, body, err)
	}
}

func (a *statusAnswer) read(ctx context.Context, db *clickhouse.DB) error {
	reports, err := health.List(ctx, db)
	if err != nil {
		return err
	}
	for _, r := range reports {
		p := pipelineStatus{
			Pipeline: r.Pipeline, Domain: r.Domain, Input: r.Input, Process: r.Process, State: string(r.State),
			Healthy: r.Healthy(), Detail: r.Detail, Position: r.Position, SnapshotRows: r.SnapshotRows,
			SnapshotTotal: r.SnapshotTotal, Standbys: r.Standbys, Warnings: append([]health.Warning{}, r.Warnings...),
		}
		if r.Running() {
			p.LagSeconds = new(r.Lag.Seconds())
		}
		a.Pipelines = append(a.Pipelines, p)
	}
	domains, err := apdex.ActiveDomains(ctx, db)
	if err != nil {
		return err
	}
	newest, err := apdex.Newest(ctx, db, domains)
	for _, d := range domains {
		status := domainStatus{Domain: d}
		if at, found := newest[d.Name]; found {
			status.AgeSeconds = new(max(0, time.Since(at).Seconds()))
		}
		a.Domains = append(a.Domains, status)
	}
	return err
}

// add lets what this process knows of a pipeline stand in for a report that is missing or dead.
func (a *statusAnswer) add(own runstate.Pipeline) {
	i := slices.IndexFunc(a.Pipelines, func(p pipelineStatus) bool { return p.Pipeline == own.Name })
	if i < 0 {
		i, a.Pipelines = len(a.Pipelines), append(a.Pipelines, pipelineStatus{Pipeline: own.Name, Warnings: []health.Warning{}})
	}
	p := &a.Pipelines[i]
	if live := p.LagSeconds != nil; !live {
		p.Domain, p.Process = cmp.Or(own.Domain, p.Domain), health.ThisProcess()
		p.State, p.Detail, p.Healthy = string(own.State), own.Error, own.Ready()
	}
	if own.ReloadError != "" {
		p.Warnings, p.Healthy = append(p.Warnings, health.Warning{Code: "reload_failed", Message: own.ReloadError}), false
	}
}
