package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// mapping returns the edit of the shipped file that adds a line to onec_apdex.
func mapping(line string) (old, edited string) {
	return "time_zone: UTC", "time_zone: UTC\n        " + line
}

func TestHistoryOutlivesTheCleanUpByDefaultAndAnInsertReplacesAKeptRow(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.record(120*aDay, 1, 2)
	s.record(50*aDay, 3, 4)
	process := s.load(4)
	s.infobase.NightlyDelete(s.now.Add(-100 * aDay))
	replace := func(session int64) {
		for _, m := range s.infobase.Measurements() {
			if m.Session == session {
				m.DurationMS = 7000
				s.infobase.Record(m)
			}
		}
	}
	replace(3)
	s.record(time.Hour, 5)
	process.Eventually(func() error {
		if n := s.count("SELECT sum(duration_ms * sign) FROM measurements"); n != 4*1500+7000 {
			return fmt.Errorf("the durations add up to %d", n)
		}
		return nil
	})
	s.stop(process)
	require.Contains(t, s.expect(0, "verify", "orders.yaml"), "3 rows in the source, 5 stored, of which 2 are kept history\n")

	// A double from before the row was replaced in time is not kept history.
	s.exec("INSERT INTO measurements SELECT * REPLACE (duration_ms + 1 AS duration_ms) FROM measurements WHERE session = 4")
	require.Contains(t, s.expect(0, "verify", "orders.yaml", "--repair"), "mended 1 extra")
	require.Equal(t, 4*1500+7000, s.count("SELECT sum(duration_ms * sign) FROM measurements"))
}

func TestAShortenedRetentionRemovesNothingUntilItIsConfirmed(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.record(90*aDay, 1, 2)
	s.record(time.Hour, 3)
	s.stop(s.load(3))

	s.edit(mapping("keep_history: {retention: 36m}"))
	require.Contains(t, s.expect(1, "lint", "orders.yaml"), "for months write mo")

	s.edit(mapping("keep_history: {retention: 2mo}"))
	process := s.start()
	process.WaitLog("would remove 2 of 3 measurements")
	require.Contains(t, s.expect(0, "status"), "apdex-stream expire")
	require.Contains(t, s.expect(0, "expire", "orders.yaml"), "would remove 2 of 3 measurements")
	require.Equal(t, 3, s.count("SELECT sum(sign) FROM measurements"))
	require.Zero(t, s.count("SELECT count() FROM system.mutations WHERE database = currentDatabase() AND command NOT LIKE '%PROJECTION%'"))

	require.Contains(t, s.expect(0, "expire", "orders.yaml", "--yes"), "removed 2 of 3 measurements")
	require.Equal(t, 3, s.count("SELECT sum(session * sign) FROM measurements"))
	require.NotContains(t, s.env.Run(t, "status").Stdout, "expire")
}

func TestAnEditThatGivesUpKeptHistoryRemovesNoneUntilItIsConfirmed(t *testing.T) {
	long(t)
	t.Parallel()
	for name, setting := range map[string]string{"mirror": "false", "older_than": "{older_than: 200d, source_retention: 1y}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newUpkeepSite(t, false)
			s.record(120*aDay, 1, 2)
			s.record(time.Hour, 4, 8)
			s.stop(s.load(4))
			s.infobase.NightlyDelete(s.now.Add(-100 * aDay))
			s.infobase.Delete(func(m workload.Measurement) bool { return m.Session == 8 })

			// The new key brings a snapshot and its sweep.
			old, edited := mapping("keep_history: " + setting)
			s.edit(old, edited, "checkpoint_key: orders", "checkpoint_key: again")
			process := s.start()
			process.WaitLog("_InfoRg29771: removed 1 stored rows")
			require.Contains(t, s.expect(0, "status"), "still spare 2 old measurements")
			s.stop(process)
			require.Contains(t, s.expect(0, "verify", "orders.yaml", "--repair"), "of which 2 are kept history")
			require.Contains(t, s.expect(0, "expire", "orders.yaml"), "2 old measurements would no longer be spared")
			require.Equal(t, 1+2+4, s.count("SELECT sum(session * sign) FROM measurements"))

			s.expect(0, "expire", "orders.yaml", "--yes")
			require.NotContains(t, s.env.Run(t, "status").Stdout, "expire")
			s.edit(old, edited, "checkpoint_key: orders", "checkpoint_key: third")
			s.start().WaitLog("_InfoRg29771: removed 2 stored rows")
			s.requireExact()
		})
	}
}

// readable lists the tables, and the server's own record of changes to them, in which a text can be found.
func (s *upkeepSite) readable(text string) (places []string) {
	var tables []string
	require.NoError(s.t, s.db.QueryRow(s.t.Context(), "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'").Scan(&tables))
	for _, table := range append(tables, "system.mutations") {
		if s.count("SELECT countIf(position(toString(tuple(*)), '"+text+"') > 0) FROM "+table) > 0 {
			places = append(places, table)
		}
	}
	return places
}

