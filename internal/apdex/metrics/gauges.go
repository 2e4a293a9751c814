package metrics

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	// window is long enough to hold the rows of clients, which arrive up to 5 minutes late.
	window = 15 * time.Minute
	// operationsPerDomain bounds the number of series. The most harmful operations are kept.
	operationsPerDomain = 50
	// maxNameLength bounds a label's characters: 1C allows a name of 1000.
	maxNameLength = 200
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// family is the figures of one kind of group.
type family struct{ score, measurements, errors *prometheus.Desc }

func newFamily(prefix, of string, labels ...string) family {
	of = " of " + of + " that started in the last 15 minutes"
	return family{
		describe(prefix+"_score", "APDEX of the measurements"+of+". Absent with none.", labels...),
		describe(prefix+"_measurements", "Measurements"+of+", by APDEX zone.", append(labels, "zone")...),
		describe(prefix+"_errors", "Failed measurements"+of+".", labels...),
	}
}

var (
	domains    = newFamily("apdex", "a domain", "domain")
	operations = newFamily("apdex_operation", "an operation", "domain", "operation", "operation_id")

	target      = describe("apdex_operation_target_seconds", "The operation's target time T.", "domain", "operation", "operation_id")
	p95         = describe("apdex_operation_p95_seconds", "The 95th percentile of the same measurements.", "domain", "operation", "operation_id")
	omitted     = describe("apdex_operations_omitted", "Operations with measurements but no series of their own.", "domain")
	age         = describe("apdex_stream_newest_measurement_age_seconds", "Time since 1C recorded the newest stored measurement. +Inf with none.", "domain")
	deadLetters = describe("apdex_stream_dead_letters_stored", "Events that wait in dead_letters. Absent with none.", "pipeline")
	inDoubt     = describe("apdex_stream_in_doubt", "1 for each reason why the domain may differ from its source. Absent with none.", "domain", "kind")
	incidents   = describe("apdex_incidents_open", "Incidents that go on now. Absent while the domain has too little history.", "domain")
	slowdown    = describe("apdex_incident_slowdown_ratio", "How many times slower than usual an open incident's measurements are.", "domain", "id", "operation", "cause_by", "cause")
	readable    = describe("apdex_stream_clickhouse_readable", "1 if the APDEX figures could be read from ClickHouse.")
)

type gauges []prometheus.Metric

func (g *gauges) add(desc *prometheus.Desc, value float64, labels ...string) {
	for i, label := range labels {
		runes := []rune(strings.ToValidUTF8(label, "\uFFFD"))
		labels[i] = string(runes[:min(len(runes), maxNameLength)])
	}
	*g = append(*g, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (g *gauges) addScore(f family, s apdex.Score, labels ...string) {
	if s.Count > 0 {
		g.add(f.score, s.Apdex, labels...)
	}
	g.add(f.errors, float64(s.Errors), labels...)
	for zone, count := range map[string]int64{"satisfied": s.Satisfied, "tolerating": s.Tolerating, "frustrated": s.Frustrated} {
		g.add(f.measurements, float64(count), append(labels, zone)...)
	}
}

func (g *gauges) read(ctx context.Context, db *clickhouse.DB) error {
	doubts, err := apdex.ActiveDoubts(ctx, db)
	if err != nil {
		return err
	}
	for _, d := range doubts {
		g.add(inDoubt, 1, d.Domain, d.Kind)
	}
	letters, err := apdex.DeadLetters(ctx, db)
	if err != nil {
		return err
	}
	for pipeline, count := range letters {
		g.add(deadLetters, float64(count), pipeline)
	}
	active, err := apdex.ActiveDomains(ctx, db)
	if err != nil || len(active) == 0 {
		return err
	}
	newest, err := apdex.Newest(ctx, db, active)
	if err != nil {
		return err
	}
	now := time.Now()
	q := apdex.Query{Period: apdex.Period{From: now.Add(-window), To: now.Add(time.Minute)}}
	for _, d := range active {
		q.Domains = append(q.Domains, d.Name)
		if at, found := newest[d.Name]; found {
			g.add(age, max(0, now.Sub(at).Seconds()), d.Name)
		} else {
			g.add(age, math.Inf(1), d.Name)
		}
	}
	if err := g.readIncidents(ctx, db, q.Domains, now); err != nil {
		return err
	}
	return g.readScores(ctx, db, q)
}

func (g *gauges) readIncidents(ctx context.Context, db *clickhouse.DB, domains []string, now time.Time) error {
	ongoing, err := incident.Ongoing(ctx, db, now)
	if err != nil {
		return err
	}
	for _, domain := range domains {
		coverage, err := incident.Covered(ctx, db, domain)
		if err != nil {
			return err
		}
		open := 0.0
		for _, i := range ongoing {
			if cause := cmp.Or(i.Cause, &detect.Cause{}); i.Domain == domain {
				// A user's name stays out of the metrics, which are kept long and read widely.
				g.add(slowdown, i.Slowdown, domain, i.Key(), i.Operations[0], string(cause.By), map[bool]string{true: cause.Value}[cause.By != detect.ByUser])
				open++
			}
		}
		if coverage != nil && coverage.Ready {
			g.add(incidents, open, domain)
		}
	}
	return nil
}

func (g *gauges) readScores(ctx context.Context, db *clickhouse.DB, q apdex.Query) error {
	q.By = []apdex.Key{apdex.ByDomain}
	scores, err := apdex.Scores(ctx, db, q)
	if err != nil {
		return err
	}
	totals := map[string]apdex.Score{}
	for _, s := range scores {
		totals[s.Domain] = s
	}

	q.By, q.Percentiles = []apdex.Key{apdex.ByOperation}, true
	if scores, err = apdex.Scores(ctx, db, q); err != nil {
		return err
	}
	seen := map[string]int{}
	for _, s := range scores {
		if seen[s.Domain]++; seen[s.Domain] <= operationsPerDomain {
			g.addScore(operations, s, s.Domain, s.Operation, s.OperationID)
			g.add(target, *s.TargetSeconds, s.Domain, s.Operation, s.OperationID)
			g.add(p95, *s.P95Seconds, s.Domain, s.Operation, s.OperationID)
		}
	}
	for _, domain := range q.Domains {
		g.addScore(domains, totals[domain], domain)
		g.add(omitted, float64(max(0, seen[domain]-operationsPerDomain)), domain)
	}
	return nil
}
