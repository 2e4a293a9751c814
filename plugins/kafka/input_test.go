package kafka

import (
	"context"
	"errors"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestOffsetsWaitForTheOldestUnacknowledgedBatch(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.produce("events", 0, numbers(0, 8)...)
	m := c.member("max_batch_size: 2", "max_in_flight: 3")
	first, second, third := m.next(), m.next(), m.next()
	_, err := m.tryNext(200 * time.Millisecond)
	require.ErrorIs(t, err, context.DeadlineExceeded, "only three batches may be in flight")

	first.ack(nil)
	third.ack(nil)
	m.stop()
	assert.EqualValues(t, 2, c.committed(0))
	assert.Equal(t, numbers(2, 4), second.values)
	assert.Equal(t, numbers(2, 8), c.member().drain(6))
	c.awaitCommit(0, 8)
}

func TestARejectedBatchComesBackAsItWasRead(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.produce("events", 0, "a", "b")
	m := c.member()
	d := m.next()
	d.batch[0].SetBytes([]byte("changed by a processor"))
	d.ack(errors.New("not stored"))

	again := m.next()
	assert.Equal(t, []string{"a", "b"}, again.values)
	c.awaitCommit(0, 0)
	again.ack(nil)
	c.awaitCommit(0, 2)
}

func TestARebalanceHandsOverWhatWasNotAcknowledged(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	old := c.member()
	c.produce("events", 0, "stored")
	c.produce("events", 1, "stored")
	old.drain(2)
	var held []delivery
	for partition := range int32(2) {
		c.produce("events", partition, "in flight")
		held = append(held, old.next())
	}

	taken := c.member("all_metadata: true").next()
	assert.Equal(t, []string{"in flight"}, taken.values)
	meta, _ := taken.batch[0].MetaGetMut("kafka_partition")
	moved := int32(meta.(int64))

	for _, d := range held {
		d.ack(nil)
	}
	c.awaitCommit(1-moved, 2)
	assert.EqualValues(t, 1, c.committed(moved), "the old owner must not commit a partition that it gave up")
	taken.ack(nil)
	c.awaitCommit(moved, 2)
}

func TestPatternsFindTopicsThatAppearLater(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	m := c.member(`regexp_topics_include: ['^erp\.']`, `regexp_topics_exclude: ['heartbeat']`)
	c.produce("events", 0, "named")
	assert.Equal(t, []string{"named"}, m.drain(1))

	for _, topic := range []string{"erp.heartbeat", "events2", "erp.table"} {
		require.NoError(t, c.CreateTopic(topic, 1, nil))
		c.produce(topic, 0, topic)
	}
	assert.Equal(t, []string{"erp.table"}, m.drain(1))
	_, err := m.tryNext(500 * time.Millisecond)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestAGroupThatBeganAtTheEndKeepsThatPlaceOverARestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.produce("events", 0, "before")
	m := c.member("start_offset: latest")
	require.NoError(t, m.Connect(t.Context()))
	c.awaitCommit(0, 1)
	m.stop()

	c.produce("events", 0, "meanwhile")
	assert.Equal(t, []string{"meanwhile"}, c.member("start_offset: latest").drain(1))
}

func TestAbortedRecordsAreLeftOutAndMarkersAreCommitted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	producer, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.TransactionalID("connect"), kgo.DefaultProduceTopic("events"))
	require.NoError(t, err)
	defer producer.Close()
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), kgo.StringRecord(strconv.FormatBool(bool(end)))).FirstErr())
		require.NoError(t, producer.EndTransaction(t.Context(), end))
	}
	assert.Equal(t, []string{"true"}, c.member("transaction_isolation_level: read_committed").drain(1))
	c.awaitCommit(0, 4)
}

func TestReadingGoesOnWhenTheBrokersComeBack(t *testing.T) {
	t.Parallel()
	dir := kfake.DataDir(t.TempDir())
	c := newCluster(t, 1, dir)
	c.produce("events", 0, "before")
	m := c.member()
	m.drain(1)
	c.awaitCommit(0, 1)

	_, port, err := net.SplitHostPort(c.ListenAddrs()[0])
	require.NoError(t, err)
	c.Close()
	_, _, err = m.ReadBatch(t.Context())
	require.ErrorIs(t, err, service.ErrNotConnected, "/ready must show it")
	require.ErrorContains(t, m.Connect(t.Context()), port)

	number, err := strconv.Atoi(port)
	require.NoError(t, err)
	newCluster(t, 1, dir, kfake.Ports(number)).produce("events", 0, "after")
	assert.Equal(t, []string{"after"}, m.drain(1))
}

func TestStatusShowsTheLagAMissingTopicAndTheStop(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	old := &kgo.Record{Topic: "events", Value: []byte("old"), Timestamp: time.Now().Add(-time.Hour)}
	require.NoError(t, c.client.ProduceSync(t.Context(), old).FirstErr())
	m := c.member("topics: [events, evnets]")
	d := m.next()
	eventually(t, func(t *assert.CollectT) {
		report := m.reporter.report()
		assert.Equal(t, "offsets behind: 1", report.Position)
		assert.InDelta(t, 1, report.Lag.Hours(), 0.1)
	})
	d.ack(nil)
	m.stop()

	reports, err := health.List(t.Context(), chtest.Connect(t, c.dsn))
	require.NoError(t, err)
	require.Len(t, reports, 1)
	assert.Equal(t, health.Stopped, reports[0].State)
	assert.Zero(t, reports[0].Lag)
	require.Len(t, reports[0].Warnings, 1)
	assert.Contains(t, reports[0].Warnings[0].Message, "no topic evnets")
}

func TestMetadata(t *testing.T) {
	records := []*kgo.Record{{
		Topic: "events", Partition: 3, Offset: 1234, Key: []byte("k"), Timestamp: time.UnixMilli(1724531006052),
		Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}, {Key: "kafka_topic", Value: []byte("other")}},
	}}
	metadata := func(all bool) map[string]any {
		found := map[string]any{}
		require.NoError(t, Messages(records, all)[0].MetaWalkMut(func(key string, value any) error {
			found[key] = value
			return nil
		}))
		return found
	}
	assert.Equal(t, map[string]any{"kafka_topic": "events", "kafka_position": "3:1234"}, metadata(false))
	assert.Equal(t, map[string]any{
		"kafka_topic": "events", "kafka_position": "3:1234", "kafka_partition": int64(3), "kafka_offset": int64(1234), "kafka_key": "k", "trace": "t",
		"kafka_timestamp_ms": int64(1724531006052), "kafka_timestamp_unix": int64(1724531006), "kafka_tombstone_message": true,
	}, metadata(true))
}

func TestBadSettingsAreNamed(t *testing.T) {
	c := newCluster(t, 1)
	for line, want := range map[string]string{
		"seed_brokers: ['']":           "seed_brokers is empty",
		"topics: []":                   "no topic to read",
		"consumer_group: ''":           "consumer_group is empty",
		"regexp_topics_include: ['(']": "regexp_topics_include: error parsing regexp",
		"fetch_max_bytes: lots":        `fetch_max_bytes: "lots" is not a size`,
		"max_in_flight: 0":             "max_in_flight must be at least 1",
		"commit_period: 0s":            "commit_period must be at least 10ms",
		"sasl: [{mechanism: GSSAPI}]":  `"GSSAPI" is not supported`,
	} {
		_, err := newInput(c.inputConfig(line))
		assert.ErrorContains(t, err, want, line)
	}
}
