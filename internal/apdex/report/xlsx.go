package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

// Write writes the workbook: a summary with charts, the report's table, and the incidents.
func (b *Workbook) Write(w io.Writer, russian bool) (err error) {
	if len(b.table.rows) >= excelize.TotalRows {
		return fmt.Errorf("the report has %d rows, more than a sheet of Excel holds: use a coarser --by, or --limit", len(b.table.rows))
	}
	file, l := excelize.NewFile(), map[bool]language{true: 1}[russian]
	defer func() { err = errors.Join(err, file.Close()) }()
	names := []string{l.term("summary"), l.term(map[bool]string{true: "operations", false: "details"}[b.request.has(apdex.ByOperation)]), l.term("incidents")}
	if err := file.SetSheetName("Sheet1", names[0]); err != nil {
		return err
	}
	for i, fill := range []func(*sheet){b.summary, func(s *sheet) { s.list(b.table) }, func(s *sheet) { s.list(Incidents(b.Incidents)) }} {
		s := &sheet{file: file, name: names[i], language: l}
		_, s.err = file.NewSheet(s.name)
		fill(s)
		if s.fitPage(); s.err != nil {
			return fmt.Errorf("write the sheet %s: %w", s.name, s.err)
		}
	}
	return file.Write(w)
}

func (b *Workbook) summary(s *sheet) {
	const chartRows, chartWidth = 21, 1000
	s.put(1, 1, "", text(s.term("report")))
	s.style("A1", "A1", excelize.Style{Font: &excelize.Font{Family: font, Bold: true, Size: 16}})
	row := 2
	for _, fact := range b.facts(s.language) {
		s.put(1, row, "", text(s.term(fact[0])))
		s.put(2, row, "", text(fact[1]))
		row++
	}
	s.put(1, row, "", text(s.term("incidents")))
	s.put(2, row, "", integer(int64(len(b.Incidents))))
	s.style("A2", s.address(1, row), excelize.Style{Font: &excelize.Font{Family: font, Color: "666666"}})
	s.style(s.address(2, row), s.address(2, row), excelize.Style{Alignment: &excelize.Alignment{Horizontal: "left"}})
	columns := len(s.table(b.totals, 1, row+2))
	row += len(b.totals.rows) + 4
	if len(b.course) == 0 {
		return
	}

	course, domains := b.courseTable()
	// The charts come first, and the figures behind them below.
	chart := func(title string, kind excelize.ChartType, top, rows, first, series int) {
		c := &excelize.Chart{
			Type: kind, Title: excelize.ChartTitle{Paragraph: []excelize.RichTextRun{{Text: s.term(title), Font: &excelize.Font{Size: 12, Bold: true, Color: "333333"}}}},
			Dimension: excelize.ChartDimension{Width: chartWidth, Height: 18 * (chartRows - 1)}, Legend: excelize.ChartLegend{Position: "bottom"},
			VaryColors: new(false), ShowBlanksAs: "span",
			XAxis: excelize.ChartAxis{ReverseOrder: kind == excelize.Bar, Font: excelize.Font{Color: "333333"}},
			YAxis: excelize.ChartAxis{Maximum: new(1.0), MajorGridLines: true, Font: excelize.Font{Color: "333333"}, NumFmt: excelize.ChartNumFmt{CustomNumFmt: "0.00"}},
		}
		if kind == excelize.Bar {
			c.YAxis.Minimum = new(0.0)
		} else {
			_, step, _ := s.lookOf(course.headings[0].name)
			c.XAxis.NumFmt = excelize.ChartNumFmt{CustomNumFmt: step.format}
			c.XAxis.Alignment.TextRotation = -45
		}
		// Programs differ in a row's usual height. The library takes 15 points for 18 pixels.
		for under := row; under < row+chartRows; under++ {
			s.check(s.file.SetRowHeight(s.name, under, 15))
		}
		for column := first; column < first+series; column++ {
			c.Series = append(c.Series, excelize.ChartSeries{
				Name: s.span(column, top, top), Categories: s.span(1, top+1, top+rows), Values: s.span(column, top+1, top+rows),
				Marker: excelize.ChartMarker{Symbol: "circle", Size: 4},
			})
		}
		s.check(s.file.AddChart(s.name, s.address(1, row), c))
		row += chartRows
	}
	worst, top := b.worst(), row+2*chartRows
	courseTop := top + len(worst.rows) + 2
	s.table(worst, 1, top)
	s.table(course, 1, courseTop)
	for i, domain := range domains {
		s.put(2+i, courseTop, "", text(domain))
	}
	chart("course", excelize.Line, courseTop, len(course.rows), 2, len(domains))
	chart(map[bool]string{true: "worsened", false: "worst"}[b.request.comparing], excelize.Bar, top, len(worst.rows), 2, len(worst.headings)-1)
	s.width(1, 46)
	for column := 2; column <= max(columns, len(domains)+1); column++ {
		s.width(column, 15)
	}
}