func TestMaskLeavesNoUserNameAnywhereAndDeadLettersStayReplayable(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	failing := []string{"\noutput:", "    - mutation: 'root = if this.session.or(0) > 100 { throw(\"not \" + this.user) }'\n\noutput:"}
	s.edit(failing...)
	s.record(120*aDay, 1)
	s.record(time.Hour, 2, 3, 101)
	process := s.load(3)
	s.infobase.NightlyDelete(s.now.Add(-100 * aDay))
	s.infobase.Delete(func(m workload.Measurement) bool { return m.Session == 3 })
	s.awaitStored(process, 2)
	s.stop(process)
	require.Subset(t, s.readable("Иванов"), []string{"measurements", "measurements_changes", "dead_letters"})

	old, masking := mapping("mask_users: {secret: long-and-random}")
	s.edit(append(failing, old, masking)...)
	s.record(time.Hour, 4, 102)
	process = s.load(3)
	status := s.expect(0, "status")
	require.Contains(t, status, "1 user names were stored before")
	require.Contains(t, status, "1 dead letters were stored before")
	require.Contains(t, s.env.Run(t, "doctor", "orders.yaml").Stdout, "1 user names were stored before")
	printed := s.expect(1, "verify", "orders.yaml")
	require.Contains(t, printed, "user differs")

	require.Contains(t, s.expect(0, "mask", "orders.yaml"), "masked 1 user names and sealed 1 dead letters")
	require.Empty(t, s.readable("Иванов"))
	require.NotContains(t, s.env.Run(t, "status").Stdout, "stored before")
	require.Equal(t, 1, s.count("SELECT uniqExact(user) FROM measurements"), "old and new rows have one pseudonym")
	printed += s.expect(0, "dead-letters", "list", "--raw") + s.expect(0, "dead-letters", "list", "--raw", "--format", "json") + process.Log()
	require.NotContains(t, printed, "Иванов")

	s.edit(old, strings.Replace(masking, "long", "other", 1))
	require.Contains(t, s.expect(1, "dead-letters", "replay", "orders.yaml"), "another secret")
	s.edit(old, masking)
	require.Contains(t, s.expect(0, "dead-letters", "replay", "orders.yaml"), "2 replayed")
	require.Equal(t, 1+2+4+101+102, s.count("SELECT sum(session * sign) FROM measurements"))
	s.expect(0, "verify", "orders.yaml")
	require.Empty(t, s.readable("Иванов"))
}

func TestAStepThatFailsOnAClearNameDoesNotPrintIt(t *testing.T) {
	long(t)
	t.Parallel()
	for name, masking := range map[string][]string{
		"mask_users":          {"time_zone: UTC", "time_zone: UTC\n        mask_users: {secret: long-and-random}"},
		"dead_letters_secret": {"migrations: apdex", "migrations: apdex\n    dead_letters_secret: long-and-random"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newUpkeepSite(t, false)
			s.edit(append(masking, "    - onec_apdex:",
				"    - mutation: 'root = if this.exists(\"_Fld29781\") { throw(\"who is \" + this._Fld29781) }'\n    - onec_apdex:")...)
			s.record(time.Hour, 1)
			process := s.start()
			process.WaitLog("a step's message is hidden")
			s.stop(process)
			require.NotContains(t, process.Log(), "Иванов")
			for _, command := range [][]string{{"preview", "orders.yaml"}, {"doctor", "orders.yaml"}, {"dead-letters", "list"}} {
				require.Contains(t, s.env.Run(t, command...).Stdout, "who is (masked)", command)
			}
		})
	}
}

func TestARepairOfAPeriodKeepsTheRowsThatAStepMovesIntoIt(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.edit("\noutput:", "    - mutation: 'root.started_at = this.started_at.ts_parse(\"2006-01-02T15:04:05Z07:00\").ts_add_iso8601(\"PT3H\").catch(nothing())'\n\noutput:")
	s.infobase.History(200, s.now.Add(-2*aDay), s.now)
	s.stop(s.load(200))
	require.Contains(t, s.expect(0, "verify", "orders.yaml", "--repair", "--from", "24h", "--to", "12h"), "orders: equal to the source in the period")
	require.Equal(t, 200, s.count("SELECT sum(sign) FROM measurements"))
}

func TestACheckOfAPeriodSeeksInTheRegistersIndex(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.infobase.History(300, s.now.Add(-10*aDay), s.now)
	s.stop(s.load(300))
	from, recent := s.now.Add(-2*aDay), 0
	for _, m := range s.infobase.Measurements() {
		if !m.StartedAt.Before(from) {
			recent++
		}
	}
	require.Contains(t, s.expect(0, "verify", "orders.yaml", "--from", from.Format(time.RFC3339), "--rows-per-second", "20"),
		fmt.Sprintf("measurements: %d rows in the source, %[1]d stored", recent))
	ranged := 0
	for _, statement := range s.source.Control().Server.Log() {
		if strings.Contains(statement, "c.[_Fld29773] >=") {
			ranged++
			require.Contains(t, statement, "c.[_Fld29772RRef] =", "the operation leads the index")
		}
	}
	require.Positive(t, ranged)
}

func TestVerifyOfATableOfYourOwnProvesWhatItSays(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.source.Exec("CREATE TABLE dbo.visits (id int PRIMARY KEY, day int NOT NULL)")
	s.source.Exec("INSERT INTO dbo.visits VALUES (1, 7), (2, 7), (3, 7)")
	s.source.EnableCDC("dbo.visits")
	s.exec("CREATE TABLE visits (id Int32, day Int32, loaded_at DateTime64(6) DEFAULT now64(6), sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	write := func(steps string) {
		harness.WriteFile(t, s.env.Dir, "orders.yaml", "input:\n  mssql_cdc: {dsn: '${ORDERS_MSSQL_DSN}', tables: [dbo.visits], checkpoint_key: visits, stream_snapshot: true}\n"+
			"pipeline:\n  processors:\n    - debezium_to_sign: {}"+steps+"\noutput:\n  clickhouse_collapse: {table: visits, owns_table: true}\n")
	}
	write("")
	s.start().WaitReady()
	require.Regexp(t, "(?s)3 rows in the source, 3 stored.*not compared.*loaded_at.*equal to the source", s.expect(0, "verify", "orders.yaml"))

	write("\n    - mutation: 'root.id = 1'")
	output := s.expect(1, "verify", "orders.yaml")
	require.Contains(t, output, "1 merged")
	require.Contains(t, output, "does not tell the source's rows apart")
}
