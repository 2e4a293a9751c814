package health_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestAReportSaysSinceWhenAndAStoreWithoutThatColumnIsStillRead(t *testing.T) {
	ctx, db := t.Context(), chtest.Open(t)
	require.NoError(t, schema.Migrate(ctx, db, schema.Core))
	began := time.Now().Add(-time.Hour)
	require.NoError(t, health.Publish(ctx, db, health.Report{Pipeline: "orders", State: health.Waiting, Since: began}))
	reports, err := health.List(ctx, db)
	require.NoError(t, err)
	require.WithinDuration(t, began, reports[0].Since, time.Minute)

	require.NoError(t, db.Exec(ctx, "ALTER TABLE pipeline_health DROP COLUMN state_since"))
	reports, err = health.List(ctx, db)
	require.NoError(t, err)
	require.Equal(t, reports[0].UpdatedAt, reports[0].Since)
}

func TestOnlyAFailureThatNoInputReportedIsWithdrawn(t *testing.T) {
	ctx, db := t.Context(), chtest.Open(t)
	require.NoError(t, schema.Migrate(ctx, db, schema.Core))
	for _, r := range []health.Report{{Pipeline: "a", State: health.Failed}, {Pipeline: "b", State: health.Failed, Input: "kafka"}} {
		require.NoError(t, health.Publish(ctx, db, r))
		require.NoError(t, health.Withdraw(ctx, db, r.Pipeline))
	}
	reports, err := health.List(ctx, db)
	require.NoError(t, err)
	require.Len(t, reports, 1)
	require.Equal(t, "b", reports[0].Pipeline)
}
