package workload

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/google/uuid"
)

// Measurements returns the rows of the register, in no particular order.
func (w *Workload) Measurements() []Measurement {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.measurements)
}

// WithHistory returns the rows of the register, and those that CleanUp has deleted.
func (w *Workload) WithHistory() []Measurement {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Concat(w.measurements, w.kept)
}

// Operations returns the catalog, busiest first.
func (w *Workload) Operations() []Operation {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.operations)
}

// Score is an operation's line in 1C's report. The tags are those of apdex-stream's report.
type Score struct {
	Operation     string  `json:"operation"`
	TargetSeconds float64 `json:"target_seconds"`
	Count         int     `json:"count"`
	Satisfied     int     `json:"satisfied"`
	Tolerating    int     `json:"tolerating"`
	Frustrated    int     `json:"frustrated"`
	Apdex         float64 `json:"apdex"`
}

// Scores rates the measurements that started in [from, to) against the catalog's targets. It
// leaves out operations that have none.
func (w *Workload) Scores(from, to time.Time) (scores []Score) {
	durations := map[uuid.UUID][]int64{}
	for _, m := range w.Measurements() {
		if !m.StartedAt.Before(from) && m.StartedAt.Before(to) {
			durations[m.Operation] = append(durations[m.Operation], m.DurationMS)
		}
	}
	for _, o := range w.Operations() {
		s := Score{Operation: o.Name, TargetSeconds: float64(o.TargetMS) / 1000, Count: len(durations[o.ID])}
		for _, ms := range durations[o.ID] {
			switch {
			case ms <= o.TargetMS:
				s.Satisfied++
			case ms <= 4*o.TargetMS:
				s.Tolerating++
			default:
				s.Frustrated++
			}
		}
		if s.Count > 0 {
			// Thousandths, rounded half up in whole numbers.
			s.Apdex = float64((2000*s.Satisfied+1000*s.Tolerating+s.Count)/(2*s.Count)) / 1000
			scores = append(scores, s)
		}
	}
	return scores
}

var (
	//go:embed stored_measurements.sql
	storedMeasurements string
	//go:embed stored_operations.sql
	storedOperations string
)

// Compare returns an error that describes the difference, unless ClickHouse holds each of the
// workload's measurements and operations with a net sign of 1, and everything else with 0.
func (w *Workload) Compare(ctx context.Context, conn driver.Conn, domain string) error {
	surplus := map[string]int64{}
	measurements := w.WithHistory()
	for _, m := range measurements {
		surplus[fmt.Sprintf("%s|%d|%d|%d|%d|%d|%s|%t|%s|%s|%s", m.Operation, m.StartedAt.UnixMilli(), m.Session, m.RecordedAt.Unix(),
			m.DurationMS, m.Weight, m.User, m.Failed, m.ConfigVersion, m.Client, m.Comment())]--
	}
	for _, o := range w.Operations() {
		surplus[fmt.Sprintf("%s|%s|%s|%d", o.ID, o.Name, o.Title, o.TargetMS)]--
	}
	for _, query := range []string{storedMeasurements, storedOperations} {
		var stored []struct {
			Line string `ch:"line"`
			Net  int64  `ch:"net"`
		}
		if err := conn.Select(ctx, &stored, query, domain); err != nil {
			return err
		}
		for _, row := range stored {
			surplus[row.Line] += row.Net
		}
	}
	maps.DeleteFunc(surplus, func(_ string, n int64) bool { return n == 0 })
	if len(surplus) == 0 {
		return nil
	}
	var examples strings.Builder
	for _, line := range slices.Sorted(maps.Keys(surplus))[:min(len(surplus), 6)] {
		fmt.Fprintf(&examples, "\n%+d %.170s", surplus[line], line)
	}
	return fmt.Errorf("%w in %d rows, against %d measurements; stored minus wanted:%s", ErrDiffers, len(surplus), len(measurements), &examples)
}

// ErrDiffers is in the error of a comparison that could be made.
var ErrDiffers = errors.New("ClickHouse differs from the source")
