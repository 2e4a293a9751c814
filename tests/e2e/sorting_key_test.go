package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestASortingKeyThatLacksTheRecordsKeyIsRefusedBeforeARowIsStored(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, true)
	for id := range 3 {
		require.NoError(t, s.broker.ProduceSync(t.Context(), &kgo.Record{
			Topic: "shop.dbo.orders", Key: fmt.Appendf(nil, `{"schema":{},"payload":{"id":%d}}`, id),
			Value: fmt.Appendf(nil, `{"op":"r","after":{"id":%d,"day":7},"source":{"connector":"sqlserver","table":"orders","commit_lsn":"0000002a:00000f30:0004"}}`, id),
		}).FirstErr())
	}
	into := func(table, key string) {
		s.exec("CREATE TABLE " + table + " (id Int32, day Int32, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY " + key)
		harness.WriteFile(t, s.env.Dir, "orders.yaml", fmt.Sprintf(`
input:
  kafka: {seed_brokers: [%q], topics: [shop.dbo.orders], consumer_group: shop}
pipeline:
  processors: [debezium_to_sign: {}]
output:
  clickhouse_collapse: {table: %s}
`, s.broker.OptValue(kgo.SeedBrokers).([]string)[0], table))
	}
	const refusal = "its sorting key (day) does not identify the rows of the topic shop.dbo.orders"
	into("by_day", "day")
	require.Contains(t, s.expect(1, "doctor", "orders.yaml"), refusal)
	require.Contains(t, s.start().Wait().Stderr, refusal)
	require.Zero(t, s.count("SELECT count() FROM by_day"))

	into("by_id", "(day, id)")
	s.start().Eventually(func() error {
		var all bool
		return s.db.QueryRow(t.Context(), "SELECT true FROM by_id HAVING sum(sign) = 3").Scan(&all)
	})
}
