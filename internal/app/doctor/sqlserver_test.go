package doctor_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/infobase"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

const (
	problem = source.Problem
	warning = source.Warning
	skipped = source.Skipped
)

// Findings go by error numbers, so the server answers in Russian.
func onRussianServer(t *testing.T) *site { return onSQLServer(t, standin.Russian()) }

func exec(script string) func(*site) { return func(s *site) { s.Exec(script) } }

func edit(from, to string) func(*site) { return func(s *site) { s.edit(from, to) } }

func revoke(what string) func(*site) { return exec("REVOKE " + what + " FROM " + dba.Role) }

func pretend(name string, value any) func(*site) {
	return func(s *site) { s.Control().Server.Pretend(name, value) }
}

func then(steps ...func(*site)) func(*site) {
	return func(s *site) {
		for _, step := range steps {
			step(s)
		}
	}
}

func stopCapture(s *site) {
	s.Control().StopCaptureJob()
	s.Control().Advance(3 * time.Hour)
}

func fillLog(s *site) {
	s.Control().PauseCapture()
	s.Exec(strings.Repeat("UPDATE dbo._InfoRg29771 SET _Fld29777 = _Fld29777 + 1;", 100))
}

func saveCheckpoint(s *site) {
	store := chtest.Connect(s.t, s.store.DSN)
	require.NoError(s.t, schema.Migrate(s.t.Context(), store, schema.Core))
	database, err := mssql.ReadDatabase(s.t.Context(), s.SQL)
	require.NoError(s.t, err)
	read := cdc.Table{Source: "dbo._InfoRg29771", Instance: "apdex__InfoRg29771", Cursor: mssql.Cursor{Commit: s.Control().MaxLSN()}}
	require.NoError(s.t, checkpoint.Edit(s.t.Context(), store, "orders", func(state *cdc.State) error {
		state.Database, state.Tables = database.Identity, cdc.Tables{"dbo._inforg29771": read}
		return nil
	}))
}

func TestASiteSetUpByTheScriptsIsHealthy(t *testing.T) {
	t.Parallel()
	zone, err := time.LoadLocation("Asia/Vladivostok")
	require.NoError(t, err)
	s := onSQLServer(t, standin.Zone(zone))
	saveCheckpoint(s)
	report := s.check()
	requireHealthy(t, report)
	requireFinding(t, report, source.OK, "mapping", "agrees")
	requireFinding(t, report, source.OK, "checkpoint", "belongs")
	requireFinding(t, report, skipped, "restore-job", "msdb.dbo.sysjobs")
}

func TestEveryProblemIsReportedInOnePass(t *testing.T) {
	t.Parallel()
	s := onSQLServer(t)
	then(stopCapture, edit("year_offset: 2000", "year_offset: 0"), edit("_Fld2001", "_Fld2999"))(s)
	s.Control().Restructure("dbo._InfoRg29771")
	s.store.DSN = "mysql://x"
	report := s.check()
	for _, check := range []string{"connection", "table", "rights", "columns", "capture", "year-offset"} {
		requireFinding(t, report, problem, check, "")
	}
}

