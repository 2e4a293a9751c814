package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

func TestAFilterNeitherDropsWhatHasFailedNorHidesItsReason(t *testing.T) {
	const steps = `
    - mutation: 'root.state = this.state.uppercase()'
    - mapping: 'root = if this.state != "PAID" { deleted() }'`
	bothWays(t, "(id Int64, state String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id", steps, []pgChange{
		{"c", "null", `{"id":1,"state":"paid"}`}, {"c", "null", `{"id":2,"state":"paid"}`}, {"c", "null", `{"id":3,"state":"new"}`},
		{"u", "null", `{"id":1,"state":"refunded"}`}, {"u", `{"id":2,"state":"paid"}`, `{"id":2,"state":7}`},
	}, []string{"(1,'PAID',1)", "(2,'PAID',1)"}, "no before image", "expected string")
}

func TestAFailureOutlivesAFilterInAReplayUnlessTheFileCatchesIt(t *testing.T) {
	t.Parallel()
	o := newOwnTable(t, "(id Int64, state String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	o.file(`root = if this.state != "paid" { deleted() }`, "")
	require.Zero(t, o.send("t", 100, pgChange{"u", "null", `{"id":1,"state":"paid"}`}).Code)
	replay := o.Run(t, "dead-letters", "replay", "shop.yaml")
	require.Equal(t, 1, replay.Code)
	require.Contains(t, o.Output(t, "dead-letters", "list"), "no before image")

	harness.WriteFile(t, o.Dir, "shop.yaml", `
input: {stdin: {}}
pipeline:
  processors:
    - debezium_to_sign: {}
    - mutation: 'root.state = this.state.uppercase()'
    - catch: [mutation: 'root.state = "unknown"']
output: {clickhouse_collapse: {table: t}}`)
	require.Zero(t, o.send("t", 200, pgChange{"c", "null", `{"id":2,"state":7}`}).Code)
	o.require("(2,'unknown',1)")
}

func TestAChangeThatComesLateGivesItsLargeValueToTheUpdateThatLackedIt(t *testing.T) {
	t.Parallel()
	o := newOwnTable(t, "(id Int64, big String, n UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	o.file("root = this", "")
	require.Zero(t, o.send("t", 1, pgChange{"c", "null", `{"id":1,"big":"A","n":1}`}).Code)
	require.Zero(t, o.send("t", 3, pgChange{"u", `{"id":1,"big":LACK,"n":1}`, `{"id":1,"big":LACK,"n":2}`}).Code)
	require.Zero(t, o.send("t", 2, pgChange{"u", `{"id":1,"big":"A","n":1}`, `{"id":1,"big":"B","n":1}`}).Code)
	o.require("(1,'B',2,1)")
}

func TestARestoreOrANewSnapshotBetweenTwoRunsOfAFileIsNoticed(t *testing.T) {
	t.Parallel()
	o := newOwnTable(t, "(id Int64, v String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	o.file("root = this", "")
	run := func(table, op string, lsn, minute int, row string) harness.Result {
		o.Stdin = fmt.Sprintf(`{"op":%q,"before":%[2]s,"after":%[2]s,"source":{"db":"erp","table":%[3]q,"lsn":%[4]d,"sequence":"[\"%[4]d\",\"%[4]d\"]","ts_ms":%[5]d}}`,
			op, row, table, lsn, 1790000000000+minute*60000)
		return o.send("", 0)
	}
	require.Zero(t, run("t", "r", 50, 0, `{"id":1,"v":"first"}`).Code)
	require.Zero(t, run("t", "u", 100, 10, `{"id":1,"v":"old"}`).Code)
	require.Zero(t, run("t", "r", 50, 0, `{"id":1,"v":"first"}`).Code, "a replay is harmless")
	require.Contains(t, run("t", "d", 70, 30, `{"id":1,"v":"first"}`).Stderr, "restored from a backup")
	require.Contains(t, run("t", "r", 900, 40, `{"id":1,"v":"new"}`).Stderr, "epoch set to 1")
	o.require("(1,'old',1)")

	text, err := os.ReadFile(filepath.Join(o.Dir, "shop.yaml"))
	require.NoError(t, err)
	harness.WriteFile(t, o.Dir, "shop.yaml", strings.Replace(string(text), "debezium_to_sign: {}", "debezium_to_sign: {epoch: 1}", 1))
	require.Zero(t, run("t", "r", 900, 40, `{"id":1,"v":"new"}`).Code)
	o.require("(1,'new',1)")

	require.Zero(t, run("t", "t", 950, 50, "null").Code)
	require.Contains(t, o.Run(t, "status").Stdout, "accept-loss t")
	require.Contains(t, o.Output(t, "accept-loss", "t"), "truncated")
}

func TestTwoPlacesShareATableOnlyIfTheirKeysAreApart(t *testing.T) {
	t.Parallel()
	o := newOwnTable(t, "(site String, id Int64, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (site, id)")
	var owned bool
	run := func(db, step string) int {
		harness.WriteFile(t, o.Dir, "shop.yaml", fmt.Sprintf("input: {stdin: {}}\npipeline: {processors: [debezium_to_sign: {places: [/east/, /west/]}, mutation: %q]}\n"+
			"output: {clickhouse_collapse: {table: t, owns_table: %t}}", step, owned))
		o.Stdin = fmt.Sprintf(`{"op":"c","after":{"id":1},"source":{"db":%q,"table":"t","lsn":1}}`, db)
		return o.send("", 0).Code
	}
	for i, step := range []string{`root.site = @source_table`, "# root.site = @kafka_topic\nroot.site = \"x\"", `root.site = @kafka_topic.or("none")`} {
		require.Zero(t, run("east", step), i)
		require.Equal(t, 1, run("west", step), i)
	}
	require.Zero(t, run("west", `root.site = "west"`))
	owned = true
	require.Zero(t, run("east", `root.site = "owned"`))
	require.Equal(t, 1, run("west", `root.site = "owned"`))
	o.require("('t',1,1)", "('x',1,1)", "('none',1,1)", "('west',1,1)", "('owned',1,1)")
}
