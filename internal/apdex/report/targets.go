package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// ParseTarget reads a T: seconds, as 1C has them, or a length of time with its unit.
func ParseTarget(text string) (time.Duration, error) {
	target, err := when.Duration(text)
	if err != nil {
		target, err = when.Duration(text + "s")
	}
	if err != nil || target <= 0 || target%time.Millisecond != 0 {
		return 0, errors.New("use seconds, such as 2.5, or whole milliseconds, such as 800ms")
	}
	return target, nil
}

// scored is a row of a plain report.
type scored struct {
	apdex.Score
	// suggested is in hundredths of a second, and 0 if no T reaches the score.
	suggested int64
	trial     *apdex.Score
}

func (r *Request) scores(ctx context.Context, db *clickhouse.DB, q apdex.Query, zone *time.Location) ([]scored, error) {
	q.Limit = r.limit
	scores, err := apdex.Scores(ctx, db, q)
	if err != nil {
		return nil, err
	}
	var suggestions map[apdex.Group]int64
	if r.suggest > 0 {
		if suggestions, err = apdex.SuggestTargets(ctx, db, q, r.suggest); err != nil {
			return nil, err
		}
	}
	trials := map[apdex.Group]*apdex.Score{}
	if r.trial > 0 {
		q.TrialTarget, q.Limit, q.Percentiles = r.trial, 0, false
		tried, err := apdex.Scores(ctx, db, q)
		if err != nil {
			return nil, err
		}
		for i := range tried {
			trials[tried[i].Group] = &tried[i]
		}
	}
	rows := make([]scored, len(scores))
	for i, s := range scores {
		rows[i] = scored{s, suggestions[apdex.Group{Domain: s.Domain, OperationID: s.OperationID}], trials[s.Group]}
		rows[i].Time = s.Time.In(zone)
	}
	return rows, nil
}

func (r *Request) scoredColumns() []column[scored] {
	columns := within(r.scoreColumns(), func(s scored) *apdex.Score { return &s.Score })
	if r.suggest > 0 {
		columns = append(columns, define("suggested_target_seconds", "SUGGESTED T", func(s scored) cell {
			if s.suggested == 0 {
				return cell{short: "none: errors"}
			}
			return decimal(float64(s.suggested)/100, 2).noted(s.SmallSample, smallSampleNote)
		}))
	}
	if r.trial > 0 {
		columns = append(columns, within([]column[apdex.Score]{
			define("trial_target_seconds", "TRIAL T", func(apdex.Score) cell { return decimal(r.trial.Seconds(), -1) }),
			define("trial_apdex", "TRIAL APDEX", func(s apdex.Score) cell { return decimal(s.Apdex, 3).noted(s.SmallSample, smallSampleNote) }),
			define("trial_level", "TRIAL LEVEL", func(s apdex.Score) cell { return text(s.Level) }),
		}, func(s scored) *apdex.Score { return s.trial })...)
	}
	return columns
}

// WriteTargets prints a table's suggested targets as the field `targets` of onec_apdex, a document for each domain.
func WriteTargets(w io.Writer, t *Table) error {
	domains, lines := []string(nil), map[string][]string{}
	uses := map[[2]string]int{}
	for _, row := range t.rows {
		uses[[2]string{t.cell(row, "domain").text, t.cell(row, "operation").text}]++
	}
	for _, row := range t.rows {
		domain, operation, target := t.cell(row, "domain").text, t.cell(row, "operation").text, t.cell(row, "suggested_target_seconds")
		if !slices.Contains(domains, domain) {
			domains = append(domains, domain)
		}
		// An override finds its operation by the catalog's name, which an earlier override may have replaced.
		key := "operation: " + strconv.Quote(operation)
		if id := t.cell(row, "operation_id").text; id != operation && (uses[[2]string{domain, operation}] > 1 || t.cell(row, "target_origin").text == "override") {
			key = fmt.Sprintf("operation: %q, name: %q", id, operation)
		}
		line := fmt.Sprintf("  - {%s, target: %ss}", key, target.text)
		switch {
		case target.kind == noData:
			line = "  # " + key + " has too many errors to reach the score"
		case target.note != "":
			line += " # a small sample: " + t.cell(row, "count").text + " measurements"
		}
		lines[domain] = append(lines[domain], line)
	}
	var documents []string
	for _, domain := range domains {
		documents = append(documents, fmt.Sprintf("# For onec_apdex in the pipeline file of %q.\ntargets:\n%s\n", domain, strings.Join(lines[domain], "\n")))
	}
	if len(documents) == 0 {
		documents = []string{"targets: []\n"}
	}
	_, err := io.WriteString(w, strings.Join(documents, "---\n"))
	return err
}
