package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// unbundled adds a processor that knows no bundles to a pipeline file.
const unbundled = "\n    - noop: {}\n\noutput:"

const shopPipeline = `
input:
  kafka: {seed_brokers: ['%s'], topics: [shop], consumer_group: %s, all_metadata: true}
pipeline:
  processors:
    - debezium_to_sign: {}
    - label: filter
      mutation: |
        root = if this.id.or(0) == 4 { deleted() }
        meta place = "%%v %%v %%v %%v".format(@source_table, @kafka_offset, @kafka_position, @sign)
    - mapping: |
        root = this
        root.note = if this.id == 5 { throw("no fives") } else { @place }
output:
  clickhouse_collapse: {table: goods}
`

func TestABundledPipelineStoresBuriesAndCountsWhatAnyOtherDoes(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "shop"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("shop"))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	event := func(lsn int, op, before, after string) string {
		return fmt.Sprintf(`{"before":%s,"after":%s,"op":%q,"source":{"table":"goods","commit_lsn":"0000002a:%08x:0002","change_lsn":"0000002a:%08[4]x:0001"}}`,
			before, after, op, lsn)
	}
	values := []string{
		event(1, "c", "null", `{"id":1,"v":1}`), event(2, "c", "null", `{"id":2,"v":1}`),
		event(3, "u", `{"id":1,"v":1}`, `{"id":1,"v":2}`), event(4, "d", `{"id":2,"v":1}`, "null"), "", `{"ts_ms":1}`,
		event(5, "c", "null", `{"id":3,"v":256}`), event(6, "c", "null", `{"id":4,"v":1}`), event(7, "c", "null", `{"id":5,"v":1}`),
		"not JSON", event(8, "c", "null", `{"id":6,"v":1}`),
	}
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())

	var reasons [2][]string
	for i, ending := range []string{"\noutput:", unbundled} {
		dsn := chtest.DSN(t)
		db := chtest.Connect(t, dsn)
		require.NoError(t, db.Exec(t.Context(), "CREATE TABLE goods (id Int64, v UInt8, note String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"))
		text := strings.Replace(fmt.Sprintf(shopPipeline, cluster.ListenAddrs()[0], db.Database), "\noutput:", ending, 1)
		p := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn}}.Start(t, "-c", harness.WriteFile(t, t.TempDir(), "shop.yaml", text))

		// The update adds a row, the tombstone and the heartbeat give none, and the filter takes one. What is not JSON skips the steps.
		for _, series := range []string{
			`output_sent{label="",path="root.output",pipeline="shop"} 9`,
			`input_received{label="",path="root.input",pipeline="shop"} 11`,
			`processor_received{label="",path="root.pipeline.processors.0",pipeline="shop"} 11`,
			`processor_sent{label="",path="root.pipeline.processors.0",pipeline="shop"} 10`,
			`processor_sent{label="filter",path="root.pipeline.processors.1",pipeline="shop"} 9`,
			`processor_error{label="",path="root.pipeline.processors.2",pipeline="shop"} 1`,
		} {
			p.Eventually(func() error {
				if _, metrics := p.Get("/metrics"); !strings.Contains(metrics, series+"\n") {
					return fmt.Errorf("no %s among %q", series, regexp.MustCompile(`(?m)^(input|output|processor)_(rec|sent|err).*`).FindAllString(metrics, -1))
				}
				return nil
			})
		}
		require.Zero(t, p.Term().Code)

		var rows, letters []string
		require.NoError(t, db.QueryRow(t.Context(), "SELECT arraySort(groupArray(toString((id, v, note)))) FROM goods FINAL").Scan(&rows))
		assert.Equal(t, []string{"(1,2,'goods 2 0:2 1')", "(6,1,'goods 10 0:10 1')"}, rows)
		require.NoError(t, db.QueryRow(t.Context(), `SELECT arraySort(groupArray(concatWithSeparator('|', origin, source_table, raw))),
			arraySort(groupArray(reason)) FROM dead_letters`).Scan(&letters, &reasons[i]))
		const origin = "topic shop, partition 0, offset "
		assert.Equal(t, []string{origin + "6|goods|" + values[6], origin + "8|goods|" + values[8], origin + "9||not JSON"}, letters)
	}
	assert.Equal(t, reasons[1], reasons[0])
}

func TestRowsThatTheInputHasDroppedAreReadAgainWhenTheTableIsAlteredUnderThem(t *testing.T) {
	long(t)
	t.Parallel()
	for name, viaKafka := range map[string]bool{"direct": false, "kafka": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newUpkeepSite(t, viaKafka)
			s.infobase.History(50, s.now.Add(-aDay), s.now)
			process := s.load(50)

			// The deletes are encoded for the old columns, and their cancels would lack the new one.
			for i, column := range []string{"region", "city"} {
				s.exec("ALTER TABLE measurements ADD COLUMN " + column + " String DEFAULT 'none'")
				s.infobase.NightlyDelete(s.now.Add(-time.Duration(12-6*i) * time.Hour))
				s.record(time.Minute, int64(9000+i))
				process.Eventually(func() error { return s.infobase.Compare(t.Context(), s.db, "orders") })
			}
			assert.Contains(t, process.Log(), "was altered while rows were on their way")
			s.stop(process)
			s.requireExact()
			assert.Zero(t, s.count("SELECT count() FROM dead_letters"))
		})
	}
}
