package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestImportLoadsAClassicTableUnderTheStreamAndCountsItsFaults(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.edit("time_zone: UTC", keepHistory)
	s.record(time.Hour, 1, 2)
	process := s.load(2)

	dsn := chtest.DSN(t)
	classic := chtest.Connect(t, dsn)
	require.NoError(t, classic.Exec(t.Context(), "CREATE TABLE `замеры` (op UUID, started_at DateTime64(3, 'Europe/Moscow'), session UInt32, written DateTime, "+
		"ms UInt32, User Nullable(String), comment String, s Int8) ENGINE = CollapsingMergeTree(s) ORDER BY (session, started_at)"))
	require.NoError(t, classic.Exec(t.Context(), "SYSTEM STOP MERGES `замеры`"))
	insert := func(m workload.Measurement, user string, signs ...int) {
		for _, sign := range signs {
			require.NoError(t, classic.Exec(t.Context(), "INSERT INTO `замеры` SELECT ?, fromUnixTimestamp64Milli(?), ?, toDateTime(?), ?, ?, ?, ?",
				m.Operation.String(), m.StartedAt.UnixMilli(), m.Session, m.RecordedAt.Unix(), m.DurationMS, user, m.Comment(), sign))
		}
	}
	for _, m := range s.infobase.Measurements() {
		insert(m, "stale", 1)
	}
	s.infobase.Delete(func(m workload.Measurement) bool { return m.Session == 2 })
	s.awaitStored(process, 1)

	old := s.infobase.Invent(s.now.Add(-200 * aDay))
	old.DurationMS, old.ConfigVersion = 1234, "3.0.1"
	for session, signs := range map[int64][]int{10: {1}, 20: {1, 1}, 30: {-1}, 40: {1, -1}} {
		old.Session = session
		insert(old, "Сидоров", signs...)
	}

	command := []string{"import", "orders.yaml", "--classic-dsn", dsn, "--table", "замеры", "--map", "operation=op", "--map", "recorded_at=written"}
	require.Regexp(t, `(?s)add --map duration=COLUMN.*are op, started_at`, s.expect(1, command...))
	command = append(command, "--map", "duration=divide(ms, 1000)")
	require.Contains(t, s.expect(0, append(command, "--dry-run")...), "2 to import")
	require.Equal(t, 1, s.count("SELECT sum(sign) FROM measurements"))

	output := s.expect(0, command...)
	for _, line := range []string{"4 live rows", "1 doubles", "1 orphan deletes", "2 known already", "2 imported", "failed: no column is found"} {
		require.Contains(t, output, line)
	}
	require.Contains(t, s.expect(0, command...), " 0 imported")

	var got []string
	require.NoError(t, s.db.QueryRow(t.Context(), `SELECT arraySort(groupArray(concat(session, ' ', user))) FROM measurements FINAL`).Scan(&got))
	require.Equal(t, []string{"1 Иванов", "10 Сидоров", "20 Сидоров"}, got)
	var row string
	require.NoError(t, s.db.QueryRow(t.Context(), `SELECT concatWithSeparator(' ', operation_id, started_at, recorded_at, duration_ms, config_version) FROM measurements WHERE session = 10`).Scan(&row))
	require.Equal(t, strings.Join([]string{
		old.Operation.String(), old.StartedAt.Format("2006-01-02 15:04:05.000"), old.RecordedAt.Format(time.DateTime), "1234", "3.0.1",
	}, " "), row)
	s.expect(0, "verify", "orders.yaml")
}

func TestImportReadsARawCopyOfTheRegisterWithNoMapping(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, false)
	// Values as Debezium sends them, with the year offset still in the date. The second start time is wrong.
	s.exec(`CREATE TABLE buffer (_fld29772rref String, _fld29773 Decimal(14, 0), _fld29774 Int64, _fld29776 Decimal(15, 3), _fld29779 Int64, _fld29783 String, sign Int8) ENGINE = Log`,
		`INSERT INTO buffer VALUES ('AAECAwQFBgcICQoLDA0ODw==', 63860127806052, 7, 0.5, 64838435006000, 'AQ==', 1), ('AAECAwQFBgcICQoLDA0ODw==', 5, 8, 0.5, 64838435006000, 'AA==', 1)`)
	output := s.expect(1, "import", "orders.yaml", "--table", s.db.Database+".buffer")
	require.Regexp(t, `(?s)1 rejected.*1 imported.*is not a start time`, output)
	var row string
	require.NoError(t, s.db.QueryRow(t.Context(), `SELECT concatWithSeparator(' ', operation_id, started_at, recorded_at, duration_ms, failed) FROM measurements`).Scan(&row))
	require.Equal(t, "0c0d0e0f-0a0b-0809-0001-020304050607 2024-08-24 20:23:26.052 2024-08-24 20:23:26 500 true", row)
}

func TestImportTakesOnlyTheLiveRowsOfItsOwnDomain(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	for i, engine := range []string{
		"ReplacingMergeTree(revision, gone) ORDER BY (domain, session)",
		"ReplacingMergeTree(revision) ORDER BY (domain, session)",
		"MergeTree ORDER BY session",
	} {
		table, mark := fmt.Sprint("classic", i), "is_deleted"
		if strings.Contains(engine, "gone") {
			mark = "gone"
		}
		s.exec(fmt.Sprintf(`CREATE TABLE %s (domain String, session UInt32, %s UInt8, revision UInt32, operation UUID DEFAULT '0c0d0e0f-0a0b-0809-0001-020304050607',
			started_at DateTime DEFAULT toStartOfDay(now()), recorded_at DateTime DEFAULT started_at, duration UInt8 DEFAULT 1) ENGINE = %s`, table, mark, engine),
			"SYSTEM STOP MERGES "+table)
		for _, row := range []string{"'orders', 1, 0, 1", "'orders', 2, 0, 1", "'orders', 2, 1, 2", "'orders', 3, 1, 1", "'payments', 4, 0, 1"} {
			s.exec(fmt.Sprintf("INSERT INTO %s (domain, session, %s, revision) VALUES (%s)", table, mark, row))
		}
		require.Regexp(t, `(?s)whose domain is orders.* 1 live rows`, s.expect(0, "import", "orders.yaml", "--table", table), engine)
		require.Equal(t, 1, s.count("SELECT sum(session * sign) FROM measurements"), engine)
	}

	s.exec("TRUNCATE TABLE classic2", "INSERT INTO classic2 (domain, session) VALUES ('erp', 10), ('payments', 20)")
	require.Contains(t, s.expect(1, "import", "orders.yaml", "--table", "classic2"), `["erp" "payments"]`)
	s.expect(0, "import", "orders.yaml", "--table", "classic2", "--where", "domain = 'erp'")
	require.Equal(t, 11, s.count("SELECT sum(session * sign) FROM measurements"))
}
