package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// pgChange is an event of PostgreSQL's connector. LACK stands for Debezium's placeholder.
type pgChange struct{ op, before, after string }

func (c pgChange) event(table string, lsn int) string {
	event := fmt.Sprintf(`{"before":%s,"after":%s,"op":%q,"source":{"table":%q,"lsn":%d}}`, c.before, c.after, c.op, table, lsn)
	return strings.ReplaceAll(event, "LACK", `"__debezium_unavailable_value"`)
}

// netRows returns the rows of the table t, each with the sum of its signs.
func netRows(t *testing.T, db *clickhouse.DB) (rows []string) {
	require.NoError(t, db.QueryRow(t.Context(), "SELECT groupArray(toString(tuple(*))) FROM (SELECT * EXCEPT sign, sum(sign) AS n FROM t GROUP BY ALL HAVING n != 0)").Scan(&rows))
	return rows
}

// bothWays passes changes through Kafka into a table t, bundled and not, and checks its rows and the dead letters' reasons.
func bothWays(t *testing.T, table, steps string, changes []pgChange, rows []string, reasons ...string) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "shop"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("shop"))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	var records []*kgo.Record
	for i, c := range changes {
		records = append(records, kgo.StringRecord(c.event("t", 100+i)))
	}
	require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())

	for _, ending := range []string{"\noutput:", unbundled} {
		dsn := chtest.DSN(t)
		db := chtest.Connect(t, dsn)
		require.NoError(t, db.Exec(t.Context(), "CREATE TABLE t "+table))
		env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn}}
		for _, group := range []string{"first", "again"} {
			file := fmt.Sprintf("input:\n  kafka: {seed_brokers: ['%s'], topics: [shop], consumer_group: %s, commit_period: 100ms}\npipeline:\n  processors:\n    - debezium_to_sign: {}%s%s\n  clickhouse_collapse: {table: t}\n",
				cluster.ListenAddrs()[0], db.Database+group, steps, ending)
			p := env.Start(t, "-c", harness.WriteFile(t, t.TempDir(), "shop.yaml", file))
			p.Eventually(func() error {
				var next int64
				err := db.QueryRow(t.Context(), "SELECT toInt64(max(next)) FROM kafka_offsets WHERE consumer_group = ?", db.Database+group).Scan(&next)
				if err == nil && int(next) < len(changes) {
					err = fmt.Errorf("at offset %d", next)
				}
				return err
			})
			require.Zero(t, p.Term().Code)

			var failed []string
			require.ElementsMatch(t, rows, netRows(t, db), group+ending)
			require.NoError(t, db.QueryRow(t.Context(), "SELECT groupArray(reason) FROM (SELECT reason FROM dead_letters FINAL ORDER BY origin)").Scan(&failed))
			require.Len(t, failed, len(reasons), group+ending)
			for i, reason := range reasons {
				require.Contains(t, failed[i], reason)
			}
		}
	}
}

func TestAnUpdateWhoseNewRowFailsLeavesTheOldOneAndAFilteredOneCancelsIt(t *testing.T) {
	bothWays(t, "(id Int64, v UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id",
		"\n    - mutation: 'root = if this.v == 7 { deleted() } else if this.v == 8 { throw(\"no eights\") }'",
		[]pgChange{
			{"c", "null", `{"id":1,"v":1}`}, {"c", "null", `{"id":2,"v":1}`}, {"c", "null", `{"id":3,"v":1}`}, {"c", "null", `{"id":4,"v":1}`},
			{"u", `{"id":1,"v":1}`, `{"id":1,"v":256}`}, {"u", `{"id":2,"v":1}`, `{"id":20,"v":8}`},
			{"u", `{"id":3,"v":1}`, `{"id":3,"v":7}`}, {"u", `{"id":4,"v":1}`, `{"id":4,"v":2}`},
		},
		[]string{"(1,1,1)", "(2,1,1)", "(4,2,1)"}, "column v UInt8", "no eights")
}

