package schema

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestProcessesThatStartTogetherAllGetDurableTables(t *testing.T) {
	db := chtest.Open(t)
	var group errgroup.Group
	for range 4 {
		group.Go(func() error { return Migrate(t.Context(), db, Apdex) })
	}
	require.NoError(t, group.Wait())

	for _, set := range []Set{Core, Apdex} {
		pending, err := Pending(t.Context(), db, set)
		require.NoError(t, err)
		require.Empty(t, pending)
	}
	var durable []string
	require.NoError(t, db.QueryRow(t.Context(), `SELECT groupArray(name) FROM system.tables
		WHERE database = currentDatabase() AND engine_full LIKE '%fsync_after_insert = 1%'`).Scan(&durable))
	require.Subset(t, durable, []string{"dead_letters", "measurements", "measurements_changes", "operations", "profile_operations_changes"})
}

func TestTablesOfANewerReleaseAreRefused(t *testing.T) {
	db := chtest.Connect(t, chtest.HTTPDSN(t))
	require.NoError(t, Migrate(t.Context(), db, Core))
	require.NoError(t, db.Exec(t.Context(), "INSERT INTO schema_migrations SELECT 'core', 999, '999_future.sql', now()"))

	err := Migrate(t.Context(), db, Apdex)
	require.ErrorIs(t, err, ErrNewer)
	require.ErrorContains(t, err, "core migration 999")
}

func TestEveryFileHasItsOwnNumberAndSuitsACluster(t *testing.T) {
	db, cluster := chtest.Open(t), &clickhouse.DB{Database: "apdex", Cluster: "main"}
	for _, set := range []Set{Core, Apdex} {
		names, err := fs.Glob(files, string(set)+"/*")
		require.NoError(t, err)
		var last uint32
		for _, name := range names {
			number := version(name[len(set)+1:])
			require.Greater(t, number, last, name)
			last = number

			script, err := files.ReadFile(name)
			require.NoError(t, err)
			for _, statement := range statements(string(script)) {
				var parsed string
				query := "SELECT formatQuerySingleLine(" + clickhouse.Literal(Expand(cluster, statement)) + ")"
				require.NoError(t, db.QueryRow(t.Context(), query).Scan(&parsed), name)
				require.Contains(t, parsed, "ON CLUSTER main", name)
				require.NotRegexp(t, `ENGINE = (Collapsing|Replacing|Aggregating|Summing)?MergeTree`, parsed, name)
			}
		}
	}
}
