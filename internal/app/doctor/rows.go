package doctor

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/source"
)

// Sample is what a pipeline's processors made of some real rows.
type Sample struct {
	// Read is the number of rows that went in.
	Read int
	// Rows are the JSON rows that came out with the sign 1, by ClickHouse table.
	Rows map[string][][]byte
	// Cancels counts those with the sign -1.
	Cancels int
	// Failures are the reasons of the rows that would be dead letters.
	Failures []string
	// Merged counts the source's rows that have the sorting key of another.
	Merged int
	// Untried says why the rows were not tried on their tables, if they needed to be.
	Untried error
}

// Caveats returns what the counts of rows do not tell.
func (s Sample) Caveats() (caveats []string) {
	if s.Merged > 0 {
		caveats = append(caveats, fmt.Sprintf("%d of the rows would replace another, since the table's sorting key does not tell them apart.", s.Merged))
	}
	if s.Untried != nil {
		caveats = append(caveats, redact.Text(fmt.Sprintf("The rows were not tried on their table, which may refuse them: %v.", s.Untried)))
	}
	return caveats
}

// delay is how long after its end a measurement was written: from nothing to a client's few minutes.
func delay(m onec.Measurement) time.Duration {
	return m.RecordedAt.Sub(m.StartedAt) - time.Duration(m.DurationMS)*time.Millisecond
}

type operation struct {
	Name     string `json:"name"`
	TargetMS int64  `json:"target_ms"`
}

// symptom is something that every row shows under a wrong mapping, and few do under a right one.
type symptom[Row any] struct {
	shows     func(Row) bool
	what, fix string
}

// leastRows is how many rows must all show a symptom before it is no accident.
const leastRows = 5

var nameHash = regexp.MustCompile(`^[0-9A-Fa-f ]{32,47}$`)

var measurementSymptoms = []symptom[onec.Measurement]{
	{
		func(m onec.Measurement) bool { return m.RecordedAt.Truncate(time.Hour).Equal(m.RecordedAt) },
		"every recorded_at is a whole hour, as in ДатаЗаписиНачалоЧаса", "measurements.recorded_at must be the column of ДатаЗаписи",
	},
	{
		func(m onec.Measurement) bool { return delay(m) > 55*time.Minute || delay(m) < -time.Hour },
		"every recorded_at is an hour or more from the measurement's end, as in ДатаЗаписиЛокальная",
		"measurements.recorded_at must be the column of ДатаЗаписи, which is in UTC",
	},
	{
		func(m onec.Measurement) bool { return m.DurationMS%1000 == 0 },
		"every duration is a whole number of seconds, as a session number or a weight would be",
		"measurements.duration must be the column of ВремяВыполнения, of type numeric(15,3)",
	},
	{
		func(m onec.Measurement) bool { return m.Session == 1 && m.Weight > 1 },
		"every session is 1 and no weight is", "swap measurements.session and measurements.weight",
	},
	{
		func(m onec.Measurement) bool { return strings.HasPrefix(m.User, "{") },
		"every user is a JSON object, as in Комментарий", "swap measurements.user and measurements.comment",
	},
}

var operationSymptoms = []symptom[operation]{
	{
		func(o operation) bool { return o.TargetMS == 0 },
		"no operation has a target time", "operations.target must be the column of ЦелевоеВремя, of type numeric(15,2)",
	},
	{
		func(o operation) bool { return nameHash.MatchString(o.Name) },
		"every operation's name is a hash, as in ИмяХеш", "operations.name must be the column of Имя",
	},
}

// Rows looks in a sample for the signs of a mapping that is valid but wrong.
func (r *Report) Rows(sample Sample) {
	before := len(r.Findings)
	stored := 0
	for _, rows := range sample.Rows {
		stored += len(rows)
	}
	if failed := len(sample.Failures); failed > 0 {
		level := source.Warning
		if failed >= leastRows || stored == 0 {
			level = source.Problem
		}
		r.Add(level, "rows", fmt.Sprintf("%d of %d sample rows would go to dead_letters; the first because: %s", failed, sample.Read, sample.Failures[0]),
			"correct the pipeline file; `apdex-stream preview` shows the rows")
	}
	if sample.Merged > 0 {
		r.Add(source.Problem, "rows", sample.Caveats()[0], "create the table again with the source's key in ORDER BY, and have no step coarsen it")
	}
	// 1C's empty start is stored as the Unix epoch, and tells nothing.
	measurements := slices.DeleteFunc(decode[onec.Measurement](sample.Rows[onec.Measurements().Name]), func(m onec.Measurement) bool { return m.StartedAt.Unix() == 0 })
	r.impossible(measurements)
	diagnose(r, measurements, measurementSymptoms)
	diagnose(r, decode[operation](sample.Rows[onec.Operations().Name]), operationSymptoms)

	switch {
	case len(r.Findings) > before:
	case sample.Read == 0:
		r.Add(source.Warning, "rows", "the source has no rows yet", switchOn)
	case stored+sample.Cancels == 0:
		r.Add(source.Warning, "rows", fmt.Sprintf("the processors drop all %d sample rows", sample.Read), "check the table names under onec_apdex, and your filters")
	case len(measurements) == 0 && len(sample.Rows[onec.Operations().Name]) > 0:
		r.Add(source.Warning, "rows", "the sample has operations, and no measurements", switchOn+"; if it is on, check your filters")
	case sample.Untried != nil:
		r.Add(source.Skipped, "rows", sample.Caveats()[0], "run doctor again once the table exists")
	default:
		r.Pass("rows", "of %d sample rows %d would be stored, and they look plausible", sample.Read, stored)
	}
}

// impossible needs no more than one row: no clock is wrong by a day, and 1C 8 is not that old.
func (r *Report) impossible(measurements []onec.Measurement) {
	wrong := slices.DeleteFunc(slices.Clone(measurements), func(m onec.Measurement) bool {
		return m.DurationMS >= 0 && m.StartedAt.Year() >= 2003 && time.Until(m.StartedAt) < 24*time.Hour && m.StartedAt.Sub(m.RecordedAt) < 24*time.Hour
	})
	if len(wrong) == 0 {
		return
	}
	level, first := source.Warning, wrong[0]
	if 2*len(wrong) >= len(measurements) {
		level = source.Problem
	}
	r.Add(level, "rows", fmt.Sprintf("%d of %d sample rows cannot be measurements: the first starts at %s, lasts %d ms and was recorded at %s",
		len(wrong), len(measurements), first.StartedAt.Format(time.DateTime), first.DurationMS, first.RecordedAt.Format(time.DateTime)),
		"measurements.started_at must be the column of ДатаНачалаЗамера, a number of milliseconds; check the steps after onec_apdex too")
}

const switchOn = "in 1C, switch on «Оценка производительности» (the constant ВыполнятьЗамерыПроизводительности)"

// decode leaves out the rows that an operator's Bloblang has given another shape.
func decode[Row any](rows [][]byte) (decoded []Row) {
	for _, text := range rows {
		var row Row
		if json.Unmarshal(text, &row) == nil {
			decoded = append(decoded, row)
		}
	}
	return decoded
}

func diagnose[Row any](r *Report, rows []Row, symptoms []symptom[Row]) {
	for _, s := range symptoms {
		if len(rows) >= leastRows && !slices.ContainsFunc(rows, func(row Row) bool { return !s.shows(row) }) {
			r.Add(source.Problem, "rows", fmt.Sprintf("in %d sample rows, %s", len(rows), s.what), s.fix)
		}
	}
}
