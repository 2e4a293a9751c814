package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

const inDebeziumsPlace = `
input:
  mssql_cdc:
    dsn: '${SOURCE_DSN}'
    tables: [dbo.prices]
    checkpoint_key: to-kafka
    stream_snapshot: true
    decimal_handling_mode: precise
    debezium_metadata: true
    tombstones_on_delete: true
output:
  kafka:
    seed_brokers: ['${BROKER}']
    topic: 'shop.${! @database }.${! @schema }.${! @table }'
    key: '${! @key }'
`

func TestClickHousesKafkaEngineReadsWhatIsWrittenInDebeziumsPlace(t *testing.T) {
	t.Parallel()
	src := standin.New(t)
	src.Exec("CREATE TABLE dbo.prices (id int PRIMARY KEY, price numeric(15, 3) NOT NULL); INSERT INTO dbo.prices VALUES (1, 1.123)")
	src.EnableCDC("dbo.prices")
	topic := "shop." + src.Name + ".dbo.prices"
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topic))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	broker, dsn := cluster.ListenAddrs()[0], chtest.DSN(t)

	db := chtest.Connect(t, dsn)
	for _, statement := range []string{
		fmt.Sprintf(`CREATE TABLE queue (before Tuple(price String), after Tuple(price String), op String)
			ENGINE = Kafka('%s', '%s', 'classic', 'JSONEachRow') SETTINGS kafka_flush_interval_ms = 200`, broker, topic),
		`CREATE MATERIALIZED VIEW buffer ENGINE = MergeTree ORDER BY offset AS
			SELECT _offset AS offset, concatWithSeparator('|', _offset, _key, op, before.price, after.price) AS line FROM queue`,
	} {
		require.NoError(t, db.Exec(t.Context(), statement))
	}
	t.Cleanup(func() { assert.NoError(t, db.Exec(context.Background(), "DROP TABLE queue SYNC")) })

	env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "SOURCE_DSN": src.DSN(), "BROKER": broker}}
	p := env.Start(t, "-c", harness.WriteFile(t, t.TempDir(), "shop.yaml", inDebeziumsPlace))
	var lines []string
	await := func(n int) {
		p.Eventually(func() error {
			err := db.QueryRow(t.Context(), "SELECT groupArray(line) FROM (SELECT line FROM buffer ORDER BY offset)").Scan(&lines)
			if err == nil && len(lines) < n {
				return fmt.Errorf("the buffer table has only %q", lines)
			}
			return err
		})
	}
	await(1)
	src.Exec("UPDATE dbo.prices SET price = 0.128")
	src.Exec("DELETE FROM dbo.prices")
	src.Exec("INSERT INTO dbo.prices VALUES (2, -1.123)")
	await(4)

	// Offset 3 is the tombstone, which the engine passes over.
	assert.Equal(t, []string{`0|{"id":1}|r||BGM=`, `1|{"id":1}|u|BGM=|AIA=`, `2|{"id":1}|d|AIA=|`, `4|{"id":2}|c||+50=`}, lines)
}