func TestFindingsOnTheServer(t *testing.T) {
	enableCapture := edit("stream_snapshot: true", "enable_capture: true")
	provokeAll(t, onRussianServer, []provocation{
		{problem, "connection", "TCP/IP", func(s *site) { s.Control().Server.Close() }},
		{problem, "connection", "check the user and the password", edit(password, password+"x")},
		{problem, "connection", "check the database's name", edit("database=infobase", "database=other")},
		{problem, "edition", "Standard or Enterprise", pretend("EngineEdition", 4)},
		{problem, "edition", "Web Edition", pretend("Edition", "Web Edition (64-bit)")},
		{problem, "edition", "2016 SP1", then(pretend("EngineEdition", 2), pretend("ProductVersion", "13.0.1601.5"))},
		{source.OK, "edition", "13.0.4001", then(pretend("EngineEdition", 2), pretend("ProductVersion", "13.0.4001.0"))},
		{warning, "login", "can change the infobase", (*site).asSysadmin},
		{problem, "login", "may not enable capture", enableCapture},
		{problem, "agent", "is not running", func(s *site) { s.asSysadmin(); s.Control().StopAgent() }},
		{problem, "cdc", "sql/orders/enable.sql", exec("EXEC sys.sp_cdc_disable_db")},
		{warning, "cdc", "is off", then((*site).asSysadmin, enableCapture, exec("EXEC sys.sp_cdc_disable_db"))},
		{problem, "capture", "last scanned the log 3 hours ago", stopCapture},
		{problem, "capture", "has not run", exec("DELETE FROM cdc.lsn_time_mapping")},
		{problem, "capture", "error 1105", func(s *site) { s.Control().FailCapture(1105) }},
		{problem, "capture", "ALTER AUTHORIZATION ON DATABASE::[infobase]", func(s *site) { s.Control().FailCapture(15517) }},
		{warning, "capture", "nothing has been captured for 3 hours", then(stopCapture, revoke("VIEW DATABASE STATE"))},
		{warning, "capture", "captured yet", then(exec("DELETE FROM cdc.lsn_time_mapping"), pretend("Updateability", "READ_ONLY"))},
		{warning, "retention", "kept for 12 hours", exec("EXEC sys.sp_cdc_change_job N'cleanup', @retention = 720")},
		{warning, "retention", "no clean-up job", exec("EXEC sys.sp_cdc_change_job N'cleanup', @retention = 0")},
		{skipped, "retention", "msdb.dbo.cdc_jobs", exec("USE msdb; DROP USER " + reader)},
		{warning, "retention", "could not be checked", func(s *site) {
			s.Control().Server.Inject(standin.Fault{Table: "*cdc_jobs", Skip: 2, Error: 1205})
		}},
		{warning, "polling", "pauses for 5 minutes", exec("EXEC sys.sp_cdc_change_job N'capture', @pollinginterval = 300")},
		{warning, "restore-job", "restore-job.sql", then((*site).asSysadmin, exec("EXEC msdb.dbo.sp_delete_job N'apdex-stream: restore capture in infobase'"))},
		{warning, "restore-job", "disabled", then((*site).asSysadmin, exec("EXEC msdb.dbo.sp_update_job N'apdex-stream: restore capture in infobase', 0"))},
		{warning, "log", "capture is what holds them", fillLog},
		{warning, "log", "log backup", then(fillLog, pretend("log_reuse_wait_desc", "LOG_BACKUP"))},
		{source.OK, "log", "in use", pretend("log_reuse_wait_desc", "REPLICATION")},
		{skipped, "log", "cannot be read", func(s *site) { s.Control().Server.Inject(standin.Fault{Table: "sys.database_files", Error: 297}) }},
		{problem, "cdc", "read instances", func(s *site) {
			s.Control().Server.Inject(standin.Fault{Table: "cdc.change_tables", Skip: 1, Error: 1205})
		}},
		{skipped, "checkpoint", "read checkpoint", inStore("CREATE TABLE checkpoints (id Int64) ENGINE = Memory")},
		{warning, "checkpoint", "cleaned up before", then(saveCheckpoint, func(s *site) { s.work.Step(5); s.Control().CleanUpAll() })},
		{problem, "checkpoint", "restored from a backup", then(saveCheckpoint, func(s *site) { s.Control().Restore(s.Control().Backup()) })},
		{problem, "checkpoint", "not the database", then(saveCheckpoint, func(s *site) { s.Control().Copy("test") }, edit("database=infobase", "database=test"))},
	})
}

