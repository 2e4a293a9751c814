package standin_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

const inKeyOrder = " ORDER BY __$start_lsn, __$command_id, __$seqval, __$operation"

func captured(t *testing.T, columns string) *standin.Source {
	t.Helper()
	src := standin.New(t)
	src.Exec("CREATE TABLE dbo.t (id int PRIMARY KEY, " + columns + ")")
	src.EnableCDC("dbo.t")
	return src
}

func TestChangeRowsHaveMasksAndIncompleteImages(t *testing.T) {
	src := captured(t, "n int, long nvarchar(max), old ntext, twice AS n * 2, f int, g int, h int, ninth int")
	src.Exec(`INSERT t (id, n, long, old, ninth) VALUES (1, 5, 'L', 'O', 0);
		UPDATE t SET n = 6, ninth = 1; UPDATE t SET n = 6; UPDATE t SET long = 'M'; DELETE t`)
	src.WaitCaptured()
	require.Equal(t, []string{
		"2 01FF 5 L O NULL",
		"3 0102 5 NULL NULL NULL", "4 0102 6 L O NULL",
		"3 0004 6 L NULL NULL", "4 0004 6 M O NULL",
		"1 01FF 6 M NULL NULL",
	}, query(t, src, "SELECT __$operation, __$update_mask, n, long, old, twice FROM cdc.dbo_t_CT"+inKeyOrder))
}

func TestAKeyChangeIsDeletesThenInsertsThatShareSequenceValues(t *testing.T) {
	src := captured(t, "n int")
	src.Exec("INSERT t VALUES (1, 0), (2, 0); UPDATE t SET id = id + 1")
	src.WaitCaptured()
	require.Equal(t, []string{"2 1", "2 2", "1 1", "1 2", "2 2", "2 3"}, query(t, src, "SELECT __$operation, id FROM cdc.dbo_t_CT"+inKeyOrder))
	src.Control()
	require.Equal(t, []string{"2 1", "2 2", "1 1", "2 2", "1 2", "2 3"}, query(t, src, "SELECT __$operation, id FROM cdc.dbo_t_CT ORDER BY __$seqval, 1"))
}

func TestChangesAreOrderedByCommitAndRollbacksLeaveNone(t *testing.T) {
	src := captured(t, "n int")
	slow, err := src.SQL.Begin()
	require.NoError(t, err)
	_, err = slow.Exec("INSERT t VALUES (1, 0)")
	require.NoError(t, err)
	src.Exec("INSERT t VALUES (2, 0); BEGIN TRAN; INSERT t VALUES (3, 0); ROLLBACK")
	require.NoError(t, slow.Commit())
	src.WaitCaptured()

	require.Equal(t, []string{"2", "1"}, query(t, src, "SELECT id FROM cdc.dbo_t_CT"+inKeyOrder))
	require.Equal(t, []string{"1", "2"}, query(t, src, "SELECT id FROM cdc.dbo_t_CT ORDER BY __$seqval"))
}

func TestCaptureLagsAndCleanUpLeavesNoTrace(t *testing.T) {
	src := captured(t, "n int")
	control := src.Control()
	const state = "SELECT (SELECT COUNT(*) FROM t), COUNT(*) FROM cdc.dbo_t_CT WHERE __$start_lsn <= sys.fn_cdc_get_max_lsn()"
	control.PauseCapture()
	src.Exec("INSERT t VALUES (1, 0); INSERT t VALUES (2, 0)")
	control.CaptureNext(1)
	first := control.MaxLSN()
	require.Equal(t, []string{"2 1"}, query(t, src, state))

	control.ResumeCapture()
	control.CleanUp(control.MaxLSN())
	require.Equal(t, []string{"2"}, query(t, src, "SELECT id FROM cdc.dbo_t_CT"))
	_, err := rows(src.SQL, "SELECT id FROM cdc.fn_cdc_get_all_changes_dbo_t(@p1, sys.fn_cdc_get_max_lsn(), 'all')", first[:])
	requireNumber(t, 313, err)
	require.Equal(t, []string{"00000000000000000000"}, query(t, src, "SELECT sys.fn_cdc_get_min_lsn('unknown')"))
}

func TestASecondInstanceSeesTheNewColumnFromItsStart(t *testing.T) {
	src := captured(t, "n int")
	src.Exec(`ALTER TABLE t ADD added int
		GO
		INSERT t VALUES (1, 1, 1);
		EXEC sys.sp_cdc_enable_table 'dbo', 't', @capture_instance = 'second', @role_name = NULL;
		INSERT t VALUES (2, 2, 2)`)
	src.WaitCaptured()
	require.Equal(t, []string{"2 2"}, query(t, src, "SELECT id, added FROM cdc.second_CT"))
	require.Equal(t, []string{"1", "2"}, query(t, src, "SELECT id FROM cdc.dbo_t_CT"+inKeyOrder))
	_, err := rows(src.SQL, "SELECT added FROM cdc.dbo_t_CT")
	requireNumber(t, 207, err)
	_, err = rows(src.SQL, "TRUNCATE TABLE t")
	requireNumber(t, 4711, err)
}

func TestARestoreRewindsTheLogOntoANewFork(t *testing.T) {
	src := captured(t, "n int")
	control := src.Control()
	const fork = "SELECT recovery_fork_guid FROM sys.database_recovery_status WHERE database_id = DB_ID()"
	backup, oldFork := control.Backup(), query(t, src, fork)
	src.Exec("INSERT t VALUES (1, 0)")
	lost := control.MaxLSN()

	control.Restore(backup)
	src.Exec("INSERT t VALUES (2, 0)")
	require.Equal(t, lost, control.MaxLSN())
	require.Equal(t, []string{"2 2"}, query(t, src, "SELECT t.id, c.id FROM t, cdc.dbo_t_CT c"))
	require.NotEqual(t, oldFork, query(t, src, fork))
}
