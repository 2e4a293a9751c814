package dba_test

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/tests/infobase"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

const password = `p@ss#;'"]Word1`

// site is an infobase with CDC off, and a table that is none of the product's business.
type site struct {
	*standin.Source
	t    *testing.T
	plan dba.Plan
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return prepare(t, standin.New(t))
}

func prepare(t *testing.T, src *standin.Source) *site {
	src.Exec("EXEC sys.sp_cdc_disable_db")
	require.NoError(t, infobase.Standard().CreateTables(t.Context(), src.SQL))
	require.NoError(t, infobase.Standard().CreateMetadata(t.Context(), src.SQL))
	src.Exec("CREATE TABLE dbo._Document7 (salary int NOT NULL PRIMARY KEY)")
	return &site{src, t, dba.Plan{
		Database: src.Name, Login: dba.LoginPrefix + src.Name,
		Tables: []mssql.Name{{Schema: "dbo", Table: "_InfoRg29771"}, {Schema: "dbo", Table: "_Reference105"}},
	}}
}

func (s *site) script(name string) string {
	text, err := s.plan.Script(name)
	require.NoError(s.t, err)
	return text
}

// run runs scripts as a DBA would, with the password typed in.
func (s *site) run(names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.Exec(strings.Replace(s.script(name), "@password nvarchar(128) = N''", "@password nvarchar(128) = "+mssql.Literal(password), 1))
	}
}

func (s *site) runJob() {
	s.Exec("EXEC msdb.dbo.sp_start_job @job_name = " + mssql.Literal(s.plan.Job()))
}

func (s *site) column(query string, args ...any) (values []string) {
	rows, err := s.SQL.QueryContext(s.t.Context(), query, args...)
	require.NoError(s.t, err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var value string
		require.NoError(s.t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(s.t, rows.Err())
	return values
}

func (s *site) instances() []string {
	return s.column("SELECT capture_instance FROM cdc.change_tables ORDER BY capture_instance")
}

// leftovers lists what the scripts create, where it exists.
func (s *site) leftovers() []string {
	return s.column(`SELECT 'cdc' FROM sys.databases WHERE database_id = DB_ID() AND is_cdc_enabled = 1
		UNION ALL SELECT 'login' WHERE SUSER_ID(@p1) IS NOT NULL
		UNION ALL SELECT 'user' WHERE DATABASE_PRINCIPAL_ID(@p1) IS NOT NULL
		UNION ALL SELECT 'role' WHERE DATABASE_PRINCIPAL_ID(@p2) IS NOT NULL
		UNION ALL SELECT 'job' FROM msdb.dbo.sysjobs WHERE name = @p3`, s.plan.Login, dba.Role, s.plan.Job())
}

func (s *site) asReader(statement string) error {
	db, err := sql.Open("sqlserver", s.DSNAs(s.plan.Login, password))
	require.NoError(s.t, err)
	defer func() { _ = db.Close() }()
	_, err = db.ExecContext(s.t.Context(), statement)
	return err
}

func TestEnablingTwiceCapturesJustTheTablesForALoginThatOnlyReadsThem(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable, dba.RestoreJob, dba.Enable, dba.RestoreJob)

	require.Equal(t, []string{"apdex__InfoRg29771", "apdex__Reference105"}, s.instances())
	require.Equal(t, []string{"1", "10080"},
		s.column("SELECT pollinginterval + retention FROM msdb.dbo.cdc_jobs WHERE database_id = DB_ID() ORDER BY job_type"))
	for _, table := range []string{"dbo._InfoRg29771", "cdc.apdex__InfoRg29771_CT", "cdc.lsn_time_mapping", "dbo._YearOffset", "msdb.dbo.cdc_jobs", "sys.dm_cdc_errors"} {
		require.NoError(t, s.asReader("SELECT * FROM "+table))
	}
	for _, statement := range []string{"SELECT * FROM dbo._Document7", "SELECT * FROM dbo.Config", "DELETE FROM dbo._InfoRg29771"} {
		require.EqualValues(t, 229, mssql.Number(s.asReader(statement)), statement)
	}

	require.Len(t, s.leftovers(), 5)
	s.run(dba.Remove, dba.Remove)
	require.Empty(t, s.leftovers())
}

func TestNothingChangesWithoutAPasswordOrOnExpress(t *testing.T) {
	s := newSite(t)
	_, err := s.SQL.ExecContext(t.Context(), s.script(dba.Enable))
	require.ErrorContains(t, err, "Set @password")
	require.Empty(t, s.leftovers())

	s.Control().Server.Pretend("EngineEdition", 4)
	_, err = s.SQL.ExecContext(t.Context(), s.script(dba.Enable))
	require.ErrorContains(t, err, "Express")
}

func TestAMisnamedTableIsReported(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable)
	s.plan.Tables[0].Table = "_InfoRg0"
	_, err := s.SQL.ExecContext(t.Context(), s.script(dba.Enable))
	require.ErrorContains(t, err, "There is no table dbo._InfoRg0")
}

