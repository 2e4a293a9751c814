package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/jobs"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// The codes of the warnings that Check adds.
const (
	DeadLetters = "dead_letters"
	Lagging     = "lagging"
	StaleData   = "stale_data"
	// NoData is StaleData that is so old that it may be an archive's.
	NoData = "no_data"
)

// The kinds of problem that are neither a state nor a warning.
const (
	VerifyFailed = "verify_failed"
	JobFailed    = "job_failed"
)

// Problem is something that needs the operator. `status --check` fails for any, and each is notified.
type Problem struct {
	// Kind is a state, a warning's code, or one of the words above. Part tells apart two of one kind.
	Kind, Part string
	Text       string
}

// Problems lists all that a pipeline needs the operator for.
func (p Pipeline) Problems() (problems []Problem) {
	if slices.Contains([]health.State{health.Failed, health.Silent, health.Stopped, health.Waiting}, p.State) {
		problems = append(problems, Problem{Kind: string(p.State), Text: p.Detail})
	}
	for _, w := range p.Warnings {
		problems = append(problems, Problem{Kind: w.Code, Text: w.Message})
	}
	for _, d := range p.Doubts {
		problems = append(problems, Problem{string(InDoubt), d.Kind, d.String()})
	}
	if v := p.Verified; v != nil && (v.Remaining > 0 || verify.OutcomeNamed(v.Outcome) == verify.Unknown) {
		problems = append(problems, Problem{Kind: VerifyFailed, Text: v.Summary})
	}
	for _, job := range p.Jobs {
		if job.Failures > 0 {
			problems = append(problems, Problem{JobFailed, job.Name, job.Name + ": " + job.Summary})
		}
	}
	return problems
}

// Unreported is the state of a pipeline whose input, such as file or stdin, does not say how it is doing.
const Unreported health.State = "unreported"

// withUnreported adds a line for each pipeline that only its dead letters tell of. They carry no domain
// when the event could not be read, so the pipeline is known by its domain's name, which a retired one lacks.
func withUnreported(ctx context.Context, db *clickhouse.DB, pipelines []Pipeline, letters map[string]uint64) ([]Pipeline, error) {
	if len(letters) == 0 {
		return pipelines, nil
	}
	domains, err := apdex.ActiveDomains(ctx, db)
	if err != nil && !errors.Is(err, apdex.ErrNoTables) {
		return nil, err
	}
	for _, d := range domains {
		if letters[d.Name] > 0 && !slices.ContainsFunc(pipelines, func(p Pipeline) bool { return p.Pipeline == d.Name }) {
			pipelines = append(pipelines, Pipeline{Pipeline: d.Name, Domain: d.Name, State: Unreported, Doubts: []doubt.Doubt{}, Jobs: []jobs.Result{}})
		}
	}
	return pipelines, nil
}

// Check is Read with what takes a look at the data, and with the jobs of the whole store.
func Check(ctx context.Context, db *clickhouse.DB) ([]Pipeline, error) {
	// Clients send their measurements five minutes late, so a shorter lag changes little.
	const longLag = 15 * time.Minute
	pipelines, err := Read(ctx, db)
	if err != nil {
		return nil, err
	}
	letters, err := apdex.DeadLetters(ctx, db)
	if err != nil && !errors.Is(err, apdex.ErrNoTables) {
		return nil, err
	}
	pipelines, err = withUnreported(ctx, db, pipelines, letters)
	if err != nil || len(pipelines) == 0 {
		return pipelines, err
	}
	silences, err := apdex.Silences(ctx, db, time.Now())
	if err != nil && !errors.Is(err, apdex.ErrNoTables) {
		return nil, err
	}
	results, err := jobs.Results(ctx, db)
	// The job of a channel that has been removed leaves its last result behind.
	results = slices.DeleteFunc(results, func(job jobs.Result) bool { return !job.OfStore() || time.Since(job.FinishedAt) > 15*time.Minute })
	for i := range pipelines {
		p := &pipelines[i]
		warn := func(code, format string, values ...any) {
			p.Warnings = append(p.Warnings, health.Warning{Code: code, Message: fmt.Sprintf(format, values...)})
		}
		if count := letters[p.Pipeline]; count > 0 {
			warn(DeadLetters, "%d events could not be stored: `apdex-stream dead-letters` lists them", count)
		}
		silence, silent := silences[p.Domain]
		switch {
		case p.State != health.Streaming:
		case *p.LagSeconds > longLag.Seconds():
			warn(Lagging, "it is %s behind its source", brief(time.Duration(*p.LagSeconds)*time.Second))
		case silent:
			warn(map[bool]string{false: StaleData, true: NoData}[silence > apdex.LongSilence],
				"the newest measurement is %s old: see that 1C works, and that it still measures performance", brief(silence))
		}
		for _, job := range results {
			if i == 0 || job.Failures > 0 { // Good news of the whole store is given once.
				p.Jobs = append(p.Jobs, job)
			}
		}
		p.Healthy = p.Healthy && len(p.Problems()) == 0
	}
	return pipelines, err
}