func TestAValueThatDebeziumDidNotSendIsCarriedOverFromTheRowBefore(t *testing.T) {
	long(t)
	const ints = "[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]"
	lacking := func(id, v int) string {
		return fmt.Sprintf(`{"id":%d,"v":%d,"big":LACK,"tags":[LACK],"ns":%s,"m":{LACK:LACK}}`, id, v, ints)
	}
	whole := func(v int, big string) string {
		return fmt.Sprintf(`{"id":1,"v":%d,"big":%q,"tags":["a"],"ns":[1],"m":{"k":"v"}}`, v, big)
	}
	bothWays(t, "(id Int64, v UInt8, big String, tags Array(String), ns Array(Int32), m Map(String, String), sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id", "",
		[]pgChange{
			{"c", "null", whole(1, "first")}, {"u", lacking(1, 1), lacking(1, 2)}, {"u", whole(2, "first"), whole(3, "second")},
			{"u", lacking(1, 3), lacking(1, 4)}, {"u", lacking(1, 4), lacking(2, 5)},
			{"u", lacking(9, 1), lacking(9, 2)}, {"c", "null", `{"id":3,"v":1,"big":"","tags":[LACK],"ns":[],"m":{}}`},
		},
		[]string{"(2,5,'second',['a'],[1],{'k':'v'},1)"}, "Debezium did not send", "column tags")
}

func TestAValueIsNotCarriedOverAChangeThatFailed(t *testing.T) {
	row := func(id, v int, big string) string {
		return fmt.Sprintf(`{"id":%d,"v":%d,"big":%s,"at":1724457600123456,"day":19959,"sum":"1.50","f":0.1}`, id, v, big)
	}
	bothWays(t, "(id Int64, v UInt8, big String, at DateTime64(6, 'UTC'), day Date, sum Decimal(9, 3), f Float32, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id", "",
		[]pgChange{
			{"c", "null", row(1, 1, `"old"`)}, {"u", row(1, 1, `"old"`), row(1, 300, `"new"`)}, {"u", row(1, 300, "LACK"), row(1, 4, "LACK")},
			{"c", "null", row(2, 1, `"kept"`)}, {"u", row(2, 1, "LACK"), row(2, 2, "LACK")},
		},
		[]string{"(1,1,'old','2024-08-24 00:00:00.123456','2024-08-24',1.5,0.1,1)", "(2,2,'kept','2024-08-24 00:00:00.123456','2024-08-24',1.5,0.1,1)"},
		"column v UInt8", "an earlier change is missing")
}

func TestAValueThatAStepMakesFromAPlaceholderIsNeverStored(t *testing.T) {
	long(t)
	bothWays(t, "(id Int64, v UInt8, big String, size UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id",
		"\n    - mutation: |\n        root.size = if this.id == 2 { this.big.length() } else { 0 }\n        root.big = if this.id == 1 { this.big.uppercase() }",
		[]pgChange{
			{"c", "null", `{"id":1,"v":1,"big":"text"}`}, {"c", "null", `{"id":2,"v":1,"big":"text"}`}, {"c", "null", `{"id":3,"v":1,"big":"text"}`},
			{"u", `{"id":1,"v":1,"big":LACK}`, `{"id":1,"v":2,"big":LACK}`}, {"u", `{"id":2,"v":1,"big":LACK}`, `{"id":2,"v":2,"big":LACK}`},
			{"u", `{"id":3,"v":1,"big":LACK}`, `{"id":3,"v":2,"big":LACK}`},
		},
		[]string{"(1,1,'TEXT',0,1)", "(2,1,'text',4,1)", "(3,2,'text',0,1)"}, "made big from its placeholder", "made size from its placeholder")
}

func TestADeleteWithFillersInItsKeyIsNotLostInSilence(t *testing.T) {
	long(t)
	bothWays(t, "(account Int64, id Int64, note String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (account, id)", "",
		[]pgChange{
			{"c", "null", `{"account":7,"id":1,"note":"a"}`}, {"c", "null", `{"account":0,"id":2,"note":"b"}`},
			{"d", `{"account":0,"id":1,"note":""}`, "null"}, {"d", `{"account":0,"id":2,"note":""}`, "null"},
		},
		[]string{"(7,1,'a',1)"}, "its account is 0, which is what PostgreSQL sends")
}
