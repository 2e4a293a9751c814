package health

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// silentAfter is how old a report may be before its process counts as gone.
const silentAfter = 30 * time.Second

var (
	//go:embed publish.sql
	publishSQL string
	//go:embed list.sql
	listSQL string
	//go:embed forget.sql
	forgetSQL string
	//go:embed withdraw.sql
	withdrawSQL string
)

// Publish replaces this process's report on a pipeline.
func Publish(ctx context.Context, db *clickhouse.DB, r Report) error {
	codes, messages := []string{}, []string{}
	for _, w := range r.Warnings {
		codes, messages = append(codes, w.Code), append(messages, w.Message)
	}
	var lasted time.Duration
	if !r.Since.IsZero() {
		lasted = time.Since(r.Since)
	}
	return db.Exec(db.Direct(ctx), publishSQL, r.Pipeline, cmp.Or(r.Process, ThisProcess()), r.Domain, r.Input, r.CheckpointKey,
		string(r.State), r.Detail, r.Position, r.Lag.Milliseconds(), r.SnapshotRows, r.SnapshotTotal, codes, messages, lasted.Milliseconds())
}

// Forget hides a domain's pipelines from List until one reports again.
func Forget(ctx context.Context, db *clickhouse.DB, domain string) error {
	return db.Exec(db.Direct(ctx), forgetSQL, domain)
}

// Withdraw hides a pipeline's failures that no input reported, since no input's report would replace them.
func Withdraw(ctx context.Context, db *clickhouse.DB, pipeline string) error {
	return db.Exec(db.Direct(ctx), withdrawSQL, pipeline)
}

// List returns one report per pipeline, in order of name: that of the process which is working on
// it, or else the newest. Before any pipeline has run, it returns none.
func List(ctx context.Context, db *clickhouse.DB) ([]Report, error) {
	var (
		reports         []Report
		read            Report
		state           string
		lag, age        int64
		codes, messages []string
	)
	err := db.Each(ctx, listSQL, []any{
		&read.Pipeline, &read.Process, &read.Domain, &read.Input, &read.CheckpointKey, &state, &read.Detail, &read.Position,
		&lag, &read.SnapshotRows, &read.SnapshotTotal, &codes, &messages, &read.UpdatedAt, &read.Since, &age,
	}, func() {
		r := read
		r.State, r.Lag = State(state), time.Duration(lag)*time.Millisecond
		for i := range min(len(codes), len(messages)) {
			r.Warnings = append(r.Warnings, Warning{codes[i], messages[i]})
		}
		if r.Running() && time.Duration(age)*time.Second > silentAfter {
			r.Since = r.UpdatedAt
			r.State, r.Detail = Silent, "the process has stopped reporting: it was killed, is frozen, or cannot reach ClickHouse"
		}
		reports = merge(reports, r)
	})
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read pipeline_health: %w", err)
	}
	return reports, nil
}

// merge takes a pipeline's reports newest first.
func merge(reports []Report, r Report) []Report {
	if len(reports) == 0 || reports[len(reports)-1].Pipeline != r.Pipeline {
		return append(reports, r)
	}
	best := &reports[len(reports)-1]
	switch {
	case r.State == Standby && best.Running():
		best.Standbys++
	case r.Running() && best.State == Standby:
		r.Standbys = best.Standbys + 1
		*best = r
	case r.Running() && !best.Running():
		*best = r
	case r.Running() && r.CheckpointKey == "":
		// Members of a consumer group work side by side, and the worst of them counts.
		if r.State == Waiting {
			best.State, best.Detail, best.Since = r.State, r.Detail, r.Since
		}
		best.Lag = max(best.Lag, r.Lag)
		for _, w := range r.Warnings {
			if !slices.Contains(best.Warnings, w) {
				best.Warnings = append(best.Warnings, w)
			}
		}
	}
	return reports
}
