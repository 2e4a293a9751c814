package collapse

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

const plain = "(id Int64, v String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"

// fixture is a table named t, whose merges wait for the test.
type fixture struct {
	*testing.T
	*Table
}

func create(t *testing.T, dsn, definition string) fixture {
	db := chtest.Connect(t, dsn)
	require.NoError(t, db.Exec(t.Context(), "CREATE TABLE t "+definition))
	table, err := Open(t.Context(), db, "t")
	require.NoError(t, err)
	f := fixture{t, table}
	f.exec("SYSTEM STOP MERGES t")
	return f
}

// onBothProtocols runs a test twice. The profile is settings that a user's own might hold.
func onBothProtocols(t *testing.T, profile, definition string, test func(fixture)) {
	t.Parallel()
	for name, dsn := range map[string]func(testing.TB) string{"native": chtest.DSN, "http": chtest.HTTPDSN} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(create(t, dsn(t)+"?"+profile, definition))
		})
	}
}

func (f fixture) exec(statement string) {
	f.Helper()
	require.NoError(f, f.db.Exec(f.Context(), statement))
}

func (f fixture) merge() {
	f.exec("SYSTEM START MERGES t")
	f.exec("OPTIMIZE TABLE t FINAL")
}

func (f fixture) batch(rows ...Row) *Batch {
	f.Helper()
	b := f.NewBatch()
	for _, row := range rows {
		require.NoError(f, b.Add(row))
	}
	return b
}

func (f fixture) write(rows ...Row) {
	f.Helper()
	require.NoError(f, f.Write(f.Context(), "", f.batch(rows...)))
}

// rows returns a query's rows as text, such as (1,'a').
func (f fixture) rows(query string) []string { return rowsOf(f.T, f.db, query) }

func rowsOf(t testing.TB, db *clickhouse.DB, query string) (rows []string) {
	t.Helper()
	require.NoError(t, db.QueryRow(t.Context(), "SELECT groupArray(toString(tuple(*))) FROM ("+query+")").Scan(&rows))
	return rows
}

// holds requires that the sum of signs and FINAL both show exactly these rows, once each.
func (f fixture) holds(want ...string) {
	f.Helper()
	var summed []string
	for _, row := range want {
		summed = append(summed, row[:len(row)-1]+",1)")
	}
	require.ElementsMatch(f, summed, f.rows("SELECT * EXCEPT sign, sum(sign) AS net FROM t GROUP BY ALL HAVING net != 0"), "by sum(sign)")
	require.ElementsMatch(f, want, f.rows("SELECT * EXCEPT sign FROM t FINAL"), "by FINAL")
}

func position(commit int) change.Position {
	return change.Position{Commit: change.LSN{8: byte(commit >> 8), 9: byte(commit)}}
}

func signed(sign, commit int, json string) Row {
	return Row{JSON: []byte(json), Sign: sign, Version: position(commit).Version(sign)}
}

func put(commit, id int, v string) Row {
	return signed(1, commit, fmt.Sprintf(`{"id":%d,"v":%q}`, id, v))
}

func del(commit, id int) Row { return signed(-1, commit, fmt.Sprintf(`{"id":%d}`, id)) }
