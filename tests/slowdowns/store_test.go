package slowdowns

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

var orders = apdex.Domain{Name: "orders", TimeZone: "Europe/Moscow"}

func operationID(name string) uuid.UUID { return uuid.NewMD5(uuid.Nil, []byte(name)) }

// newStore has a site's catalog, with 1C's automatic target of 1 s.
func newStore(t testing.TB, s *Site) *clickhouse.DB {
	db := chtest.Open(t)
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Apdex))
	_, err := apdex.Publish(t.Context(), db, apdex.Settings{Domain: orders.Name, TimeZone: orders.TimeZone})
	require.NoError(t, err)
	batch, err := db.PrepareBatch(t.Context(), "INSERT INTO operations_history (domain, operation_id, version, name, target_ms)")
	require.NoError(t, err)
	for name := range s.TargetsMS {
		require.NoError(t, batch.Append(orders.Name, operationID(name), "1", name, int64(1000)))
	}
	require.NoError(t, batch.Send())
	return db
}

// insert stores the rows that were recorded in a period.
func insert(t testing.TB, db *clickhouse.DB, rows []detect.Row, from, to int64) {
	batch, err := db.PrepareBatch(t.Context(),
		"INSERT INTO measurements (domain, operation_id, started_at, session, recorded_at, duration_ms, user, client, config_version, sign)")
	require.NoError(t, err)
	for i, r := range rows {
		if r.RecordedAt >= from && r.RecordedAt < to {
			require.NoError(t, batch.Append(orders.Name, operationID(r.Operation), time.Unix(r.StartedAt, int64(i%1000)*1e6), r.Session,
				time.Unix(r.RecordedAt, 0), r.MS, r.User, r.Client, r.Version, int8(1)))
		}
	}
	require.NoError(t, batch.Send())
}

func badRelease(t *testing.T) (*Site, Plant) {
	shape := office
	shape.Rows = 5000
	s := NewSite(shape, 7, march2, 10)
	require.True(t, s.Plant(Plant{Kind: BadRelease, Factor: 3, Touches: 100}, s.at(9, 11)))
	s.Finish()
	return s, s.Plants[0]
}

func asJSON(t *testing.T, incidents []incident.Incident) string {
	text, err := json.Marshal(incidents)
	require.NoError(t, err)
	return string(text)
}

func TestLiveAndHistoryFindTheSameIncident(t *testing.T) {
	t.Parallel()
	s, p := badRelease(t)
	db, watch, stored := newStore(t, s), &incident.Watch{}, s.Start
	advance := func(to int64) []incident.Incident {
		to -= to % minute
		insert(t, db, s.Rows, stored, to)
		stored = to
		_, err := watch.Advance(t.Context(), db, orders, time.Unix(to, 0))
		require.NoError(t, err)
		incidents, err := incident.Stored(t.Context(), db, "", apdex.AllTime())
		require.NoError(t, err)
		return incidents
	}
	require.Empty(t, advance(s.at(3, 0)))
	young, err := incident.Find(t.Context(), db, orders, apdex.AllTime(), time.Now())
	require.NoError(t, err)
	require.Contains(t, young.Caveat, "too little history to find incidents: ")

	require.Empty(t, advance(p.From))
	open := advance((p.From + p.To) / 2)
	require.Len(t, open, 1)
	require.Nil(t, open[0].EndedAt)
	require.Equal(t, p.Cause, open[0].Cause)
	advance(p.To + 5*minute)
	live := advance(s.End)

	for _, from := range []int64{0, s.at(9, 0)} {
		history, err := incident.Find(t.Context(), db, orders, apdex.Period{From: time.Unix(from, 0), To: time.Now()}, time.Now())
		require.NoError(t, err)
		require.JSONEq(t, asJSON(t, history.Incidents), asJSON(t, live))
		require.Equal(t, from == 0, history.Caveat != "")
	}
	got := live[0]
	require.Equal(t, open[0].ID, got.ID)

	var durations []int64
	var points int64
	for _, r := range s.Rows {
		if p.Operations[r.Operation] && r.Version == p.Cause.Value && r.StartedAt >= got.StartedAt.Unix() && r.StartedAt < got.EndedAt.Unix() {
			durations = append(durations, r.MS)
			points += map[bool]int64{true: 1}[r.MS <= 1000] + map[bool]int64{true: 1}[r.MS <= 4000]
		}
	}
	slices.Sort(durations)
	require.EqualValues(t, len(durations), got.Count)
	require.InDelta(t, float64(points)/float64(2*len(durations)), got.Apdex, 0.00051)
	require.Equal(t, float64(durations[(95*len(durations)+99)/100-1])/1000, got.P95Seconds)
	require.InDelta(t, 3, got.P95Seconds/got.P95SecondsUsual, 1.5)

	e, err := incident.Explain(t.Context(), db, orders, time.Unix((p.From+p.To)/2, 0), time.Now())
	require.NoError(t, err)
	require.Len(t, e.Operations, 1)
	require.True(t, p.Operations[e.Operations[0].Value])
	require.InDelta(t, p.From, e.Operations[0].Since.Unix(), 10*minute)
	require.Equal(t, []string{p.Cause.Value, got.ID}, []string{e.Version, e.Incidents[0].ID})
	require.NotEmpty(t, e.Sessions)

	e, err = incident.Explain(t.Context(), db, orders, time.Unix(s.at(8, 11), 0), time.Now())
	require.NoError(t, err)
	require.Empty(t, e.Operations)
	require.Empty(t, e.Caveat)
}

func TestAWatchStartsOverWhenHistoryArrivesBehindIt(t *testing.T) {
	t.Parallel()
	s, p := badRelease(t)
	db, watch := newStore(t, s), &incident.Watch{}
	insert(t, db, s.Rows, s.at(9, 0), s.End)
	summary, err := watch.Advance(t.Context(), db, orders, time.Unix(s.End, 0))
	require.NoError(t, err)
	require.Contains(t, summary, "too little history")

	insert(t, db, s.Rows, 0, s.at(9, 0))
	require.Eventually(t, func() bool {
		summary, err = watch.Advance(t.Context(), db, orders, time.Unix(s.End, 0))
		return err != nil || summary == "orders has 0 open"
	}, 2*time.Minute, 200*time.Millisecond)
	require.NoError(t, err)
	incidents, err := incident.Stored(t.Context(), db, "orders", apdex.AllTime())
	require.NoError(t, err)
	require.Len(t, incidents, 1)
	require.Equal(t, p.Cause, incidents[0].Cause)
}