func TestTheJobRestoresCaptureAndGrantsAfterARestructuring(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable, dba.RestoreJob)
	s.Exec("DROP TABLE dbo._InfoRg29771;" + infobase.Register().DDL("") + infobase.Operations().DDL("X1"))
	const read = `SELECT * FROM dbo._InfoRg29771; SELECT * FROM cdc.apdex__InfoRg29771_CT;
		SELECT * FROM dbo._Reference105X1; SELECT * FROM cdc.apdex__Reference105X1_CT`
	require.Error(t, s.asReader(read))

	s.runJob()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoError(t, s.asReader(read)) }, 2*time.Minute, 20*time.Millisecond)
}

func TestTheJobStandsBackFromARestructuringASecondaryAndDisabledCDC(t *testing.T) {
	s := newSite(t)
	s.run(dba.Enable, dba.RestoreJob)
	s.Control().Restructure("dbo._InfoRg29771")
	s.Exec(infobase.Register().DDL("NG"))
	s.runJob()
	require.Equal(t, []string{"apdex__Reference105"}, s.instances())

	s.Exec("DROP TABLE dbo._InfoRg29771NG")
	s.Control().Server.Pretend("Updateability", "READ_ONLY")
	s.runJob()
	require.Equal(t, []string{"apdex__Reference105"}, s.instances())

	s.Control().Server.Pretend("Updateability", "READ_WRITE")
	s.Exec("EXEC sys.sp_cdc_disable_db")
	s.runJob()
	require.NotContains(t, s.leftovers(), "cdc")
}

func TestWhatOtherReadersUseIsLeftAlone(t *testing.T) {
	s := newSite(t)
	s.Exec("EXEC sys.sp_cdc_enable_db")
	s.EnableCDC("dbo._Document7", "dbo._Reference105")
	s.Exec("EXEC sys.sp_cdc_change_job @job_type = N'cleanup', @retention = 20000")
	second := *s
	second.plan.Login += "_2"
	s.run(dba.Enable, dba.RestoreJob)
	second.run(dba.Enable)

	require.Equal(t, []string{"20000"}, s.column("SELECT retention FROM msdb.dbo.cdc_jobs WHERE database_id = DB_ID() AND job_type = N'cleanup'"))
	require.NoError(t, s.asReader("SELECT * FROM cdc.dbo__Reference105_CT"))
	require.EqualValues(t, 229, mssql.Number(s.asReader("SELECT * FROM cdc.dbo__Document7_CT")))

	s.run(dba.Remove)
	require.ElementsMatch(t, []string{"cdc", "role", "job"}, s.leftovers())
	require.NoError(t, second.asReader("SELECT * FROM cdc.apdex__InfoRg29771_CT"))

	second.run(dba.Remove)
	require.Equal(t, []string{"cdc"}, second.leftovers())
	require.Equal(t, []string{"dbo__Document7", "dbo__Reference105"}, s.instances())
}

func TestAwkwardNamesAndAWindowsLoginWork(t *testing.T) {
	t.Parallel()
	s := prepare(t, standin.NewStandIn(t).Control().Server.CreateDatabase("База ]'--").Source(t))
	s.plan.Login = `CORP\o'neil`
	s.Exec(s.script(dba.Enable))
	s.run(dba.RestoreJob)
	s.Control().Restructure("dbo._InfoRg29771")
	s.runJob()
	require.Len(t, s.instances(), 2)

	s.run(dba.Remove)
	require.ElementsMatch(t, []string{"login", "user"}, s.leftovers(), "a login that init did not name stays")
}
