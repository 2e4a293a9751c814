package collapse

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestDamagedKeysAreMendedSoThatNoMergeCanUndoIt(t *testing.T) {
	onBothProtocols(t, "", plain, func(f fixture) {
		f.write(put(1, 1, "doubled"), put(1, 2, "changed"), del(1, 3), put(1, 4, "cancelled"), put(1, 5, "sound"))
		f.write(put(2, 5, "updated"))
		f.exec("INSERT INTO t SELECT * FROM values((1, 'doubled', 1), (2, 'other', 1), (3, 'orphan', -1), (4, 'cancelled', -1), (6, 'not logged', 1))")
		damaged, err := f.damaged(f.Context(), f.batch(del(1, 1), del(1, 2), del(1, 3), del(1, 4), del(1, 5)))
		require.NoError(f, err)
		require.Len(f, damaged["all"], 3)

		f.exec("SYSTEM START MERGES t")
		require.NoError(f, f.SettleSelected(f.Context(), "", "SELECT toInt64(number) AS id FROM numbers(10)"))
		want := []string{"(1,'doubled')", "(2,'changed')", "(4,'cancelled')", "(5,'updated')", "(6,'not logged')"}
		f.holds(want...)
		require.Empty(f, f.rows("SELECT * FROM t WHERE id = 3"))
		f.merge()
		f.holds(want...)
	})
}

func TestASweepRemovesWhatTheSnapshotDidNotSeeAndNothingElse(t *testing.T) {
	const definition = "(domain String, id Int64, v String DEFAULT '', sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (domain, id)"
	onBothProtocols(t, "", definition, func(f fixture) {
		row := func(commit int, id string) Row { return signed(1, commit, `{"domain":"a","id":`+id+`}`) }
		snapshot := position(10)
		snapshot.Snapshot, snapshot.Run = true, 7
		const seen, vanished, expired, kept, newer, unsettled = "1", "2", "3", "4", "5", "6"

		f.write(row(1, expired))
		f.exec("TRUNCATE TABLE t_changes")
		f.write(row(1, seen), row(10, vanished), row(1, kept), row(11, newer), signed(1, 1, `{"domain":"b","id":2}`))
		f.write(Row{JSON: row(0, seen).JSON, Sign: 1, Version: snapshot.Version(1)})
		require.NoError(f, f.Log(f.Context(), f.batch(row(2, unsettled))))

		for _, want := range []uint64{3, 0} {
			removed, err := f.Sweep(f.Context(), "a", "id != "+kept, snapshot)
			require.NoError(f, err)
			require.Equal(f, want, removed)
		}
		f.write(row(10, vanished), row(2, unsettled), row(12, expired))
		f.holds("('a',1,'')", "('a',3,'')", "('a',4,'')", "('a',5,'')", "('b',2,'')")
	})
}

func TestASweepPagesThroughKeysOfEveryKind(t *testing.T) {
	t.Parallel()
	f := create(t, chtest.DSN(t), `(n UInt64, s String, at DateTime64(6, 'Asia/Yekaterinburg'), d Date, m Decimal(20, 4), u Nullable(UUID),
		e Enum8('x' = 1), sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (n, s, at, d, m, u, e) SETTINGS allow_nullable_key = 1`)
	f.exec(`INSERT INTO t SELECT 18446744073709551615 - number, char(number % 256, 34, 92), fromUnixTimestamp64Micro(1700000000000001 + toInt64(number)),
		toDate(number % 9), '1234567890123456.0001', if(number % 2, generateUUIDv4(), NULL), 'x', 1 FROM numbers(20001)`)

	removed, err := f.Sweep(t.Context(), "", "1", change.Position{Snapshot: true})
	require.NoError(t, err)
	require.EqualValues(t, keysPerPage+1, removed)
	f.holds()
}

func TestAScratchTableGetsRowsAsTheLogWould(t *testing.T) {
	onBothProtocols(t, "", "(id Int64, v String DEFAULT toString(id * 2), sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id", func(f fixture) {
		require.NoError(f, f.CreateScratch(f.Context(), "scratch"))
		require.NoError(f, f.Fill(f.Context(), "scratch", f.batch(put(1, 1, "a"), signed(1, 1, `{"id":2}`), del(2, 1))))
		require.ElementsMatch(f, []string{"(1,'a',1)", "(2,'4',1)", "(1,'',-1)"}, f.rows("SELECT id, v, sign FROM scratch"))
		require.Empty(f, f.rows("SELECT * FROM t_changes"))
	})
}
