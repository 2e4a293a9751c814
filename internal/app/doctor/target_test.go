package doctor_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// onOrdinaryTable is a site that mirrors three rows of one day into the table own.
func onOrdinaryTable(t *testing.T) *site {
	s := newSite(t)
	s.Source = standin.NewStandIn(t)
	s.Exec(`CREATE TABLE dbo.orders (id int NOT NULL PRIMARY KEY, day int NOT NULL, paid binary(1) NOT NULL);
		INSERT INTO dbo.orders (id, day, paid) VALUES (1, 7, 0x01), (2, 7, 0x00), (3, 7, 0x01)`)
	s.EnableCDC("dbo.orders")
	s.pipeline = fmt.Sprintf(`input:
  mssql_cdc: {dsn: %q, tables: [dbo.orders], checkpoint_key: orders}
pipeline:
  processors:
    - debezium_to_sign: {}
output:
  clickhouse_collapse: {table: own, owns_table: true}
`, s.DSN())
	return s
}

func own(columns, key string) func(*site) {
	return inStore("CREATE TABLE own (" + columns + ", sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY " + key)
}

func TestAnOwnTableIsHeldAgainstItsSource(t *testing.T) {
	const columns = "id Int32, day Int32, paid String"
	step := func(mapping string) func(*site) { return edit("\noutput:", "\n    - mapping: '"+mapping+"'\noutput:") }
	provokeAll(t, onOrdinaryTable, []provocation{
		{source.OK, "rows", "3 would be stored", own(columns, "(day, id)")},
		{problem, "rows", "3 of 3 sample rows would go to dead_letters", own("id Int32, day Int32, paid Bool", "id")},
		{problem, "schema", "rows that differ in id would replace each other", own(columns, "day")},
		{problem, "rows", "2 of the rows would replace another", then(own("k Int32", "k"), step(`root.k = (this.id / 10).floor()`))},
		{problem, "columns", "does not record note", then(exec("ALTER TABLE dbo.orders ADD note nvarchar(9)"), own(columns+", note Nullable(String) DEFAULT NULL", "id"))},
	})
}

func TestAPreviewTriesRowsOnTheTableOrSaysThatItCouldNot(t *testing.T) {
	t.Parallel()
	s := onOrdinaryTable(t)
	sample := func() doctor.Sample {
		p, err := doctor.Open(s.file(), s.store)
		require.NoError(t, err)
		defer func() { require.NoError(t, p.Close()) }()
		sample, err := p.Preview(t.Context(), 10)
		require.NoError(t, err)
		return sample
	}
	require.ErrorContains(t, sample().Untried, "it does not exist")
	own("id Int32, day Int32, paid Bool", "id")(s)
	tried := sample()
	require.Empty(t, tried.Rows)
	require.Len(t, tried.Failures, 3)
}
