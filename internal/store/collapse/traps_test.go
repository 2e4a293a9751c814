package collapse

import (
	"context"
	"fmt"
	"testing"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestRedeliveryAndADeleteWithNoInsertLeaveNoTrace(t *testing.T) {
	onBothProtocols(t, "", plain, func(f fixture) {
		f.write(put(1, 1, "twice"), put(2, 2, "twice, deleted"), put(3, 3, "deleted twice"), del(4, 4))
		f.write(put(1, 1, "twice"), put(2, 2, "twice, deleted"), del(6, 3))
		f.write(del(5, 2), del(6, 3))
		f.write(put(3, 3, "deleted twice"))
		f.holds("(1,'twice')")
		require.Empty(f, f.rows("SELECT * FROM t WHERE id = 4"))
	})
}

func TestOfTwoEqualVersionsTheLaterArrivalWins(t *testing.T) {
	onBothProtocols(t, "", plain, func(f fixture) {
		f.write(put(1, 1, "wrong"), put(1, 2, "z"), put(1, 2, "a"), put(1, 3, "a"), put(1, 3, "z"))
		f.write(put(1, 1, "corrected"))
		f.holds("(1,'corrected')", "(2,'a')", "(3,'z')")
	})
}

func TestTheSameInsertAfterADeleteIsNotDeduplicated(t *testing.T) {
	const profile = "deduplicate_insert_select=enable_even_for_bad_queries&async_insert=1&wait_for_async_insert=0"
	onBothProtocols(t, profile, plain+" SETTINGS non_replicated_deduplication_window = 100", func(f fixture) {
		for _, row := range []Row{put(1, 1, "a"), del(2, 1), put(3, 1, "a")} {
			f.write(row)
		}
		f.holds("(1,'a')")
	})
}

func TestASettleIsOnePartWithEachCancelBeforeItsRow(t *testing.T) {
	const profile = "max_block_size=7&max_insert_block_size=7&min_insert_block_size_rows=1&min_insert_block_size_bytes=1&max_insert_threads=4&max_threads=4"
	onBothProtocols(t, profile, plain, func(f fixture) {
		var inserts, updates []Row
		var want []string
		for id := range 200 {
			inserts = append(inserts, put(1, id, "m"))
			v := []string{"a", "z"}[id%2]
			updates, want = append(updates, del(2, id), put(2, id, v)), append(want, fmt.Sprintf("(%d,'%s')", id, v))
		}
		f.write(inserts...)
		f.write(updates...)
		require.Equal(f, []string{"(2)"}, f.rows("SELECT uniqExact(_part) FROM t"))
		f.holds(want...)
		f.merge()
		f.holds(want...)
	})
}

func TestARowStoredTwiceGetsTwoCancels(t *testing.T) {
	onBothProtocols(t, "optimize_on_insert=1", plain, func(f fixture) {
		f.write(put(1, 1, "a"))
		f.exec("INSERT INTO t SELECT 1, 'a', 1")
		f.write(del(2, 1))
		f.holds()
	})
}

const timed = "(at DateTime('UTC'), id Int64, sign Int8) ENGINE = CollapsingMergeTree(sign) PARTITION BY toYYYYMM(at) ORDER BY (toDate(at), at, id)"

func at(sign, commit int, when string, id int) Row {
	return signed(sign, commit, fmt.Sprintf(`{"at":"%s","id":%d}`, when, id))
}

func TestANeighbourWhoseLogHasExpiredKeepsItsRow(t *testing.T) {
	onBothProtocols(t, "", timed, func(f fixture) {
		f.write(at(1, 1, "2026-01-01 10:00:01", 1), at(1, 1, "2026-01-01 10:00:01", 2))
		f.exec("TRUNCATE TABLE t_changes")
		f.write(at(1, 2, "2026-01-01 10:00:00", 1), at(1, 2, "2026-01-01 10:00:02", 1), at(-1, 2, "2026-01-01 10:00:01", 2))
		f.holds("('2026-01-01 10:00:00',1)", "('2026-01-01 10:00:01',1)", "('2026-01-01 10:00:02',1)")
	})
}

func TestTheLogExpiresByArrivalAndNotByTheAgeOfARow(t *testing.T) {
	onBothProtocols(t, "", timed, func(f fixture) {
		old := at(1, 1, "2001-01-01 00:00:00", 1)
		old.Time = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
		b := f.batch(old)
		require.NoError(f, f.Log(f.Context(), b))
		for id, age := range map[int]time.Duration{2: LogRetention - time.Minute, 3: LogRetention + 25*time.Hour} {
			f.exec(fmt.Sprintf("INSERT INTO t_changes (id, _arrived_at) SELECT %d, now() - %d", id, int(age.Seconds())))
		}
		f.exec("OPTIMIZE TABLE t_changes FINAL")
		require.ElementsMatch(f, []string{"(1)", "(2)"}, f.rows("SELECT id FROM t_changes"))

		require.NoError(f, f.Settle(f.Context(), "", b))
		f.holds("('2001-01-01 00:00:00',1)")
	})
}

func TestNullIsAValueOfAKey(t *testing.T) {
	const definition = "(id Nullable(Int64), v Nullable(String), sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (id, v) SETTINGS allow_nullable_key = 1"
	onBothProtocols(t, "transform_null_in=0", definition, func(f fixture) {
		f.write(signed(1, 1, `{"id":null,"v":"a"}`), signed(1, 1, `{"id":0,"v":null}`), signed(1, 1, `{"id":null,"v":null}`))
		f.write(signed(-1, 2, `{"id":null,"v":null}`))
		f.holds("(NULL,'a')", "(0,NULL)")
	})
}

func TestAnExpressionCanMakeAKeyNull(t *testing.T) {
	const definition = "(id Int64, v String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (id, nullIf(v, '')) SETTINGS allow_nullable_key = 1"
	onBothProtocols(t, "", definition, func(f fixture) {
		f.write(put(1, 1, ""), put(1, 2, ""))
		f.write(put(1, 1, ""))
		f.write(signed(-1, 2, `{"id":2,"v":""}`))
		f.holds("(1,'')")
	})
}

func TestAColumnAddedBehindTheWritersBackIsNeverLeftOutOfACancel(t *testing.T) {
	onBothProtocols(t, "", plain, func(f fixture) {
		f.exec("ALTER TABLE t ADD COLUMN region String DEFAULT 'none' AFTER id")
		other, err := f.Refresh(f.Context())
		require.NoError(f, err)
		fresh := fixture{f.T, other}
		fresh.write(signed(1, 1, `{"id":1,"v":"a","region":"north"}`), put(1, 2, "b"))

		require.Error(f, f.Write(f.Context(), "", f.batch(del(2, 1))))
		f.holds("(1,'north','a')", "(2,'none','b')")
		fresh.write(del(2, 1))
		f.holds("(2,'none','b')")
	})
}

func TestABatchMaySpanMoreThanAHundredMonths(t *testing.T) {
	onBothProtocols(t, "max_partitions_per_insert_block=100", timed, func(f fixture) {
		var rows []Row
		for month := range 101 {
			rows = append(rows, at(1, 1, time.Date(2001, time.Month(1+month), 1, 0, 0, 0, 0, time.UTC).Format(time.DateTime), 1))
		}
		f.write(rows...)
		require.Equal(f, []string{"(101)"}, f.rows("SELECT sum(sign) FROM t"))
	})
}

func TestATableThatCannotBeKeptExactIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	db := chtest.Open(t)
	const engine = ", sign Int8) ENGINE = CollapsingMergeTree(sign) "
	for says, definition := range map[string]string{
		"partitioned by day, which is not in its sorting key": "(id Int64, day Date" + engine + "PARTITION BY day ORDER BY id",
		"its engine must be":           "(id Int64, sign Int8) ENGINE = VersionedCollapsingMergeTree(sign, id) ORDER BY id",
		"it has no sorting key":        "(id Int64" + engine + "ORDER BY tuple()",
		"sign column sign is in its":   "(id Int64" + engine + "ORDER BY (id, sign)",
		"key column h is MATERIALIZED": "(id Int64, h Int64 MATERIALIZED id % 2" + engine + "ORDER BY (h, id)",
		"_version is reserved":         "(id Int64, _version Int64" + engine + "ORDER BY id",
		"column p: the type Point":     "(id Int64, p Point" + engine + "ORDER BY id",
		"it does not exist":            "",
	} {
		if definition != "" {
			require.NoError(t, db.Exec(t.Context(), "CREATE TABLE "+clickhouse.Quote(says)+definition))
		}
		_, err := Open(t.Context(), db, says)
		require.ErrorIs(t, err, ErrUnsuitable)
		require.Regexp(t, ": .*"+says, err.Error())
	}
}

