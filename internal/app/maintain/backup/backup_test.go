package backup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func quiet(int64, int64) {}

func run(t testing.TB, db *clickhouse.DB, statements ...string) {
	for _, statement := range statements {
		require.NoError(t, db.Exec(t.Context(), statement), statement)
	}
}

func rowsOf(t *testing.T, db *clickhouse.DB, query string) (rows []string) {
	require.NoError(t, db.QueryRow(t.Context(), "SELECT arraySort(groupArray(toString(tuple(*)))) FROM ("+query+")").Scan(&rows))
	return rows
}

// saved returns a backup of the product's tables, and of a user's own with unmerged changes.
func saved(t *testing.T, db *clickhouse.DB) string {
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Apdex))
	run(t, db,
		"CREATE TABLE `мои заказы` (id Int64, price Nullable(Decimal(38, 4)), tags Map(String, Array(LowCardinality(String))), "+
			"raw String DEFAULT 'ENGINE = MergeTree?', twice Int64 MATERIALIZED 2 * id, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id",
		"SYSTEM STOP MERGES `мои заказы`",
		"INSERT INTO `мои заказы` SELECT number, NULL, map(), unhex('ff000a'), 1 FROM numbers(3)",
		"INSERT INTO `мои заказы` SELECT number, NULL, map(), unhex('ff000a'), -1 FROM numbers(2)",
		"INSERT INTO `мои заказы` SELECT 1, '12.3456', map('a', ['ё']), '', 1",
		"CREATE VIEW a_total AS SELECT sum(sign) FROM `мои заказы`",
		"CREATE TABLE notes (text String) ENGINE = Memory",
		"INSERT INTO operations_changes (domain, name, target_ms, sign, _version, _arrived_at) SELECT 'erp', 'Post', 2000, 1, 'v1', now()",
		"INSERT INTO measurements (domain, started_at, duration_ms, sign) SELECT 'erp', toDateTime('2020-01-01') + number * 86400 * 31, 1500, 1 FROM numbers(7)")
	_, err := collapse.Open(t.Context(), db, "мои заказы")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "копия.backup")
	s, err := Write(t.Context(), db, path, quiet)
	require.NoError(t, err)
	require.Equal(t, []string{"notes: only views and MergeTree tables are copied, and it is a Memory table"}, s.LeftOut)
	return path
}

func restore(ctx context.Context, db *clickhouse.DB, path string, progress Progress) error {
	file, err := Open(ctx, path, quiet)
	if err == nil {
		_, err = file.Restore(ctx, db, progress)
	}
	return err
}

func TestARestoreGivesEveryTableAndViewUnderAnotherNameAndProtocol(t *testing.T) {
	t.Parallel()
	from, to := chtest.Open(t), chtest.Connect(t, chtest.HTTPDSN(t))
	path := saved(t, from)
	run(t, from, "DROP TABLE notes")
	const objects = "SELECT name, engine_full FROM system.tables WHERE database = currentDatabase()"
	want := rowsOf(t, from, objects)
	run(t, from, "DROP DATABASE "+from.Database)
	require.NoError(t, schema.Migrate(t.Context(), to, schema.Core), "empty tables are no obstacle")

	require.NoError(t, restore(t.Context(), to, path, quiet))
	require.Equal(t, want, rowsOf(t, to, objects))
	require.Equal(t, []string{"(1,12.3456,{'a':['ё']},'',2,1)", "(2,NULL,{},'FF000A',4,1)"},
		rowsOf(t, to, "SELECT id, price, tags, hex(raw), twice, sign FROM `мои заказы`"))
	require.Equal(t, []string{"(2)"}, rowsOf(t, to, "SELECT * FROM a_total"))
	require.Equal(t, []string{"('Post',7,1)"}, rowsOf(t, to,
		"SELECT operation, count, apdex FROM apdex(since = '2019-01-01', until = '2030-01-01', group_by = ['operation'], filter = map(), targets = 'current')"))
	require.Len(t, rowsOf(t, to, "SELECT * FROM operations_history"), 1, "its feed was not yet there")
	pending, err := schema.Pending(t.Context(), to, schema.Apdex)
	require.NoError(t, err)
	require.Empty(t, pending)

	require.ErrorContains(t, restore(t.Context(), to, path, quiet), "is not empty")
	require.Equal(t, []string{"(7)"}, rowsOf(t, to, "SELECT count() FROM measurements"))
}