// facts say what the report is of, each under the key of a term.
func (b *Workbook) facts(l language) (facts [][2]string) {
	r := b.request
	add := func(key, value string) {
		if value != "" {
			facts = append(facts, [2]string{key, value})
		}
	}
	add("period", b.describe(r.period, l))
	if r.comparing && r.release == "" {
		add("baseline", cmp.Or(strings.Join(r.baselineVersions, ", "), b.describe(r.baseline, l)))
	}
	for _, domain := range slices.Sorted(maps.Keys(r.releases)) {
		add("release", domain+": "+r.releases[domain].Previous+" → "+r.releases[domain].Version)
	}
	if s := r.query.Schedule; s != nil {
		var days []string
		for day := 1; day <= 7; day++ {
			if s.Days[day%7] {
				days = append(days, strings.Fields(l.term("weekdays"))[day%7])
			}
		}
		clock := func(d time.Duration) string { return fmt.Sprintf("%02d:%02d", int(d.Hours()), int(d.Minutes())%60) }
		add("working", clock(s.Opens)+"–"+clock(s.Closes)+", "+strings.Join(days, " "))
	}
	add("zone", b.zone.String())
	add("only", strings.Join(slices.Concat(r.query.Operations, r.query.Users, r.query.Clients, r.query.Versions), ", "))
	for _, warning := range b.Warnings {
		add("warning", warning)
	}
	return facts
}

// describe gives a period of whole days by its first and its last day.
func (b *Workbook) describe(s span, l language) string {
	from, to := s.from(b.zone).In(b.zone), s.to(b.zone).In(b.zone)
	if to.Equal(apdex.AllTime().To) {
		if !s.hasStart {
			return l.term("all time")
		}
		to = b.request.now.In(b.zone)
	}
	layout := []string{time.DateOnly, "02.01.2006"}[l]
	if to.Format("15:04") == "00:00" && (from.Format("15:04") == "00:00" || !s.hasStart) {
		to = to.AddDate(0, 0, -1)
	} else {
		layout += " 15:04"
	}
	if !s.hasStart {
		return "… – " + to.Format(layout)
	}
	return from.Format(layout) + " – " + to.Format(layout)
}

func (b *Workbook) worst() *Table {
	const shown = 8
	type row = apdex.Comparison
	score := func(name string, side func(row) *apdex.Score) []column[row] {
		return within([]column[apdex.Score]{define(name, "", func(s apdex.Score) cell { return decimal(s.Apdex, 3) })}, side)
	}
	columns := []column[row]{define("operation", "", func(c row) cell { return text(c.Operation) })}
	if b.request.comparing {
		columns = append(columns, score("baseline_apdex", func(c row) *apdex.Score { return c.Baseline })...)
	}
	return tabulate(b.Operations, shown, append(columns, score("apdex", func(c row) *apdex.Score { return c.Current })...))
}

// courseTable has a row for each step of time, and a column for each domain.
func (b *Workbook) courseTable() (_ *Table, domains []string) {
	steps, rows := map[string]cell{}, map[string]map[string]float64{}
	t := &Table{headings: []heading{{name: "day"}}}
	for _, s := range b.course {
		step := date(s.Day)
		if s.Time.Unix() != 0 {
			step, t.headings[0].name = moment(s.Time.In(b.zone)), "time"
		}
		if !slices.Contains(domains, s.Domain) {
			domains, t.headings = append(domains, s.Domain), append(t.headings, heading{name: "apdex"})
		}
		if rows[step.text] == nil {
			steps[step.text], rows[step.text] = step, map[string]float64{}
		}
		rows[step.text][s.Domain] = s.Apdex
	}
	for _, key := range slices.Sorted(maps.Keys(steps)) {
		row := append([]cell{steps[key]}, make([]cell, len(domains))...)
		for domain, score := range rows[key] {
			row[1+slices.Index(domains, domain)] = decimal(score, 3)
		}
		t.rows = append(t.rows, row)
	}
	return t, domains
}
