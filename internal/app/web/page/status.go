package page

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// unknown is the state of another process's pipeline while ClickHouse, which has its reports, is away.
const unknown health.State = "unknown"

type domainStatus struct {
	apdex.Domain
	// Newest is when 1C recorded the newest measurement, and AgeSeconds its age by the server's clock. Both are nil with none.
	Newest     *time.Time `json:"newest"`
	AgeSeconds *float64   `json:"age_seconds"`
}

type pipelineStatus struct {
	status.Pipeline
	DeadLetters uint64 `json:"dead_letters"`
}

type statusAnswer struct {
	Domains   []domainStatus   `json:"domains"`
	Pipelines []pipelineStatus `json:"pipelines"`
	// Problem says why ClickHouse told nothing. The lists are then the last that it gave.
	Problem *problem `json:"problem"`
}

func (s *server) status(w http.ResponseWriter, r *http.Request) {
	last, err := s.monitor.look(r.Context())
	answer := statusAnswer{Domains: []domainStatus{}, Pipelines: []pipelineStatus{}}
	if err != nil {
		answer.Problem = problemOf(err)
	}
	for _, d := range last.domains {
		domain := domainStatus{Domain: d}
		if at, found := last.newest[d.Name]; found {
			domain.Newest, domain.AgeSeconds = &at, new(max(0, time.Since(at).Seconds()))
		}
		answer.Domains = append(answer.Domains, domain)
	}
	for _, p := range last.pipelines {
		if answer.Problem != nil && (health.Report{State: p.State}).Running() {
			p.State, p.Detail, p.Since, p.LagSeconds, p.Healthy = unknown, "", last.at, nil, false
		}
		answer.Pipelines = append(answer.Pipelines, pipelineStatus{Pipeline: p})
	}
	for _, own := range s.pipelines() {
		answer.add(own)
	}
	for i, p := range answer.Pipelines {
		letters := last.deadLetters[p.Pipeline.Pipeline]
		answer.Pipelines[i].DeadLetters, answer.Pipelines[i].Healthy = letters, p.Healthy && letters == 0
	}
	body, err := json.Marshal(answer)
	respond(w, reading{body, cmp.Or(last.at, time.Now())}, err)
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
	if reported := (health.Report{State: p.State}); !reported.Running() || p.State == status.InDoubt || p.State == unknown {
		if p.State != unknown && p.State != health.State(own.State) {
			p.Since = time.Time{}
		}
		p.Domain, p.Process = cmp.Or(own.Domain, p.Domain), health.ThisProcess()
		p.State, p.Detail, p.Healthy = health.State(own.State), own.Error, own.Ready() && len(p.Doubts) == 0
		// Its output may not have noticed yet.
		if a.Problem != nil && own.State == status.Running && p.Domain != "" {
			p.State, p.Detail, p.Healthy = health.Waiting, "waiting for ClickHouse: "+a.Problem.Detail, false
		}
	}
	if own.ReloadError != "" {
		// The survey's list is shared between requests.
		p.Warnings, p.Healthy = append(slices.Clip(p.Warnings), health.Warning{Code: "reload_failed", Message: own.ReloadError}), false
	}
}
