package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// underKey runs the site's file under another checkpoint key.
func (s *directSite) underKey(key string) *harness.Process {
	return s.env.Start(s.t, "-c", "orders.yaml", "-s", "input.mssql_cdc.checkpoint_key="+key)
}

// settle waits until ClickHouse is equal to the source, and stops the process.
func (s *directSite) settle(p *harness.Process) {
	s.t.Helper()
	s.converge(p)
	require.Zero(s.t, p.Term().Code)
}

// loseRows deletes rows, and has clean-up remove the record of it.
func (s *directSite) loseRows(oneIn int64) {
	require.Positive(s.t, s.Delete(func(m workload.Measurement) bool { return m.StartedAt.UnixMilli()%oneIn == 0 }))
	s.src.Control().CleanUpAll()
}

// asTheLastReleaseWrote takes out of the checkpoints the field that names their target.
func (s *directSite) asTheLastReleaseWrote() {
	require.NoError(s.t, s.db.Exec(s.t.Context(),
		`ALTER TABLE checkpoints UPDATE state = replaceRegexpOne(state, ',"target":"[^"]*"', '') WHERE 1 SETTINGS mutations_sync = 1`))
}

func TestANewCheckpointSweepsItsOwnDatabaseUnderTheEpochThatTheDomainHasReached(t *testing.T) {
	long(t)
	s := newDirectSite(t)
	backup := s.Backup()
	s.Step(50)
	s.settle(s.start())
	s.Restore(backup)
	s.env.Output(t, "accept-restore", "orders.yaml")
	s.settle(s.start())

	s.asTheLastReleaseWrote()
	s.loseRows(7)
	s.settle(s.underKey("second"))

	s.env.Output(t, "retire", "orders")
	s.loseRows(5)
	s.settle(s.underKey("third"))

	s.loseRows(3)
	s.Step(20)
	s.settle(s.start())
}

func TestANewCheckpointStopsAtAnotherDatabaseUntilThatIsAccepted(t *testing.T) {
	s := newDirectSite(t)
	other := s.src.Control().Copy("other")
	other.Source(t).Exec("DELETE FROM dbo._InfoRg29771 WHERE _Fld29773 % 2 = 0")
	var left int64
	require.NoError(t, other.Source(t).SQL.QueryRow("SELECT COUNT(*) FROM dbo._InfoRg29771").Scan(&left))
	s.settle(s.start())
	s.env.Output(t, "retire", "orders")
	s.asTheLastReleaseWrote()

	s.env.Vars["ORDERS_MSSQL_DSN"] = other.DSN()
	require.Contains(t, s.env.Run(t, "doctor", "orders.yaml").Stdout, "not the database that the stored rows came from")
	require.Contains(t, s.start().Wait().Stderr, "apdex-stream accept-restore")
	require.EqualValues(t, 200, s.count("1"))

	s.env.Output(t, "accept-restore", "orders.yaml")
	s.start().WaitLog(fmt.Sprintf("dbo._InfoRg29771: removed %d stored rows", 200-left))
	require.Equal(t, left, s.count("1"))
}

func TestRowsThatNoCheckpointAccountsForStopAFirstStartButImportedOnesStay(t *testing.T) {
	s := newDirectSite(t)
	s.settle(s.start())
	for _, statement := range []string{
		"INSERT INTO measurements SELECT * REPLACE ('imported' AS domain, session + 1000000 AS session) FROM measurements",
		"INSERT INTO measurements_changes SELECT * REPLACE ('imported' AS domain, session + 1000000 AS session, '0' AS _version) FROM measurements_changes",
		"TRUNCATE TABLE checkpoints",
	} {
		require.NoError(t, s.db.Exec(t.Context(), statement))
	}
	require.Contains(t, s.start().Wait().Stderr, "no checkpoint accounts for")
	require.Contains(t, s.env.Output(t, "accept-restore", "orders.yaml"), "epoch 1")

	s.configure("domain: orders", "domain: imported")
	p := s.start()
	s.awaitSnapshot(p)
	require.EqualValues(t, 400, s.count("domain = 'imported'"))

	p.Term()
	s.loseRows(5)
	p = s.underKey("second")
	p.WaitLog("dbo._InfoRg29771: removed")
	require.EqualValues(t, 200+len(s.Measurements()), s.count("domain = 'imported'"))
}

func (s *directSite) awaitSnapshot(p *harness.Process) {
	p.Eventually(func() error {
		var done bool
		return s.db.QueryRow(s.t.Context(), `SELECT true FROM checkpoints WHERE countSubstrings(state, '"phase":"done"') >= 2 LIMIT 1`).Scan(&done)
	})
}

func TestTheTwinIsTheSameTableUnderEitherName(t *testing.T) {
	s := newDirectSite(t)
	s.settle(s.start())
	s.src.EnableCDC(s.MoveToX1())
	s.loseRows(7)
	s.configure("[dbo._InfoRg29771,", "[DBO._inforg29771x1,")
	s.settle(s.start())

	s.loseRows(5)
	s.env.Output(t, "resync", "orders.yaml")
	s.settle(s.start())
}

func TestAColumnAddedAfterCaptureBeganIsWaitedForAndFilledIn(t *testing.T) {
	s := newDirectSite(t)
	s.src.Exec(`CREATE TABLE dbo.orders (id int NOT NULL PRIMARY KEY, day int NOT NULL); INSERT INTO dbo.orders (id, day) VALUES (1, 7), (2, 7), (3, 7)`)
	s.src.EnableCDC("dbo.orders")
	s.src.Exec(`ALTER TABLE dbo.orders ADD note nvarchar(9) NULL`)
	harness.WriteFile(t, s.env.Dir, "orders.yaml", `
input:
  mssql_cdc: {dsn: '${ORDERS_MSSQL_DSN}', tables: [dbo.orders], checkpoint_key: own, check_interval: 200ms}
pipeline:
  processors: [debezium_to_sign: {}]
output:
  clickhouse_collapse: {table: own, owns_table: true}
`)
	create := func(key string) {
		require.NoError(t, s.db.Exec(t.Context(), "CREATE OR REPLACE TABLE own (id Int32, day Int32, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY "+key))
	}
	awaitRows := func(p *harness.Process, where string) {
		p.Eventually(func() error {
			var all bool
			return s.db.QueryRow(t.Context(), "SELECT true FROM own WHERE "+where+" HAVING sum(sign) = 3").Scan(&all)
		})
	}
	create("day")
	require.Contains(t, s.start().Wait().Stderr, "its sorting key (day) does not identify the rows of dbo.orders")
	require.NoError(t, s.db.Exec(t.Context(), "DROP TABLE IF EXISTS own_changes"))
	require.NoError(t, s.db.Exec(t.Context(), "DROP TABLE IF EXISTS own_versions"))
	create("id")
	p := s.start()
	awaitRows(p, "1")

	s.src.Exec(`UPDATE dbo.orders SET note = N'север'`)
	require.NoError(t, s.db.Exec(t.Context(), "ALTER TABLE own ADD COLUMN note Nullable(String) DEFAULT NULL"))
	p.WaitLog("lacks the column note")
	require.Equal(t, 1, s.env.Run(t, "verify", "orders.yaml").Code)
	s.src.Exec(`EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'orders', @role_name = NULL, @capture_instance = N'orders_2'`)
	awaitRows(p, "note = 'север'")
}