func TestADamagedFileIsRefusedAndAnotherFileIsNotReplaced(t *testing.T) {
	t.Parallel()
	db := chtest.Open(t)
	path := saved(t, db)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	damaged := [][]byte{nil, []byte("clickhouse: {}"), whole[:len(whole)/2], whole[:len(whole)-1]}
	for _, at := range []int{0, len(whole) / 3, len(whole) - 20, len(whole) - 1} {
		flipped := slices.Clone(whole)
		flipped[at] ^= 0x10
		damaged = append(damaged, flipped)
	}
	for i, content := range damaged {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		_, err := Open(t.Context(), path, quiet)
		require.ErrorIs(t, err, ErrDamaged, i)
	}
	require.NoError(t, os.WriteFile(path, damaged[1], 0o600))
	_, err = Write(t.Context(), db, path, quiet)
	require.ErrorContains(t, err, "is not replaced")

	require.NoError(t, os.WriteFile(path, whole, 0o600))
	_, err = Write(t.Context(), chtest.Open(t), path, quiet)
	require.ErrorContains(t, err, "has no tables", "a wrong address must not cost the last backup")
	_, err = Write(t.Context(), db, path, quiet)
	require.NoError(t, err)
}

func TestNoPipelineStartsOnAnInterruptedRestoreWhichCanBeRunAgain(t *testing.T) {
	t.Parallel()
	path, to := saved(t, chtest.Open(t)), chtest.Open(t)
	ctx, interrupt := context.WithCancel(t.Context())
	require.ErrorContains(t, restore(ctx, to, path, func(int64, int64) { interrupt() }), "run it again")
	require.ErrorIs(t, schema.Migrate(t.Context(), to, schema.Apdex), schema.ErrUnfinishedRestore)

	require.NoError(t, restore(t.Context(), to, path, quiet))
	require.NoError(t, schema.Migrate(t.Context(), to, schema.Apdex))
	require.Equal(t, []string{"(7)"}, rowsOf(t, to, "SELECT count() FROM measurements"))
}

func TestABackupOfAStoreThatHasLostAPartIsRestoredInDoubt(t *testing.T) {
	t.Parallel()
	from, to := chtest.Open(t), chtest.Open(t)
	path := saved(t, from)
	run(t, from, "ALTER TABLE `мои заказы` DETACH PARTITION tuple()")
	_, err := Write(t.Context(), from, path, quiet)
	require.NoError(t, err)
	require.NoError(t, restore(t.Context(), to, path, quiet))
	doubts, err := doubt.List(t.Context(), to)
	require.NoError(t, err)
	require.Len(t, doubts, 1)
	require.Contains(t, doubts[0].String(), "мои заказы is in doubt: when its backup was taken")
}

func TestATableIsReplicatedOnlyOnACluster(t *testing.T) {
	const replicated = "ReplicatedCollapsingMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}', sign)"
	for _, c := range []struct{ saved, cluster, want string }{
		{replicated, "", " (a Int8) ENGINE = CollapsingMergeTree(sign)"},
		{"ReplicatedMergeTree('/a', 'b')", "", " (a Int8) ENGINE = MergeTree"},
		{replicated, "main", "ON CLUSTER `main` (a Int8) ENGINE = ReplicatedCollapsingMergeTree(sign)"},
		{"ReplacingMergeTree(seq)", "main", "ON CLUSTER `main` (a Int8) ENGINE = ReplicatedReplacingMergeTree(seq)"},
	} {
		o := Object{Name: "t", DDL: "CREATE TABLE `a-b`.t (a Int8) ENGINE = " + c.saved}
		require.Equal(t, "CREATE TABLE `t` "+c.want, Manifest{Database: "a-b"}.definition(o, &clickhouse.DB{Cluster: c.cluster}))
	}
}

func BenchmarkBackupAndRestore(b *testing.B) {
	const rows = 2_000_000
	from, path := chtest.Open(b), filepath.Join(b.TempDir(), "backup")
	require.NoError(b, schema.Migrate(b.Context(), from, schema.Apdex))
	run(b, from, fmt.Sprintf(`INSERT INTO measurements (domain, operation_id, started_at, session, duration_ms, user, sign)
		SELECT 'erp', reinterpretAsUUID(number %% 300), now() - number * 3, number %% 5000, rand() %% 9000, concat('user ', number %% 700), 1 FROM numbers(%d)`, rows))
	b.Run("backup", func(b *testing.B) {
		for b.Loop() {
			_, err := Write(b.Context(), from, path, quiet)
			require.NoError(b, err)
		}
		b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
	})
	b.Run("restore", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, restore(b.Context(), chtest.Open(b), path, quiet))
		}
		b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
	})
}