func TestASettleWaitsForTheLocksHolderAndDoesNotCancelIt(t *testing.T) {
	onBothProtocols(t, "replace_running_query=1", plain, func(f fixture) {
		holding, release := context.WithCancel(f.Context())
		defer release()
		held := make(chan error, 1)
		go func() {
			held <- f.db.Exec(ch.Context(holding, ch.WithQueryID(f.lock(""))), "INSERT INTO t SELECT 1, 'a', 1 + sleep(1)")
		}()
		running := "SELECT query_id FROM system.processes WHERE query_id = " + clickhouse.Literal(f.lock(""))
		require.Eventually(f, func() bool { return len(held) == 1 || len(f.rows(running)) == 1 }, time.Minute, 5*time.Millisecond)

		f.write(put(1, 1, "a"))
		require.NoError(f, <-held)
		f.holds("(1,'a')")
	})
}

func TestWritersThatRaceStoreEachRowOnce(t *testing.T) {
	onBothProtocols(t, "", plain, func(f fixture) {
		var group errgroup.Group
		for range 3 {
			group.Go(func() error {
				for page := range 5 {
					b := f.NewBatch()
					for id := range 400 {
						if err := b.Add(put(1, page*400+id, "a")); err != nil {
							return err
						}
					}
					if err := f.Write(f.Context(), "", b); err != nil {
						return err
					}
				}
				return nil
			})
		}
		require.NoError(f, group.Wait())
		require.Equal(f, []string{"(2000,2000)"}, f.rows("SELECT count(), uniqExact(id) FROM t"))
	})
}

