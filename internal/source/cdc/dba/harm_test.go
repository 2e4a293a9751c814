package dba_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/tests/infobase"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

var bothTables = []string{"apdex__InfoRg29771", "apdex__Reference105"}

func (s *site) try(text string) error {
	_, err := s.SQL.ExecContext(s.t.Context(), text)
	return err
}

func (s *site) tryJob() error {
	return s.try("EXEC msdb.dbo.sp_start_job @job_name = " + mssql.Literal(s.plan.Job()))
}

func (s *site) jobSettings() []string {
	return s.column("SELECT pollinginterval + retention FROM msdb.dbo.cdc_jobs WHERE database_id = DB_ID() ORDER BY job_type")
}

// write changes a captured table, and reports whether capture has read the change.
func (s *site) write() bool {
	s.Exec(`DELETE FROM dbo._Reference105;
		DECLARE @id binary(16) = CONVERT(binary(16), NEWID());
		INSERT INTO dbo._Reference105 VALUES (@id, 0x00, N'', N'', 0x00, 0, 1, N'', 0x00, 0x00)`)
	return s.column("SELECT log_reuse_wait_desc FROM sys.databases WHERE database_id = DB_ID()")[0] == "NOTHING"
}

func TestNothingChangesOnAServerWhereCaptureWouldFailOrFillTheLog(t *testing.T) {
	pretend := func(pairs ...any) func(*standin.Database) {
		return func(db *standin.Database) {
			for i := 0; i < len(pairs); i += 2 {
				db.Server.Pretend(pairs[i].(string), pairs[i+1])
			}
		}
	}
	for words, spoil := range map[string]func(*standin.Database){
		"Agent is not running":          (*standin.Database).StopAgent,
		"start mode to Automatic":       pretend("startup_type", 3),
		"Web editions":                  pretend("Edition", "Web Edition (64-bit)"),
		"from 2016 SP1":                 pretend("EngineEdition", 2, "ProductVersion", "13.0.1601.5"),
		"delayed durability":            pretend("delayed_durability", 2),
		"accelerated database recovery": pretend("ProductVersion", "15.0.4198.2", "is_accelerated_database_recovery_on", true),
	} {
		t.Run(words, func(t *testing.T) {
			s := newSite(t)
			s.plan.Password = password
			spoil(s.Control())
			require.ErrorContains(t, s.try(s.script(dba.Enable)), words)
			require.Empty(t, s.leftovers())
		})
	}
}

func TestTheScriptHoldsOnlyAHashOfThePasswordThatTheLoginGets(t *testing.T) {
	s := newSite(t)
	s.plan.Password = password
	require.NotContains(t, s.script(dba.Enable), "Word1")
	s.Exec(s.script(dba.Enable))
	require.NoError(t, s.asReader("SELECT * FROM dbo._InfoRg29771"))
}

func TestEnablingFailsIfTheCaptureJobDoesNotComeBack(t *testing.T) {
	s := newSite(t)
	s.plan.Password = password
	s.Control().BreakCaptureJob()
	require.ErrorContains(t, s.try(s.script(dba.Enable)), "does not stay running")
}

func TestTheJobBringsBackCapturesJobsAndTheirSettings(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable)
	for name, lose := range map[string]func(){
		"stopped":                    s.Control().StopCaptureJob,
		"a failover or a restore":    s.Control().LoseCaptureJobs,
		"all tables were made again": func() { s.Control().Restructure("dbo._InfoRg29771"); s.Control().Restructure("dbo._Reference105") },
	} {
		lose()
		s.Control().Restructure("dbo._YearOffset")
		s.runJob()
		require.True(t, s.write(), name)
		require.Equal(t, []string{"1", "10080"}, s.jobSettings(), name)
		require.NoError(t, s.asReader("SELECT * FROM dbo._YearOffset"), name)
	}
}

func TestTheJobWaitsUntil1CIsDoneAndNoLonger(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable)
	lose := func() { s.Control().Restructure("dbo._InfoRg29771") }
	skipped := func(why string) {
		s.runJob()
		require.Equal(t, bothTables[1:], s.instances(), why)
	}
	restored := func(why string) {
		s.runJob()
		require.Equal(t, bothTables, s.instances(), why)
	}
	lose()
	index := s.Control().DropIndexes("dbo._InfoRg29771")
	skipped("a load has not built the index")
	index()
	s.Exec(infobase.Register().DDL("NG"))
	skipped("a new NG table")
	s.Control().Advance(25 * time.Hour)
	restored("an NG table that is left over")

	lose()
	s.Exec("DROP TABLE dbo._InfoRg29771NG; CREATE TABLE dbo.SchemaStorage (SchemaID int NOT NULL, Status int NOT NULL);" + infobase.Register().DDL("NG"))
	skipped("a load has not filled SchemaStorage")
	s.Exec("INSERT INTO dbo.SchemaStorage (SchemaID, Status) VALUES (0, 100), (1, 400)")
	skipped("an extension is being restructured")
	s.Exec("UPDATE dbo.SchemaStorage SET Status = 100")
	restored("1C is done, whatever it left")
}

