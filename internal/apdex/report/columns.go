package report

import (
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

// column is a heading and how to fill it from a row.
type column[Row any] struct {
	heading
	fill func(Row) cell
}

// define makes a column. One with no label is left out of the terminal's table.
func define[Row any](name, label string, fill func(Row) cell) column[Row] {
	return column[Row]{heading{name, label}, fill}
}

// within uses columns on a part of the row. Where the part is nil, their cells have no data.
func within[Row, Part any](columns []column[Part], part func(Row) *Part) (lifted []column[Row]) {
	for _, c := range columns {
		lifted = append(lifted, column[Row]{c.heading, func(row Row) cell {
			if p := part(row); p != nil {
				return c.fill(*p)
			}
			return cell{}
		}})
	}
	return lifted
}

func tabulate[Row any](rows []Row, limit int, columns []column[Row]) *Table {
	if limit > 0 {
		rows = rows[:min(limit, len(rows))]
	}
	table := &Table{}
	for _, c := range columns {
		table.headings = append(table.headings, c.heading)
	}
	for _, row := range rows {
		cells := make([]cell, len(columns))
		for i, c := range columns {
			cells[i] = c.fill(row)
		}
		table.rows = append(table.rows, cells)
	}
	return table
}

func (r *Request) groupColumns() (columns []column[apdex.Group]) {
	add := func(name, label string, value func(apdex.Group) string) {
		columns = append(columns, define(name, label, func(g apdex.Group) cell { return text(value(g)) }))
	}
	for _, key := range r.query.By {
		switch key {
		case apdex.ByDomain:
			add("domain", "DOMAIN", func(g apdex.Group) string { return g.Domain })
		case apdex.ByOperation:
			add("operation", "OPERATION", func(g apdex.Group) string { return g.Operation })
			add("operation_id", "", func(g apdex.Group) string { return g.OperationID })
			add("title", "", func(g apdex.Group) string { return g.Title })
		case apdex.ByUser:
			add("user", "USER", func(g apdex.Group) string { return g.User })
		case apdex.ByClient:
			add("client", "CLIENT", func(g apdex.Group) string { return g.Client })
		case apdex.ByVersion:
			add("config_version", "VERSION", func(g apdex.Group) string { return g.Version })
		case apdex.BySession:
			columns = append(columns, define("session", "SESSION", func(g apdex.Group) cell { return integer(g.Session) }))
		case apdex.ByDay, apdex.ByWeek, apdex.ByMonth:
			columns = append(columns, define(string(key), strings.ToUpper(string(key)), func(g apdex.Group) cell { return date(g.Day) }))
		default:
			columns = append(columns, define("time", "TIME", func(g apdex.Group) cell { return moment(g.Time) }))
		}
	}
	return columns
}

func targetColumns() []column[apdex.Score] {
	return []column[apdex.Score]{
		define("target_seconds", "T", func(s apdex.Score) cell { return optional(s.TargetSeconds, -1) }),
		define("target_origin", "T FROM", func(s apdex.Score) cell { return text(s.TargetOrigin).noted(s.AutomaticTarget, automaticNote) }),
		define("automatic_target", "", func(s apdex.Score) cell { return flag(s.AutomaticTarget) }),
		define("per_unit", "", func(s apdex.Score) cell { return flag(s.PerUnit) }),
	}
}

func figureColumns() []column[apdex.Score] {
	return []column[apdex.Score]{
		define("count", "COUNT", func(s apdex.Score) cell { return integer(s.Count) }),
		define("satisfied", "", func(s apdex.Score) cell { return integer(s.Satisfied) }),
		define("tolerating", "", func(s apdex.Score) cell { return integer(s.Tolerating) }),
		define("frustrated", "", func(s apdex.Score) cell { return integer(s.Frustrated) }),
		define("apdex", "APDEX", func(s apdex.Score) cell { return decimal(s.Apdex, 3).noted(s.SmallSample, smallSampleNote) }),
		define("level", "LEVEL", func(s apdex.Score) cell { return text(s.Level) }),
		define("small_sample", "", func(s apdex.Score) cell { return flag(s.SmallSample) }),
		define("harm", "HARM", func(s apdex.Score) cell { return decimal(s.Harm, 1) }),
		define("errors", "", func(s apdex.Score) cell { return integer(s.Errors) }),
		define("error_rate", "ERRORS", func(s apdex.Score) cell { return share(&s.ErrorRate) }),
		define("mean_seconds", "", func(s apdex.Score) cell { return decimal(s.MeanSeconds, 3) }),
		define("p50_seconds", "P50", func(s apdex.Score) cell { return optional(s.P50Seconds, 3) }),
		define("p95_seconds", "P95", func(s apdex.Score) cell { return optional(s.P95Seconds, 3) }),
		define("p99_seconds", "P99", func(s apdex.Score) cell { return optional(s.P99Seconds, 3) }),
		define("max_seconds", "", func(s apdex.Score) cell { return optional(s.MaxSeconds, 3) }),
	}
}

func (r *Request) scoreColumns() []column[apdex.Score] {
	columns := within(r.groupColumns(), func(s apdex.Score) *apdex.Group { return &s.Group })
	if r.has(apdex.ByOperation) {
		columns = append(columns, targetColumns()...)
	}
	return append(columns, figureColumns()...)
}

func (r *Request) comparisonColumns() []column[apdex.Comparison] {
	columns := within(r.groupColumns(), func(c apdex.Comparison) *apdex.Group { return &c.Group })
	figures := figureColumns()
	if r.has(apdex.ByOperation) {
		figures = append(targetColumns(), figures...)
	}
	baseline := within(figures, func(c apdex.Comparison) *apdex.Score { return c.Baseline })
	current := within(figures, func(c apdex.Comparison) *apdex.Score { return c.Current })
	for i, figure := range figures {
		baseline[i].name = "baseline_" + figure.name
		switch figure.name {
		case "count", "apdex", "p95_seconds":
			baseline[i].label = "BASE " + figure.label
		default:
			baseline[i].label, current[i].label = "", ""
		}
		columns = append(columns, baseline[i], current[i])
	}
	return append(columns, define("apdex_change", "APDEX CHANGE", func(c apdex.Comparison) cell { return optional(c.ApdexChange, 3) }))
}

func (r *Request) attainmentColumns() []column[apdex.Attainment] {
	return append(within(r.groupColumns(), func(a apdex.Attainment) *apdex.Group { return &a.Group }), r.attainmentFigures()...)
}

func (r *Request) attainmentChangeColumns() []column[apdex.AttainmentChange] {
	type row = apdex.AttainmentChange
	columns, figures := within(r.groupColumns(), func(c row) *apdex.Group { return &c.Group }), r.attainmentFigures()
	baseline := within(figures, func(c row) *apdex.Attainment { return c.Baseline })
	current := within(figures, func(c row) *apdex.Attainment { return c.Current })
	for i, figure := range figures {
		baseline[i].heading = heading{name: "baseline_" + figure.name}
		switch figure.name {
		case "targets", "floor":
			columns = append(columns, current[i])
			continue
		case "intervals_met", "intervals_missed", "sla":
			baseline[i].label = "BASE " + figure.label
		}
		columns = append(columns, baseline[i], current[i])
	}
	return append(columns, define("sla_change", "SLA CHANGE", func(c row) cell { return share(c.Change()) }))
}

func (r *Request) attainmentFigures() (columns []column[apdex.Attainment]) {
	few := func(a apdex.Attainment) bool { return a.Met+a.Missed < apdex.FewIntervals }
	if r.has(apdex.ByOperation) {
		columns = append(columns, define("target_seconds", "T", lastTarget), define("target_history", "", func(a apdex.Attainment) cell {
			return text(targetHistory(a))
		}))
	}
	targets := "current"
	if r.query.Historical {
		targets = "historical"
	}
	return append(columns,
		define("targets", "TARGETS", func(apdex.Attainment) cell { return text(targets) }),
		define("floor", "FLOOR", func(apdex.Attainment) cell { return decimal(r.agreement.Floor, -1) }),
		define("count", "COUNT", func(a apdex.Attainment) cell { return integer(a.Count) }),
		define("apdex", "APDEX", func(a apdex.Attainment) cell { return optional(a.Apdex(), 3) }),
		define("intervals_met", "MET", func(a apdex.Attainment) cell { return integer(int64(a.Met)) }),
		define("intervals_missed", "MISSED", func(a apdex.Attainment) cell { return integer(int64(a.Missed)) }),
		define("intervals_no_data", "NO DATA", func(a apdex.Attainment) cell { return integer(int64(a.NoData)) }),
		define("sla", "SLA", func(a apdex.Attainment) cell { return share(a.Share()).noted(few(a) && a.Count > 0, fewIntervalsNote) }),
		define("small_sample", "", func(a apdex.Attainment) cell { return flag(few(a)) }),
	)
}

// lastTarget is a number for programs, and all the values of the period for people.
func lastTarget(a apdex.Attainment) cell {
	if len(a.Targets) == 0 {
		return cell{}
	}
	c := decimal(a.Targets[len(a.Targets)-1], -1)
	c.short = targetHistory(a)
	return c
}

func targetHistory(a apdex.Attainment) string {
	var values []string
	for _, seconds := range a.Targets {
		values = append(values, decimal(seconds, -1).text)
	}
	return strings.Join(values, " -> ")
}
