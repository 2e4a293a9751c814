package verify

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

// Result is a row of the table verifications: how one check ended.
type Result struct {
	Pipeline string `ch:"pipeline" json:"-"`
	Domain   string `ch:"domain" json:"-"`
	// FinishedAt and AgeMS are by ClickHouse's clock.
	FinishedAt time.Time `ch:"finished_at" json:"finished_at"`
	AgeMS      int64     `ch:"age_ms" json:"-"`
	// Outcome is an Outcome's name, or "log only".
	Outcome   string     `ch:"outcome" json:"outcome"`
	Against   string     `ch:"against" json:"against"`
	From      *time.Time `ch:"period_from" json:"from"`
	To        *time.Time `ch:"period_to" json:"to"`
	Found     uint64     `ch:"found" json:"found"`
	Remaining uint64     `ch:"remaining" json:"remaining"`
	Summary   string     `ch:"summary" json:"summary"`
}

// Save records a pipeline's check, which failure, if it is not nil, kept from an answer.
func (j Job) Save(ctx context.Context, pipeline string, o Options, report Report, failure error) error {
	r := Result{
		Pipeline: pipeline, Domain: j.Domain, Outcome: report.Outcome().String(), Against: report.Against,
		Found: report.Found().Total(), Remaining: report.Left(), Summary: report.Summary(),
	}
	if failure != nil {
		r.Outcome, r.Summary = Unknown.String(), "could not tell: "+failure.Error()
	}
	r.Summary = redact.Text(r.Summary)
	if !o.From.IsZero() {
		r.From = &o.From
	}
	if !o.To.IsZero() {
		r.To = &o.To
	}
	var text strings.Builder
	if err := statements.ExecuteTemplate(&text, "save_result.sql", r); err != nil {
		return err
	}
	if err := j.DB.Exec(ctx, text.String()); err != nil {
		return fmt.Errorf("record the result: %w", err)
	}
	if failure != nil {
		return nil
	}
	domain := cmp.Or(j.Domain, j.Routes[0].Table)
	switch outcome := report.Outcome(); {
	case outcome == Different:
		return doubt.Raise(ctx, j.DB, doubt.Doubt{Domain: domain, Kind: "differs_from_" + report.Against,
			Cause: "a check found it " + report.Summary(), Fix: "run `apdex-stream verify --repair` on its pipeline file"})
	case outcome != Equal || !report.Whole:
		return nil
	case report.Against == AgainstTheSource:
		return doubt.ClearBefore(ctx, j.DB, domain, report.Began)
	}
	return doubt.Clear(ctx, j.DB, domain, "differs_from_"+report.Against)
}

// Latest returns each pipeline's last result, by the pipeline's name.
func Latest(ctx context.Context, db *clickhouse.DB) (map[string]Result, error) {
	var text strings.Builder
	if err := statements.ExecuteTemplate(&text, "latest_results.sql", nil); err != nil {
		return nil, err
	}
	var results []Result
	if err := db.Select(ctx, &results, text.String()); err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read verifications: %w", err)
	}
	latest := map[string]Result{}
	for _, r := range results {
		if r.Outcome == Equal.String() && r.Against != AgainstTheSource {
			r.Outcome = unproven
		}
		latest[r.Pipeline] = r
	}
	return latest, nil
}

// ForgetValues removes what earlier checks of a pipeline may hold of its rows: the causes in their
// results, and the scratch tables of one that was killed.
func ForgetValues(ctx context.Context, db *clickhouse.DB, pipeline, domain string) error {
	err := db.Exec(ctx, "ALTER TABLE verifications UPDATE summary = 'could not tell' WHERE (pipeline = ? OR domain != '' AND domain = ?) "+
		"AND outcome = 'unknown' SETTINGS mutations_sync = 1", pipeline, domain)
	if err != nil {
		return fmt.Errorf("clear the results of checks: %w", err)
	}
	var scratch []string
	err = db.QueryRow(ctx, "SELECT groupArray(table) FROM system.columns WHERE database = currentDatabase() AND startsWith(table, '_verify_') AND name = '_version'").Scan(&scratch)
	if err != nil {
		return fmt.Errorf("list scratch tables: %w", err)
	}
	for _, name := range scratch {
		var others bool
		// An error means that the table has no domain, or has just been dropped.
		_ = db.QueryRow(ctx, "SELECT toBool(countIf(domain = ?) = 0) FROM "+clickhouse.Quote(name), domain).Scan(&others)
		if others {
			continue
		}
		if err := dropScratch(ctx, db, name); err != nil {
			return err
		}
	}
	return nil
}

func dropScratch(ctx context.Context, db *clickhouse.DB, name string) error {
	if err := db.Exec(ctx, "DROP TABLE IF EXISTS "+clickhouse.Quote(name)+" SETTINGS max_table_size_to_drop = 0"); err != nil {
		return fmt.Errorf("drop a scratch table: %w", err)
	}
	return nil
}