func TestTheJobReplacesTheInstanceOfAHalfEnabledTable(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable)
	const changeTable = "SELECT object_id FROM cdc.change_tables WHERE capture_instance = N'apdex__InfoRg29771'"
	before := s.column(changeTable)
	s.Control().Untrack("dbo._InfoRg29771")
	s.runJob()
	require.NotEqual(t, before, s.column(changeTable))
	require.Equal(t, []string{"true"}, s.column("SELECT is_tracked_by_cdc FROM sys.tables WHERE name = N'_InfoRg29771'"))
}

func TestEveryScriptGivesWayTo1CsLocks(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable)
	s.Control().Restructure("dbo._InfoRg29771")
	s.Control().HoldLocks()
	require.EqualValues(t, 1222, mssql.Number(s.tryJob()))
	for _, name := range []string{dba.Enable, dba.Resume, dba.Pause, dba.Remove} {
		require.EqualValues(t, 1222, mssql.Number(s.try(s.script(name))), name)
	}
}

func TestOneJobServesTheTablesOfEveryDomain(t *testing.T) {
	s := newSite(t)
	s.plan.Login = `CORP\service`
	second := *s
	second.plan.Domain, second.plan.Tables = "salaries", []mssql.Name{{Schema: "dbo", Table: "_Document7"}}
	s.run(dba.Enable)
	second.run(dba.Enable)
	s.Control().Restructure("dbo._InfoRg29771")
	s.Control().Restructure("dbo._Document7")
	s.runJob()
	require.Equal(t, append([]string{"apdex__Document7"}, bothTables...), s.instances())

	second.run(dba.Remove)
	require.Len(t, s.column("SELECT member_principal_id FROM sys.database_role_members"), 1, "the login that both domains use keeps its rights")
}

func TestAPauseLastsUntilItIsResumed(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable, dba.Pause, dba.Pause)
	require.NotContains(t, s.leftovers(), "cdc")
	s.Exec("EXEC sys.sp_cdc_enable_db")
	s.EnableCDC("dbo._Document7")
	s.runJob()
	require.Equal(t, []string{"dbo__Document7"}, s.instances())

	s.run(dba.Resume)
	require.Equal(t, append(bothTables[:2:2], "dbo__Document7"), s.instances())
	require.NoError(t, s.asReader("SELECT * FROM cdc.change_tables; SELECT * FROM cdc.apdex__InfoRg29771_CT"))
}

func TestTheJobTurnsABrokenCaptureOffBeforeTheLogStops1C(t *testing.T) {
	s := newSite(t)
	s.plan.Password = password
	s.run(dba.Enable)
	s.Control().BreakCaptureJob()
	require.False(t, s.write())
	s.Control().Advance(2 * time.Hour)
	require.ErrorContains(t, s.tryJob(), "has been broken for an hour")
	require.Contains(t, s.leftovers(), "cdc", "the log is still small")

	s.Exec(strings.Replace(s.script(dba.RestoreJob), "@log_limit_mb bigint = 10240", "@log_limit_mb bigint = 1", 1))
	s.EnableCDC("dbo._Document7")
	require.Error(t, s.tryJob())
	require.Contains(t, s.leftovers(), "cdc", "another reader has an instance")

	s.Exec("DROP TABLE dbo._Document7")
	require.ErrorContains(t, s.tryJob(), "turned CDC off")
	require.NotContains(t, s.leftovers(), "cdc")
}

func TestAFullLogIsFreedOnlyWithCaptureEndedAndNeverBesideReplication(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable)
	s.Control().FillLog()
	require.EqualValues(t, 9002, mssql.Number(s.try("EXEC sys.sp_cdc_disable_db")))

	s.Control().Server.Pretend("is_published", true)
	require.ErrorContains(t, s.try(s.script(dba.FreeLog)), "published for replication")
	s.Control().Server.Pretend("is_published", false)
	s.Exec("EXEC msdb.dbo.sp_update_job @enabled = 0, @job_name = " + mssql.Literal(s.plan.Job()))
	require.ErrorContains(t, s.try(s.script(dba.Resume)), "If free-log.sql did not finish")
	s.run(dba.FreeLog)
	require.NotContains(t, s.leftovers(), "cdc")

	s.run(dba.Resume)
	require.Equal(t, bothTables, s.instances())
	require.True(t, s.write())
	require.Equal(t, []string{"1"}, s.column("SELECT enabled FROM msdb.dbo.sysjobs WHERE name = @p1", s.plan.Job()))
}