func TestNamesStayNamesAndTheKeyMayBeAnExpression(t *testing.T) {
	t.Parallel()
	for _, dsn := range []string{chtest.DSN(t), chtest.HTTPDSN(t)} {
		db := chtest.Connect(t, dsn)
		name, odd := "o'dd `{key}` таблица?", "a, b) `{log}` $1"
		quoted := clickhouse.Quote(odd)
		require.NoError(t, db.Exec(t.Context(), fmt.Sprintf("CREATE TABLE %s (%s String, `the sign` Int8, n UInt8, twice UInt16 MATERIALIZED n * 2) "+
			"ENGINE = CollapsingMergeTree(`the sign`) ORDER BY lower(%[2]s)", clickhouse.Quote(name), quoted)))
		table, err := Open(t.Context(), db, name)
		require.NoError(t, err)
		for commit, key := range []string{"KEY", "key"} {
			fixture{t, table}.write(signed(1, commit, fmt.Sprintf(`{%q:%q,"n":%d}`, odd, key, commit+1)))
		}
		require.NoError(t, table.SettleSince(t.Context(), "", time.Time{}))
		require.Equal(t, []string{"('key',4)"}, rowsOf(t, db, "SELECT "+quoted+", twice FROM "+clickhouse.Quote(name)+" FINAL"))
	}
}
