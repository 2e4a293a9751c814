package standin_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestPreparedRowsAndChangesAnswerQueriesLikeOthers(t *testing.T) {
	src := captured(t, "name nvarchar(9)")
	row := func(i int) []any { return []any{i, fmt.Sprint("имя", i%3)} }
	src.Control().PrepareRows("dbo.t", 10, row)
	src.Control().Prepare("dbo.t", 10, 4, func(i int) (byte, []any) { return "cd"[i%2], row(i) })
	src.Exec("INSERT t VALUES (10, N'живое')")

	require.Equal(t, []string{"10 живое", "9 имя0", "8 имя2"}, query(t, src, "SELECT * FROM t WHERE id > 7 ORDER BY id DESC"))
	require.Equal(t, []string{"4 1 7", "1 2 8", "2 1 9", "1 2 10"}, query(t, src, `
		SELECT __$command_id, __$operation, id FROM cdc.dbo_t_CT
		JOIN cdc.lsn_time_mapping ON start_lsn = __$start_lsn WHERE id > 6`+inKeyOrder))
}

// BenchmarkPagesOfChanges times the server and the driver together, in one process.
func BenchmarkPagesOfChanges(b *testing.B) {
	const changes, page = 200_000, 10_000
	src := standin.NewStandIn(b)
	w := workload.New(src, workload.Options{})
	src.Control().Prepare(workload.MeasurementsTable, changes, 5, func(int) (byte, []any) { return 'c', w.Invent(time.Now()).Row() })
	top := src.Control().MaxLSN()
	for b.Loop() {
		result, err := src.SQL.Query(`
			SELECT TOP (@p1) m.tran_end_time, c.* FROM cdc.dbo__InfoRg29771_CT AS c
			LEFT JOIN cdc.lsn_time_mapping AS m ON m.start_lsn = c.__$start_lsn
			WHERE c.__$start_lsn > 0x0000003A AND c.__$start_lsn <= @p2`+inKeyOrder, page, top[:])
		require.NoError(b, err)
		n := 0
		for result.Next() {
			n++
		}
		require.NoError(b, result.Err())
		require.Equal(b, page, n)
	}
	b.ReportMetric(float64(b.N*page)/b.Elapsed().Seconds(), "rows/s")
}
