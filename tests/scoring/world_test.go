// Package scoring holds the views, the report, the page's API, the metrics and the dashboard to a
// plain Go computation of APDEX.
package scoring

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

type measurement struct {
	domain                string
	operation             uuid.UUID
	start                 time.Time
	ms                    int64
	user, client, version string
	failed                bool
	session               int64
}

// world is a migrated database, written to as the output would leave it.
type world struct {
	t      testing.TB
	dsn    string
	db     *clickhouse.DB
	commit uint64
}

func newWorld(t testing.TB) *world { return newWorldAt(t, chtest.DSN(t)) }

func newWorldAt(t testing.TB, dsn string) *world {
	w := &world{t: t, dsn: dsn, db: chtest.Connect(t, dsn)}
	require.NoError(t, schema.Migrate(t.Context(), w.db, schema.Apdex))
	return w
}

func (w *world) exec(statement string, args ...any) {
	w.t.Helper()
	require.NoError(w.t, w.db.Exec(w.t.Context(), statement, args...))
}

func (w *world) publish(s apdex.Settings) {
	w.t.Helper()
	_, err := apdex.Publish(w.t.Context(), w.db, s)
	require.NoError(w.t, err)
}

func (w *world) insert(into string, rows [][]any) {
	w.t.Helper()
	batch, err := w.db.PrepareBatch(w.t.Context(), "INSERT INTO "+into)
	require.NoError(w.t, err)
	for _, row := range rows {
		require.NoError(w.t, batch.Append(row...))
	}
	require.NoError(w.t, batch.Send())
}

// store writes measurements with one sign, as one part of each month.
func (w *world) store(sign int8, measurements ...measurement) {
	w.t.Helper()
	var rows [][]any
	for _, m := range measurements {
		rows = append(rows, []any{m.domain, m.operation, m.start, m.session, m.start.Truncate(time.Second), m.ms, m.user, m.client, m.version, m.failed, sign})
	}
	w.insert("measurements (domain, operation_id, started_at, session, recorded_at, duration_ms, user, client, config_version, failed, sign)", rows)
}

// The logs that decide targets, with the columns that a logged row starts with.
const (
	catalogLog = "operations_changes (domain, operation_id, name, title, target_ms, per_unit"
	profileLog = "profiles_changes (domain, profile_id, name"
	linesLog   = "profile_operations_changes (domain, profile_id, line, operation_id, target_ms"
)

// logged is a row of a log.
type logged struct {
	sign   int
	at     time.Time
	values []any
}

// log writes changes in one commit that is later than all before it, in any order of arrival.
func (w *world) log(into string, changes ...logged) {
	w.t.Helper()
	w.commit++
	var rows [][]any
	for i, c := range changes {
		position := change.Position{Command: uint32(i)}
		copy(position.Commit[:], fmt.Sprintf("%010d", w.commit))
		rows = append(rows, append(c.values, int8(c.sign), string(position.Version(c.sign)), c.at, time.Now()))
	}
	rand.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	w.insert(into+", sign, _version, _source_time, _arrived_at)", rows)
}

func added(at time.Time, values ...any) logged   { return logged{1, at, values} }
func removed(at time.Time, values ...any) logged { return logged{-1, at, values} }

// item is a catalog item as catalogLog takes it.
func item(domain string, id uuid.UUID, name string, targetMS int64) []any {
	return []any{domain, id, name, name, targetMS, false}
}

func (w *world) scores(q apdex.Query) []apdex.Score {
	w.t.Helper()
	if q.To.IsZero() {
		q.Period = apdex.AllTime()
	}
	scores, err := apdex.Scores(w.t.Context(), w.db, q)
	require.NoError(w.t, err)
	return scores
}

// sum brings the totals up to date, and returns how many days that took.
func (w *world) sum(least int64) (days int) {
	w.t.Helper()
	totals := apdex.Totals{Least: least}
	// The second look confirms the work, and the fourth what that has made useless.
	for range 4 {
		_, err := totals.Look(w.t.Context(), w.db)
		require.NoError(w.t, err)
		n, err := totals.Update(w.t.Context(), w.db)
		require.NoError(w.t, err)
		days += n
	}
	return days
}

func id(n int) uuid.UUID { return uuid.NewMD5(uuid.Nil, fmt.Append(nil, n)) }

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

// timings makes one measurement like m for each duration, a millisecond apart.
func timings(m measurement, durations ...int64) (measurements []measurement) {
	for _, m.ms = range durations {
		measurements = append(measurements, m)
		m.start = m.start.Add(time.Millisecond)
	}
	return measurements
}
