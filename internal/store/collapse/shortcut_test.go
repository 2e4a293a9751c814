package collapse

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

// tryShortcut logs the batches, and reports whether the shortcut then settles them.
func (f fixture) tryShortcut(batches ...*Batch) bool {
	f.Helper()
	f.shortcut.least = 1
	f.shortcut.record(false)
	require.NoError(f, f.Log(f.Context(), batches...))
	settled, err := f.settleFresh(f.Context(), "", runsOf(batches...))
	require.NoError(f, err)
	return settled != nil
}

func TestTheShortcutDeclinesWholeUnlessEveryFreshKeyIsNew(t *testing.T) {
	onBothProtocols(t, "", timed, func(f fixture) {
		const when = "2026-01-01 10:00:00"
		f.write(at(1, 1, when, 1), at(-1, 9, when, 2), at(-1, 1, when, 3))
		require.False(f, f.tryShortcut(f.batch(at(1, 2, when, 10), at(1, 3, when, 1))), "stored")
		require.False(f, f.tryShortcut(f.batch(at(1, 2, when, 20), at(1, 3, when, 2), at(-1, 4, when, 1))), "deleted later")
		f.holds("('" + when + "',1)")
		require.False(f, f.tryShortcut(f.batch(at(1, 2, when, 30), at(1, 3, when, 3))), "deleted earlier, so its kept version must rise")
		require.True(f, f.tryShortcut(f.batch(at(1, 2, when, 30))))
		require.Equal(f, []string{"(1)", "(30)"}, f.rows("SELECT id FROM t ORDER BY id"))
	})
}

func TestFreshRowsAndAllOthersOfARoundAreOnePart(t *testing.T) {
	const definition = "(id Int64, v LowCardinality(String) DEFAULT 'none', sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"
	onBothProtocols(t, "max_block_size=7", definition, func(f fixture) {
		f.write(put(1, 1, "updated"), put(1, 2, "deleted"))
		first := []Row{del(2, 1), del(2, 2), put(2, 3, "twice"), put(2, 4, "deleted at once"), put(2, 5, "replaced by a default")}
		second := []Row{put(2, 1, "new"), put(2, 3, "twice"), del(3, 4), signed(1, 3, `{"id":5}`)}
		want := []string{"(1,'new')", "(3,'twice')", "(5,'none')"}
		for id := 10; id < 400; id += 2 { // more texts than a byte can number, and some in both batches
			first, second = append(first, put(2, id, fmt.Sprint(id))), append(second, put(2, id+1, fmt.Sprint(id%100+id/2)))
			want = append(want, fmt.Sprintf("(%d,'%[1]d')", id), fmt.Sprintf("(%d,'%d')", id+1, id%100+id/2))
		}
		require.True(f, f.tryShortcut(f.batch(first...), f.batch(second...)))
		require.Equal(f, []string{"(2)"}, f.rows("SELECT uniqExact(_part) FROM t"))
		f.holds(want...)
		f.merge()
		f.holds(want...)
	})
}

func TestASnapshotDoesNotReadTheOperationsThatItHasStored(t *testing.T) {
	t.Parallel()
	db := chtest.Open(t)
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Apdex))
	table, err := Open(t.Context(), db, "measurements")
	require.NoError(t, err)
	f, snapshot := fixture{t, table}, change.Position{Snapshot: true}.Version(1)
	const rows = 2000
	var read []int64
	for operation := range 5 {
		b := f.NewBatch()
		for n := range rows {
			at := 1_760_000_000_000 + 600_000*n
			require.NoError(t, b.Add(Row{Sign: 1, Version: snapshot, JSON: fmt.Appendf(nil, `{"domain":"a","operation_id":"%032x",
				"started_at":%d,"session":1,"recorded_at":%[2]d,"duration_ms":1,"weight":1,"user":"","failed":false,"comment":"",
				"platform_version":"","config_name":"","config_version":"","client":""}`, operation, at)}))
		}
		var settle meter
		require.NoError(t, f.Log(t.Context(), b))
		require.NoError(t, f.Settle(settle.context(t.Context()), "a", b))
		read = append(read, settle.read.Load())
	}
	require.Positive(t, read[0], "the batch itself counts")
	require.Less(t, read[4], read[0]+rows)
}

func TestOneKeyInTwoSpellingsIsNeverFresh(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ column, key, one, other string }{
		{"String", "lower(k)", `"KEY"`, `"key"`},
		{"LowCardinality(String)", "k", `"a/"`, `"\u0061\/"`},
		{"Decimal(9, 2)", "k", `1.5`, `"1.50"`},
		{"Array(Int8)", "k", `[1]`, `[ 1 ]`},
	} {
		f := create(t, chtest.DSN(t), "(id Int64, k "+c.column+", v Int8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (id, "+c.key+")")
		row := func(commit, id int, k string) Row {
			return signed(1, commit, fmt.Sprintf(`{"id":%d,"k":%s,"v":%d}`, id, k, commit))
		}
		require.True(t, f.tryShortcut(f.batch(row(1, 1, c.one), row(1, 2, c.one)), f.batch(row(2, 1, c.other))), c.column)
		require.Equal(t, []string{"(1,2)", "(2,1)"}, f.rows("SELECT id, v FROM t ORDER BY id"), c.column)
	}
}
