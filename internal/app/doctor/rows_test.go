package doctor_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func events(edit func(*workload.Measurement)) (all []workload.Event) {
	w := workload.New(nil, workload.Options{Seed: 2, Operations: 8, Sink: func(events []workload.Event) { all = append(all, events...) }})
	for i := range 30 {
		m := w.Invent(time.Now().Add(-time.Duration(i) * 7 * time.Minute))
		edit(&m)
		w.Record(m)
	}
	return all
}

func (s *site) readFile(events []workload.Event, more ...string) {
	for _, e := range events {
		more = append(more, string(e.Value))
	}
	s.setInput("file: {paths: ['" + s.write("events.jsonl", "\ufeff"+strings.Join(more, "\r\n")) + "'], scanner: {lines: {}}}")
}

// onFile is a site with no database to ask, so that only its rows can show a mistake.
func onFile(t *testing.T) *site {
	s := newSite(t)
	s.readFile(events(func(*workload.Measurement) {}))
	return s
}

func addProcessor(yaml string) func(*site) { return edit("\noutput:", "    - "+yaml+"\noutput:") }

func TestRightRowsRaiseNothing(t *testing.T) {
	t.Parallel()
	requireHealthy(t, onFile(t).check())
}

func TestAnExtraColumnThatThePipelineWillAddIsNoProblem(t *testing.T) {
	t.Parallel()
	s := onFile(t)
	then(migrate(schema.Apdex), edit("failed: _Fld29783", "failed: _Fld29783\n          extra: [{column: _Fld29781, name: author, type: string}]"))(s)
	requireHealthy(t, s.check())
}

func TestRowsShowAMappingThatIsValidButWrong(t *testing.T) {
	swap := func(a, b string) func(*site) { return func(s *site) { s.swap(a, b) } }
	provokeAll(t, onFile, []provocation{
		{problem, "rows", "set year_offset to 2000", edit("year_offset: 2000", "year_offset: 0")},
		{problem, "rows", "is not a start time", swap("_Fld29773", "_Fld29774")},
		{problem, "rows", "ДатаЗаписиНачалоЧаса", edit("_Fld29779", "_Fld29775")},
		{problem, "rows", "ДатаЗаписиЛокальная", edit("_Fld29779", "_Fld29782")},
		{problem, "rows", "whole number of seconds", then(edit("          weight: _Fld29777\n", ""), edit("_Fld29776", "_Fld29777"))},
		{problem, "rows", "swap measurements.session and measurements.weight", func(s *site) {
			s.readFile(events(func(m *workload.Measurement) { m.Weight, m.Session = 1, m.Session+1 }))
			s.swap("_Fld29774", "_Fld29777")
		}},
		{problem, "rows", "swap measurements.user and measurements.comment", swap("_Fld29778", "_Fld29781")},
		{problem, "rows", "no operation has a target", addProcessor("mutation: 'root.target_ms = 0'")},
		{problem, "rows", "name is a hash", edit("_Fld2001", "_Fld2005")},
		{problem, "rows", "cannot be measurements: the first starts at 2057", addProcessor(`mutation: 'root.started_at = if @table == "measurements" { "2057-01-01T00:00:00Z" }'`)},
		{problem, "rows", `no column "colour"`, then(migrate(schema.Apdex), addProcessor("mutation: 'root.colour = 1'"))},
		{skipped, "rows", "not tried on their table", addProcessor("mutation: 'root.colour = 1'")},
		{problem, "rows", "must keep the metadata", addProcessor("mutation: 'meta = deleted()'")},
		{warning, "rows", "drop all", addProcessor("mutation: 'root = deleted()'")},
		{warning, "rows", "1 of 39 sample rows would go to dead_letters", func(s *site) { s.readFile(events(func(*workload.Measurement) {}), "{") }},
		{problem, "rows", "absent.jsonl", edit("events.jsonl", "absent.jsonl")},
		{skipped, "connection", "stdin", func(s *site) { s.setInput("stdin: {}") }},
		{problem, "file", "durration", edit("duration:", "durration:")},
		{problem, "file", "APDEX_NOT_SET", edit("domain: orders", "domain: ${APDEX_NOT_SET}")},
	})
}

func TestTwoFilesWithOneDomainAreAProblem(t *testing.T) {
	t.Parallel()
	s := onFile(t)
	report := s.check(pipelinefile.Location{Name: "copy", Path: s.write("copy.yaml", s.pipeline)})
	requireFinding(t, report, problem, "file", "copy.yaml")
	require.Equal(t, 1, report.Count(problem))
}
