package health

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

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
	return db.Exec(direct(ctx, db), publishSQL, r.Pipeline, cmp.Or(r.Process, ThisProcess()), r.Domain, r.Input, r.CheckpointKey,
		string(r.State), r.Detail, r.Position, r.Lag.Milliseconds(), r.SnapshotRows, r.SnapshotTotal, codes, messages, lasted.Milliseconds())
}

// Forget hides a domain's pipelines from List until one reports again.
func Forget(ctx context.Context, db *clickhouse.DB, domain string) error {
	return db.Exec(direct(ctx, db), forgetSQL, domain)
}

// Withdraw hides a pipeline's failures that no input reported, since no input's report would replace them.
func Withdraw(ctx context.Context, db *clickhouse.DB, pipeline string) error {
	return db.Exec(direct(ctx, db), withdrawSQL, pipeline)
}

func direct(ctx context.Context, db *clickhouse.DB) context.Context {
	return ch.Context(ctx, ch.WithSettings(db.Settings(clickhouse.Settings{"async_insert": 0})))
}

// List returns one report per pipeline, in order of name: that of the process which is working on
// it, or else the newest. Before any pipeline has run, it returns none.
func List(ctx context.Context, db *clickhouse.DB) ([]Report, error) {
	rows, err := db.Query(ctx, listSQL)
	if clickhouse.Code(err) == clickhouse.CodeUnknownTable {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read pipeline_health: %w", err)
	}
	defer func() { _ = rows.Close() }()
	var reports []Report
	for rows.Next() {
		var (
			r               Report
			state           string
			lag, age        int64
			codes, messages []string
		)
		err := rows.Scan(&r.Pipeline, &r.Process, &r.Domain, &r.Input, &r.CheckpointKey, &state, &r.Detail, &r.Position,
			&lag, &r.SnapshotRows, &r.SnapshotTotal, &codes, &messages, &r.UpdatedAt, &r.Since, &age)
		if err != nil {
			return nil, err
		}
		r.State, r.Lag = State(state), time.Duration(lag)*time.Millisecond
		for i := range min(len(codes), len(messages)) {
			r.Warnings = append(r.Warnings, Warning{codes[i], messages[i]})
		}
		if r.Running() && time.Duration(age)*time.Second > silentAfter {
			r.Since = r.UpdatedAt
			r.State, r.Detail = Silent, "the process has stopped reporting: it was killed, is frozen, or cannot reach ClickHouse"
		}
		reports = merge(reports, r)
	}
	return reports, rows.Err()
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
