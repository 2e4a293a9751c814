package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// ownTable is a table t that pipelines fill from events on their standard input.
type ownTable struct {
	harness.Env
	t  *testing.T
	db *clickhouse.DB
}

func newOwnTable(t *testing.T, definition string) ownTable {
	dsn := chtest.DSN(t)
	o := ownTable{harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn}}, t, chtest.Connect(t, dsn)}
	require.NoError(t, o.db.Exec(t.Context(), "CREATE TABLE t "+definition))
	return o
}

func (o ownTable) file(step, output string) {
	harness.WriteFile(o.t, o.Dir, "shop.yaml", fmt.Sprintf("input: {stdin: {}}\npipeline:\n  processors:\n    - debezium_to_sign: {}\n    - mutation: %q\n"+
		"output:\n  clickhouse_collapse: {table: t%s}\n", step, output))
}

// send gives each change of a source table an LSN from the first on.
func (o ownTable) send(table string, first int, changes ...pgChange) harness.Result {
	for i, c := range changes {
		o.Stdin += c.event(table, first+i) + "\n"
	}
	return o.Run(o.t, "--set", "http.enabled=false", "-c", "shop.yaml")
}

func (o ownTable) require(rows ...string) {
	o.t.Helper()
	require.ElementsMatch(o.t, rows, netRows(o.t, o.db))
}

func TestASecondSourceTableIsRefusedUnlessItsKeysAreApart(t *testing.T) {
	t.Parallel()
	insert := func(id int, note string) pgChange {
		return pgChange{"c", "null", fmt.Sprintf(`{"id":%d,"note":%q}`, id, note)}
	}
	o := newOwnTable(t, "(site String, id Int64, note String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (site, id)")
	o.file(`root.site = "east"`, "")
	require.Zero(t, o.send("orders", 100, insert(1, "order")).Code)
	refusal := o.send("returns", 200, insert(1, "return"))
	require.Equal(t, 1, refusal.Code)
	require.Contains(t, refusal.Stdout+refusal.Stderr, "has the rows of orders, and is sent those of returns")
	o.require("('east',1,'order',1)")

	o.file(`root.site = "west"`, "")
	require.Zero(t, o.send("returns", 200, insert(1, "return")).Code)
	o.file(`root.site = @source_table`, "")
	require.Zero(t, o.send("a", 300, insert(1, "a")).Code)
	require.Zero(t, o.send("b", 400, insert(1, "b")).Code)
	o.file(`root.site = "east"`, ", disjoint_sources: true")
	require.Zero(t, o.send("orders_2027", 500, insert(2, "order")).Code)
	o.require("('east',1,'order',1)", "('west',1,'return',1)", "('a',1,'a',1)", "('b',1,'b',1)", "('east',2,'order',1)")
}

func TestOnlyWhatIsInTheKeyKeepsSourcesApart(t *testing.T) {
	t.Parallel()
	o := newOwnTable(t, "(id Int64, note String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	row := pgChange{"c", "null", `{"id":1}`}
	o.file(`root = {"id": this.id, "note": @source_table}`, "")
	require.Zero(t, o.send("orders", 100, row).Code)
	require.Equal(t, 1, o.send("returns", 200, row).Code)
	o.file("root.id = this.id # not @source_table\nroot.note = @source_table", "")
	require.Equal(t, 1, o.send("returns", 200, row).Code)
	o.require("(1,'orders',1)")

	// The name of a table does not tell two databases apart. These events are as mssql_cdc writes them.
	o = newOwnTable(t, "(origin String, id Int64, db String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (origin, id)")
	o.file(`root.origin = @source_table`, "")
	for code, db := range []string{"east", "west"} {
		o.Stdin = fmt.Sprintf(`{"op":"c","after":{"id":1,"db":%[1]q},"source":{"db":%[1]q,"schema":"dbo","table":"orders","epoch":0,`+
			`"commit_lsn":"0000002a:0000000%[2]d:0004","change_lsn":"0000002a:0000000%[2]d:0002"}}`+"\n", db, code)
		require.Equal(t, code, o.send("", 0).Code)
	}
	o.require("('orders',1,'east',1)")
}

func TestAReplayedUpdateGivesItsLargeValueToTheUpdatesThatLackedIt(t *testing.T) {
	t.Parallel()
	// The update that fails changes nothing else, so the next before image has no trace of it.
	update := func(id, was, v int, big string) pgChange {
		return pgChange{"u", fmt.Sprintf(`{"id":%d,"v":%d,"big":LACK}`, id, was), fmt.Sprintf(`{"id":%d,"v":%d,"big":%s}`, id, v, big)}
	}
	o := newOwnTable(t, "(id Int64, v UInt8, big String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	o.file(`root = if this.big == "failed" { throw("unlucky") }`, "")
	var changes []pgChange
	for id := 1; id <= 4; id++ {
		changes = append(changes, pgChange{"c", "null", fmt.Sprintf(`{"id":%d,"v":1,"big":"old"}`, id)}, update(id, 1, 1, `"failed"`), update(id, 1, 2, "LACK"))
	}
	require.Zero(t, o.send("t", 100, changes...).Code)
	// The first row goes on without the value. In the second it is set back on purpose, the third moves, and the fourth goes.
	later := []pgChange{
		update(1, 2, 3, "LACK"), update(2, 2, 3, `"old"`), update(2, 3, 4, "LACK"),
		{"u", `{"id":3,"v":2,"big":LACK}`, `{"id":30,"v":3,"big":LACK}`}, {"d", `{"id":4,"v":2,"big":LACK}`, "null"},
	}
	require.Zero(t, o.send("t", 200, later...).Code)
	o.require("(1,3,'old',1)", "(2,4,'old',1)", "(30,3,'old',1)")

	o.file("root = this", "")
	require.Contains(t, o.Output(t, "dead-letters", "replay", "shop.yaml"), "4 replayed")
	o.require("(1,3,'failed',1)", "(2,4,'old',1)", "(30,3,'failed',1)")
	require.Zero(t, o.send("t", 200, later...).Code)
	o.require("(1,3,'failed',1)", "(2,4,'old',1)", "(30,3,'failed',1)")
}
