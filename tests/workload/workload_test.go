package workload_test

import (
	"encoding/hex"
	"encoding/json"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func play(source *standin.Source, options workload.Options) *workload.Workload {
	options.Now = func() time.Time { return noon }
	w := workload.New(source, options)
	w.History(300, noon.AddDate(0, 0, -3), noon)
	w.Step(300)
	w.NightlyDelete(noon.AddDate(0, 0, -2))
	return w
}

func TestASeedGivesOneHistory(t *testing.T) {
	first := play(nil, workload.Options{Seed: 1}).Measurements()
	require.Equal(t, first, play(nil, workload.Options{Seed: 1}).Measurements())
	require.NotEqual(t, first, play(nil, workload.Options{Seed: 2}).Measurements())
}

func TestTheTableTheEventsAndTheTruthAgree(t *testing.T) {
	source, live := standin.New(t), map[string]bool{}
	w := play(source, workload.Options{Sink: func(events []workload.Event) {
		for _, e := range events {
			var value struct{ Op string }
			if e.Value != nil && e.Topic == workload.Topic(workload.MeasurementsTable) {
				require.NoError(t, json.Unmarshal(e.Value, &value))
				require.Equal(t, value.Op != "c", live[string(e.Key)])
				if live[string(e.Key)] = true; value.Op == "d" {
					delete(live, string(e.Key))
				}
			}
		}
	}})
	w.AddProfile("Основной", workload.ProfileLine{Operation: w.Operations()[0].ID, TargetMS: 1500})

	var wantMS, count, gotMS int64
	for _, m := range w.Measurements() {
		wantMS += m.DurationMS
	}
	require.NoError(t, source.SQL.QueryRow("SELECT COUNT(*), CAST(SUM(_Fld29776) * 1000 AS bigint) FROM "+workload.MeasurementsTable).Scan(&count, &gotMS))
	require.Len(t, w.Measurements(), int(count))
	require.Len(t, live, int(count))
	require.Equal(t, wantMS, gotMS)
}

// The values are those of a row that 1C wrote.
func TestARowIsEncodedAs1CEncodesIt(t *testing.T) {
	row := workload.Measurement{
		Operation: uuid.MustParse("f919a99d-5340-11ef-a6ac-b42e9964e984"), StartedAt: time.UnixMilli(1724531006052), DurationMS: 54,
	}.Row()
	require.Equal(t, "a6acb42e9964e98411ef5340f919a99d", hex.EncodeToString(row[0].([]byte)))
	numbers, err := json.Marshal([]any{row[1], row[4], row[8]})
	require.NoError(t, err)
	require.JSONEq(t, `["63860127806052", "0.054", "63860127806106"]`, string(numbers))
}
