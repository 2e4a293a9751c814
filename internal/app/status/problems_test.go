package status

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestDeadLettersOfAPipelineThatDoesNotReportNeedTheOperator(t *testing.T) {
	db := chtest.Open(t)
	check := func() []Pipeline {
		pipelines, err := Check(t.Context(), db)
		require.NoError(t, err)
		return pipelines
	}
	require.Empty(t, check(), "with no tables")
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Core))
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Apdex))
	_, err := apdex.Publish(t.Context(), db, apdex.Settings{Domain: "shop", TimeZone: "UTC"})
	require.NoError(t, err)
	require.Empty(t, check())

	require.NoError(t, db.Exec(t.Context(), "INSERT INTO dead_letters (pipeline, id) VALUES ('shop', 'a'), ('shop', 'b'), ('gone', 'c')"))
	pipelines := check()
	require.Len(t, pipelines, 1)
	require.False(t, pipelines[0].Healthy)
	require.Equal(t, []Problem{{Kind: DeadLetters, Text: "2 events could not be stored: `apdex-stream dead-letters` lists them"}}, pipelines[0].Problems())
}
