package kafka

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

const patience = time.Minute

// cluster is a Kafka with the topic "events", and the ClickHouse that its readers report to.
type cluster struct {
	*kfake.Cluster
	t      *testing.T
	client *kgo.Client
	dsn    string
}

func newCluster(t *testing.T, partitions int32, opts ...kfake.Opt) *cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(partitions, "events")}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return &cluster{fake, t, client, chtest.DSN(t)}
}

// numbers returns the values from, from+1, ... to-1.
func numbers(from, to int) []string {
	var all []string
	for n := from; n < to; n++ {
		all = append(all, strconv.Itoa(n))
	}
	return all
}

func (c *cluster) produce(topic string, partition int32, values ...string) {
	c.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	require.NoError(c.t, c.client.ProduceSync(c.t.Context(), records...).FirstErr())
}

// committed returns the group's offset in a partition of "events", or -1.
func (c *cluster) committed(partition int32) int64 {
	offsets, _ := kadm.NewClient(c.client).FetchOffsets(c.t.Context(), "readers")
	if offset, ok := offsets.Lookup("events", partition); ok {
		return offset.At
	}
	return -1
}

func (c *cluster) awaitCommit(partition int32, want int64) {
	c.t.Helper()
	eventually(c.t, func(t *assert.CollectT) { assert.Equal(t, want, c.committed(partition)) })
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 20*time.Millisecond)
}

// config parses YAML lines, of which a later one replaces an earlier one with the same field.
func (c *cluster) config(spec *service.ConfigSpec, lines ...string) (*service.ParsedConfig, *service.Resources) {
	c.t.Helper()
	fields := map[string]string{"seed_brokers": fmt.Sprintf("[%q]", strings.Join(c.ListenAddrs(), ","))}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		fields[name] = value
	}
	var text strings.Builder
	for name, value := range fields {
		text.WriteString(name + ": " + value + "\n")
	}
	conf, err := spec.ParseYAML(text.String(), nil)
	require.NoError(c.t, err)
	res := service.MockResources()
	pipeline := host.New("events", clickhouse.Config{DSN: c.dsn})
	pipeline.SetStore(struct{ host.Store }{})
	pipeline.Attach(res)
	return conf, res
}

func (c *cluster) inputConfig(lines ...string) (*service.ParsedConfig, *service.Resources) {
	return c.config(InputSpec(), append([]string{
		"topics: [events]", "consumer_group: readers", "commit_period: 20ms", "topic_lag_refresh_period: 100ms",
		"heartbeat_interval: 100ms", "metadata_max_age: 200ms", "fetch_max_wait: 100ms",
	}, lines...)...)
}

// member drives an input as Benthos does, and leaves the acknowledging to the test.
type member struct {
	*input
	t *testing.T
}

func (c *cluster) member(lines ...string) member {
	c.t.Helper()
	in, err := newInput(c.inputConfig(lines...))
	require.NoError(c.t, err)
	m := member{in, c.t}
	c.t.Cleanup(m.stop)
	return m
}

func (m member) stop() { require.NoError(m.t, m.Close(context.Background())) }

type delivery struct {
	batch  service.MessageBatch
	values []string
	ack    func(error)
}

func (m member) tryNext(wait time.Duration) (delivery, error) {
	ctx, cancel := context.WithTimeout(m.t.Context(), wait)
	defer cancel()
	for ctx.Err() == nil {
		if err := m.Connect(ctx); m.pipeline.Err() != nil {
			return delivery{}, m.pipeline.Err()
		} else if err != nil {
			time.Sleep(50 * time.Millisecond)
			continue
		}
		batch, ack, err := m.ReadBatch(ctx)
		if err != nil {
			continue
		}
		d := delivery{batch: batch, ack: func(err error) { require.NoError(m.t, ack(m.t.Context(), err)) }}
		for _, msg := range batch {
			value, err := msg.AsBytes()
			require.NoError(m.t, err)
			d.values = append(d.values, string(value))
		}
		return d, nil
	}
	return delivery{}, ctx.Err()
}

func (m member) next() delivery {
	m.t.Helper()
	d, err := m.tryNext(patience)
	require.NoError(m.t, err)
	return d
}

// drain acknowledges batches until it has n values.
func (m member) drain(n int) []string {
	m.t.Helper()
	var values []string
	for len(values) < n {
		d := m.next()
		d.ack(nil)
		values = append(values, d.values...)
	}
	return values
}

// failure returns the error that stops the pipeline before it delivers anything.
func (m member) failure() error {
	m.t.Helper()
	d, _ := m.tryNext(patience)
	require.Empty(m.t, d.values)
	require.Error(m.t, m.pipeline.Err())
	return m.pipeline.Err()
}