func TestFindingsOnTheTables(t *testing.T) {
	provokeAll(t, onRussianServer, []provocation{
		{problem, "table", "no such table", func(s *site) { s.swap("_Reference105", "_Reference106") }},
		{problem, "table", "dbo._InfoRg29771 is not captured", func(s *site) { s.Control().Restructure("dbo._InfoRg29771") }},
		{problem, "table", "is_tracked_by_cdc is 0", func(s *site) { s.Control().Untrack("dbo._InfoRg29771") }},
		{problem, "columns", "does not record _Fld29799", then(exec("ALTER TABLE dbo._InfoRg29771 ADD _Fld29799 nvarchar(9)"),
			edit("failed: _Fld29783", "failed: _Fld29783\n          extra: [{column: _Fld29799, name: branch, type: string, optional: true}]"))},
		{problem, "table", "an extension has moved the rows", func(s *site) { s.work.MoveToX1() }},
		{problem, "table", "no primary key or unique index", exec("DROP TABLE dbo._Reference105; CREATE TABLE dbo._Reference105 (_IDRRef binary(16))")},
		{problem, "rights", "SELECT on [dbo].[_Reference105]", revoke("SELECT ON dbo._Reference105")},
		{problem, "rights", "SELECT on [cdc].[apdex__InfoRg29771_CT]", revoke("SELECT ON cdc.apdex__InfoRg29771_CT")},
		{problem, "rights", "SELECT on [cdc].[lsn_time_mapping]", revoke("SELECT ON cdc.lsn_time_mapping")},
		{problem, "columns", "the columns are _Fld29772RRef, _Fld29773", edit("_Fld29781", "_Fld29799")},
		{problem, "columns", "does not record _Fld29799", then(exec("ALTER TABLE dbo._InfoRg29771 ADD _Fld29799 nvarchar(9)"), edit("_Fld29781", "_Fld29799"))},
		{warning, "change-table", "go back 12 days, and the retention is 7 days", func(s *site) {
			s.work.Step(5)
			s.Control().Advance(12 * 24 * time.Hour)
		}},
	})
}

func TestAServerWithoutCommandIDsIsNamed(t *testing.T) {
	t.Parallel()
	requireFinding(t, onSQLServer(t, standin.WithoutCommandID()).check(), warning, "edition", "KB3030352")
}

func TestAMappingIsHeldAgainstTheInfobase(t *testing.T) {
	provokeAll(t, onRussianServer, []provocation{
		{problem, "year-offset", "set year_offset: 2000", edit("        year_offset: 2000\n", "")},
		{problem, "year-offset", "set year_offset: 0", exec("UPDATE dbo._YearOffset SET [Offset] = 0")},
		{problem, "mapping", "set started_at: _Fld29773", edit("_Fld29773", "_Fld29780")},
		{problem, "mapping", "set weight: _Fld29777", func(s *site) { s.swap("_Fld29774", "_Fld29777") }},
		{problem, "mapping", "set target: _Fld2004", edit("_Fld2004", "_Fld2003")},
		{problem, "mapping", "keeps them in _Reference105", func(s *site) { s.swap("_Reference105", "_Reference29456") }},
		{skipped, "mapping", "init --grants", revoke("SELECT ON dbo._YearOffset")},
		{warning, "mapping", "the register ЗамерыВремени is _InfoRg100", func(s *site) {
			s.asSysadmin()
			s.Exec("DROP TABLE dbo.Params; DROP TABLE dbo.Config")
			live, other := infobase.Register().Copy(100, "ЗамерыВремени"), infobase.Register()
			other.Name = "ЗамерыВремениТехнологические"
			s.Exec(live.DDL(""))
			require.NoError(s.t, infobase.Base{Objects: []infobase.Object{live, other}, YearOffset: -1}.CreateMetadata(s.t.Context(), s.SQL))
		}},
		{warning, "rows", "has operations, and no measurements", exec("DELETE FROM dbo._InfoRg29771")},
		{warning, "rows", "no rows yet", exec("DELETE FROM dbo._InfoRg29771; DELETE FROM dbo._Reference105")},
	})
}
