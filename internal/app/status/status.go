// Package status puts together what `apdex-stream status` prints.
package status

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/jobs"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// Pipeline is one pipeline's status. Its JSON form is the command's.
type Pipeline struct {
	Pipeline   string           `json:"pipeline"`
	Domain     string           `json:"domain"`
	Input      string           `json:"input"`
	State      health.State     `json:"state"`
	Detail     string           `json:"detail"`
	Since      time.Time        `json:"since,omitzero"` // when the state began
	Healthy    bool             `json:"healthy"`
	Process    string           `json:"process"`
	Standbys   int              `json:"standbys"`
	Position   string           `json:"position"`
	LagSeconds *float64         `json:"lag_seconds"` // unknown while no process reads
	Snapshot   *Snapshot        `json:"snapshot"`
	Warnings   []health.Warning `json:"warnings"`
	Doubts     []doubt.Doubt    `json:"doubts"`
	ReportedAt time.Time        `json:"reported_at"`
	Verified   *verify.Result   `json:"last_verification"`
	Jobs       []jobs.Result    `json:"jobs"`
}

// Snapshot is the progress of an unfinished snapshot.
type Snapshot struct {
	Rows     uint64 `json:"rows"`
	Estimate uint64 `json:"estimate"`
}

// Read returns the status of every pipeline that has run against a ClickHouse.
func Read(ctx context.Context, db *clickhouse.DB) ([]Pipeline, error) {
	reports, err := health.List(ctx, db)
	if err != nil {
		return nil, err
	}
	verified, err := verify.Latest(ctx, db)
	if err != nil {
		return nil, err
	}
	results, err := jobs.Results(ctx, db)
	if err != nil {
		return nil, err
	}
	reminders, err := health.Reminders(ctx, db)
	if err != nil {
		return nil, err
	}
	pipelines := []Pipeline{}
	for _, r := range reports {
		p := Pipeline{
			Pipeline: r.Pipeline, Domain: r.Domain, Input: r.Input, State: r.State, Detail: r.Detail, Healthy: r.Healthy(),
			Process: r.Process, Standbys: r.Standbys, Position: r.Position, ReportedAt: r.UpdatedAt.UTC(), Since: r.Since.UTC(),
			Warnings: append([]health.Warning{}, r.Warnings...), Doubts: []doubt.Doubt{},
		}
		if r.State == health.Streaming || r.State == health.Snapshot {
			p.LagSeconds = new(r.Lag.Seconds())
		}
		if r.SnapshotTotal > 0 {
			p.Snapshot = &Snapshot{r.SnapshotRows, r.SnapshotTotal}
		}
		if result, ok := verified[r.Pipeline]; ok {
			p.Verified, p.Healthy = &result, p.Healthy && result.Remaining == 0
		}
		p.Jobs = slices.DeleteFunc(append([]jobs.Result{}, results...), func(job jobs.Result) bool { return job.Owner != r.Pipeline })
		p.Healthy = p.Healthy && !slices.ContainsFunc(p.Jobs, func(job jobs.Result) bool { return job.Failures > 0 })
		for _, reminder := range reminders {
			if reminder.Domain == r.Domain || reminder.Domain == r.Pipeline {
				p.Warnings, p.Healthy = append(p.Warnings, health.Warning{Code: reminder.Kind, Message: reminder.Text}), false
			}
		}
		pipelines = append(pipelines, p)
	}
	doubts, err := apdex.ActiveDoubts(ctx, db)
	for _, d := range doubts {
		pipelines = attach(pipelines, d)
	}
	return pipelines, err
}

// attach gives a doubt to its domain's pipelines. With none that has reported, it gets a line of its own.
func attach(pipelines []Pipeline, d doubt.Doubt) []Pipeline {
	if !slices.ContainsFunc(pipelines, func(p Pipeline) bool { return p.Domain == d.Domain }) {
		pipelines = append(pipelines, Pipeline{Pipeline: d.Domain, Domain: d.Domain, State: InDoubt, Warnings: []health.Warning{}})
	}
	for i, p := range pipelines {
		if p.Domain == d.Domain {
			pipelines[i].Doubts, pipelines[i].Healthy = append(p.Doubts, d), false
		}
	}
	return pipelines
}

