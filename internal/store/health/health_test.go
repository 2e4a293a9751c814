package health_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func list(t *testing.T, db *clickhouse.DB) []health.Report {
	reports, err := health.List(t.Context(), db)
	require.NoError(t, err)
	for i := range reports {
		reports[i].UpdatedAt, reports[i].Since = time.Time{}, time.Time{}
	}
	return reports
}

func publish(t *testing.T, db *clickhouse.DB, reports ...health.Report) {
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Core))
	for _, r := range reports {
		require.NoError(t, health.Publish(t.Context(), db, r))
	}
}

func TestAPipelineIsShownByTheProcessThatWorksOnIt(t *testing.T) {
	db := chtest.Open(t)
	require.Empty(t, list(t, db))
	working := health.Report{
		Pipeline: "orders", Domain: "заказы", Input: "mssql_cdc", CheckpointKey: "k", Process: "a:1", State: health.Snapshot,
		Detail: `it's \ ?`, Position: "0000002a:00000f30:0004", Lag: 1500 * time.Millisecond, SnapshotRows: 1, SnapshotTotal: 2,
		Warnings: []health.Warning{{Code: "code", Message: "N'text'"}},
	}
	failed := health.Report{Pipeline: "payments", Process: "a:1", State: health.Failed, Detail: "why"}
	publish(t, db, working, failed,
		health.Report{Pipeline: "orders", Process: "b:1", State: health.Standby},
		health.Report{Pipeline: "orders", Process: "c:1", State: health.Standby},
		health.Report{Pipeline: "orders", Process: "d:1", State: health.Stopped})
	working.Standbys = 2
	assert.Equal(t, []health.Report{working, failed}, list(t, db))

	require.NoError(t, health.Forget(t.Context(), db, "заказы"))
	require.Len(t, list(t, db), 2, "only the rows of that domain go")
	require.NoError(t, health.Forget(t.Context(), db, ""))
	assert.Empty(t, list(t, db))
}

func TestOfProcessesThatShareAPipelineTheWorstCounts(t *testing.T) {
	db := chtest.Open(t)
	warning := []health.Warning{{Code: "gap", Message: "why"}}
	publish(t, db,
		health.Report{Pipeline: "payments", Process: "a:1", State: health.Streaming, Lag: time.Hour, Warnings: warning},
		health.Report{Pipeline: "payments", Process: "b:1", State: health.Streaming})
	assert.Equal(t, []health.Report{{Pipeline: "payments", Process: "b:1", State: health.Streaming, Lag: time.Hour, Warnings: warning}}, list(t, db))
}

func TestAProcessThatStopsReportingIsSilent(t *testing.T) {
	db := chtest.Open(t)
	publish(t, db)
	require.NoError(t, db.Exec(t.Context(), `INSERT INTO pipeline_health (pipeline, state, updated_at) SELECT 'orders', 'streaming', now() - 60`))
	report := list(t, db)[0]
	assert.Equal(t, health.Silent, report.State)
	assert.False(t, report.Healthy())
}

func TestAPublisherReportsWhileRunningAndOnceMoreAtTheEnd(t *testing.T) {
	dsn := chtest.HTTPDSN(t)
	db := chtest.Connect(t, dsn)
	var state atomic.Value
	state.Store(health.Streaming)
	stop := health.Start(clickhouse.Config{DSN: dsn},
		func() health.Report { return health.Report{Pipeline: "orders", State: state.Load().(health.State)} },
		func(err error) { t.Error(err) })
	require.Eventually(t, func() bool { return len(list(t, db)) == 1 }, time.Minute, 20*time.Millisecond)
	state.Store(health.Stopped)
	stop()
	assert.Equal(t, []health.Report{{Pipeline: "orders", Process: health.ThisProcess(), State: health.Stopped}}, list(t, db))
}
