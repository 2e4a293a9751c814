package incident

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// Stored returns the incidents that a Watch has found in a period, oldest first. An empty domain stands for all.
func Stored(ctx context.Context, db *clickhouse.DB, domain string, p apdex.Period) ([]Incident, error) {
	var texts []string
	err := db.QueryRow(ctx, `SELECT groupArray(incident) FROM incident_versions FINAL
		WHERE incident != '' AND ? IN ('', domain) AND toInt64(ends_at) >= ? AND toInt64(started_at) <= ?`,
		domain, p.From.Unix()-detect.LongestEpisode, p.To.Unix()).Scan(&texts)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read incidents: %w", err)
	}
	incidents := []Incident{}
	for _, text := range texts {
		var i Incident
		if err := json.Unmarshal([]byte(text), &i); err != nil {
			return nil, fmt.Errorf("incident_versions has a damaged row: %w", err)
		}
		if i.Touches(p) {
			incidents = append(incidents, i)
		}
	}
	slices.SortStableFunc(incidents, func(a, b Incident) int { return a.StartedAt.Compare(b.StartedAt) })
	return incidents, nil
}

// Ongoing returns the stored incidents that go on now.
func Ongoing(ctx context.Context, db *clickhouse.DB, now time.Time) ([]Incident, error) {
	incidents, err := Stored(ctx, db, "", apdex.Period{From: now, To: now.Add(time.Hour)})
	return slices.DeleteFunc(incidents, func(i Incident) bool { return !i.Ongoing(now) }), err
}

// store writes incidents, and withdraws others, in one step.
func store(ctx context.Context, db *clickhouse.DB, changed, withdrawn []Incident) (err error) {
	var rows [][]any
	for n, i := range slices.Concat(changed, withdrawn) {
		var text []byte
		if n < len(changed) {
			if text, err = json.Marshal(i); err != nil {
				return err
			}
		}
		rows = append(rows, []any{i.Domain, i.ID, i.StartedAt, *cmp.Or(i.EndedAt, &i.LastSlowAt), string(text)})
	}
	return clickhouse.Insert(ctx, db, "incident_versions (domain, id, started_at, ends_at, incident)", rows, func(row []any) []any { return row })
}

// Coverage is what the stored incidents of a domain rest on.
type Coverage struct {
	// Ready is false while there is too little history.
	Ready bool `json:"ready"`
	// Rows counts the rows that have been judged in each month, which is given by its first second.
	Rows map[int64]int64 `json:"rows"`
}

func coverageOf(domain string) coredb.Notes[Coverage] {
	return coredb.Notes[Coverage]{Domain: domain, Kind: "incidents"}
}

// Covered returns a domain's coverage, and nil if no Watch has looked at it yet.
func Covered(ctx context.Context, db *clickhouse.DB, domain string) (*Coverage, error) {
	notes, err := coverageOf(domain).All(ctx, db)
	if coverage, found := notes["coverage"]; found {
		return &coverage, err
	}
	return nil, err
}

// Recall is Find from what a Watch has stored.
func Recall(ctx context.Context, db *clickhouse.DB, domain string, p apdex.Period) (f Findings, _ error) {
	coverage, err := Covered(ctx, db, domain)
	switch {
	case err != nil:
		return f, err
	case coverage == nil:
		f.Caveat = "the incidents of " + domain + " have not been looked for yet"
	case !coverage.Ready:
		f.Caveat = caveat(domain, time.Time{}, p)
	}
	f.Incidents, err = Stored(ctx, db, domain, p)
	return f, err
}