// InDoubt is the state of a line that stands for a doubt, and for no pipeline.
const InDoubt health.State = "in_doubt"

// WriteJSON prints an array.
func WriteJSON(w io.Writer, pipelines []Pipeline) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(pipelines)
}

// WriteTable prints a line per pipeline, and below them whatever needs attention.
func WriteTable(w io.Writer, pipelines []Pipeline) error {
	if len(pipelines) == 0 {
		_, err := fmt.Fprintln(w, "No pipeline has reported to this ClickHouse yet. One that reads `file` or `stdin` reports only trouble.")
		return err
	}
	lines, notes := []string{"PIPELINE\tDOMAIN\tSTATE\tPOSITION\tLAG\tSNAPSHOT\tVERIFIED\tPROCESS"}, []string(nil)
	for _, p := range pipelines {
		cells := p.cells()
		for i := range cells {
			cells[i] = cmp.Or(cells[i], "-")
		}
		lines = append(lines, strings.Join(cells, "\t"))
		for _, note := range p.notes() {
			notes = append(notes, p.Pipeline+": "+note)
		}
	}
	if notes != nil {
		lines = append(append(lines, ""), notes...)
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(out, strings.Join(lines, "\n")+"\n"); err != nil {
		return err
	}
	return out.Flush()
}

func (p Pipeline) cells() []string {
	var lag, snapshot, verified string
	if p.LagSeconds != nil {
		lag = brief(time.Duration(*p.LagSeconds * float64(time.Second)))
	}
	if s := p.Snapshot; s != nil {
		snapshot = fmt.Sprintf("%d%% (%d of about %d)", 100*s.Rows/s.Estimate, s.Rows, s.Estimate)
	}
	if v := p.Verified; v != nil {
		verified = fmt.Sprintf("%s, %s ago", v.Outcome, brief(time.Duration(v.AgeMS)*time.Millisecond))
	}
	process := p.Process
	if p.Standbys > 0 {
		process += fmt.Sprintf(" +%d standby", p.Standbys)
	}
	state := string(p.State)
	if len(p.Doubts) > 0 && p.State != InDoubt {
		state += ", IN DOUBT"
	}
	return []string{p.Pipeline, p.Domain, state, p.Position, lag, snapshot, cmp.Or(verified, "never"), process}
}

func (p Pipeline) notes() (notes []string) {
	switch p.State {
	case health.Stopped, health.Silent, health.Failed:
		notes = append(notes, strings.TrimSuffix(fmt.Sprintf("%s since %s: %s", p.State, p.ReportedAt.Format(time.RFC3339), p.Detail), ": "))
	case health.Waiting, health.Standby:
		notes = append(notes, fmt.Sprintf("%s: %s", p.State, p.Detail))
	}
	for _, d := range p.Doubts {
		notes = append(notes, strings.TrimPrefix(d.String(), d.Domain+" is "))
	}
	for _, w := range p.Warnings {
		notes = append(notes, w.Code+": "+w.Message)
	}
	for _, job := range p.Jobs {
		outcome := map[bool]string{true: "failed", false: "ran"}[job.Failures > 0]
		notes = append(notes, fmt.Sprintf("the job %s %s %s ago: %s", job.Name, outcome, brief(time.Since(job.FinishedAt)), job.Summary))
	}
	if p.Verified != nil && p.Verified.Remaining > 0 {
		notes = append(notes, "last verification: "+p.Verified.Summary)
	}
	return notes
}

// brief writes a duration in its one fitting unit.
func brief(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 72*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	}
	return fmt.Sprintf("%.0fd", d.Hours()/24)
}
