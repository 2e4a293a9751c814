package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// 1970-03-15 is 73 days after the epoch, and 2024-08-24 is 19,959.
func TestAValueIsReadByItsColumnsUnitAndNeverByItsOwnSize(t *testing.T) {
	long(t)
	t.Parallel()
	const (
		moment  = "DateTime64(3, 'UTC')"
		ms      = `"type":"int64","name":"io.debezium.time.Timestamp"`
		micros  = `"type":"int64","name":"io.debezium.time.MicroTimestamp"`
		decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"3"}`
		march   = "1970-03-15 00:00:00.000"
		august  = "2024-08-24 00:00:00.000"
	)
	for name, c := range map[string]struct {
		column, schema, options, step string
		// Each value is a run of its own. A refused one gives "refused".
		values, want []string
	}{
		"milliseconds by the schema": {column: moment, schema: ms, values: []string{"6307200000"}, want: []string{march}},
		"microseconds by the schema": {column: "Nullable(" + moment + ")", schema: micros, values: []string{"6307200000000"}, want: []string{march}},
		"days by the schema":         {column: moment, schema: `"type":"int32","name":"io.debezium.time.Date"`, values: []string{"73"}, want: []string{march}},
		"in an array":                {column: "Array(Date)", schema: `"type":"array","items":{` + micros + `}`, values: []string{"[6307200000000]"}, want: []string{"['1970-03-15']"}},
		"an integer column":          {column: "Int64", schema: ms, values: []string{"6307200000"}, want: []string{"6307200000"}},
		"converted by a step":        {column: moment, schema: ms, step: "root.v = this.v * 1000", values: []string{"1724457600000"}, want: []string{august}},
		"a time of day":              {column: moment, schema: `"type":"int64","name":"io.debezium.time.NanoTime"`, values: []string{"3600000000000"}, want: []string{"refused"}},
		"binary that looks a number": {column: "Int64", schema: `"type":"bytes"`, values: []string{`"1234"`}, want: []string{"refused"}},
		"decimals in an array":       {column: "Array(Decimal(9, 3))", schema: `"type":"array","items":{` + decimal + `}`, values: []string{`["BGM=","+50="]`}, want: []string{"[1.123,-1.123]"}},
		"by the configuration":       {column: moment, options: "time_units: {V: us}", values: []string{"6307200000000"}, want: []string{march}},
		"fixed once": {
			column: moment, values: []string{"6307200000", "1724457600", "1724457600000", "6307200000", "1724457600000000"},
			want: []string{"refused", "refused", august, march, "refused"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dsn := chtest.DSN(t)
			db := chtest.Connect(t, dsn)
			require.NoError(t, db.Exec(t.Context(), "CREATE TABLE t (id Int64, v "+c.column+", sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"))
			env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn}}
			steps := []string{"debezium_to_sign: {" + c.options + "}"}
			if c.step != "" {
				steps = append(steps, "mutation: '"+c.step+"'")
			}
			harness.WriteFile(t, env.Dir, "t.yaml", "input: {stdin: {}}\npipeline: {processors: ["+strings.Join(steps, ", ")+"]}\noutput: {clickhouse_collapse: {table: t}}")
			for id, value := range c.values {
				env.Stdin = fmt.Sprintf(`{"after":{"id":%d,"v":%s},"source":{"lsn":1},"op":"c"}`, id, value)
				if c.schema != "" {
					env.Stdin = `{"schema":{"fields":[{"field":"after","fields":[{"field":"v",` + c.schema + `}]}]},"payload":` + env.Stdin + "}"
				}
				env.Output(t, "-c", "t.yaml")
				var got string
				require.NoError(t, db.QueryRow(t.Context(), "SELECT if(count() = 0, 'refused', assumeNotNull(any(toString(v)))) FROM t WHERE id = ?", id).Scan(&got))
				require.Equal(t, c.want[id], got, value)
			}
		})
	}
}
