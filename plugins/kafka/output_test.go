package kafka

import (
	"errors"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

func texts(values ...string) service.MessageBatch {
	var batch service.MessageBatch
	for _, value := range values {
		batch = append(batch, service.NewMessage([]byte(value)))
	}
	return batch
}

// write sends a batch through a new output, which may fail only by stopping its pipeline.
func (c *cluster) write(batch service.MessageBatch, lines ...string) error {
	c.t.Helper()
	conf, res := c.config(outputSpec(), lines...)
	r := reader{host.FieldsOf(conf)}
	out := newOutput(r, res)
	require.NoError(c.t, r.Err())
	require.NoError(c.t, out.Connect(c.t.Context()))
	err := out.WriteBatch(c.t.Context(), batch)
	require.Equal(c.t, out.pipeline.Err(), err)
	require.NoError(c.t, out.Close(c.t.Context()))
	return err
}

func (c *cluster) source(lines ...string) kafka.Source {
	conf, _ := c.inputConfig(lines...)
	source, err := SourceFromParsed(conf)
	require.NoError(c.t, err)
	return source
}

func (c *cluster) scan(from int64, lines ...string) (all []*kgo.Record) {
	wanted, _, err := c.source(lines...).Offsets(c.t.Context())
	require.NoError(c.t, err)
	for p, o := range wanted {
		o.Start = from
		wanted[p] = o
	}
	require.NoError(c.t, c.source(lines...).Scan(c.t.Context(), wanted, func(records []*kgo.Record) error {
		all = append(all, records...)
		return nil
	}))
	return all
}

func TestADeleteAndItsTombstoneGoToTheKeysPartitionInOrder(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(6))
	batch := texts(`{"op":"d"}`, "")
	for _, msg := range batch {
		msg.MetaSetMut("table", "_InfoRg1")
		msg.MetaSetMut("key", `{"id":1}`)
	}
	require.NoError(t, c.write(batch, "topic: 'erp.${! @table }'", "key: '${! @key }'", "metadata: {include_prefixes: [tab]}"))

	records := c.scan(0, "topics: [erp._InfoRg1]")
	require.Len(t, records, 2)
	assert.Equal(t, `{"op":"d"}`, string(records[0].Value))
	assert.Equal(t, []kgo.RecordHeader{{Key: "table", Value: []byte("_InfoRg1")}}, records[0].Headers)
	assert.Nil(t, records[1].Value)
	assert.Equal(t, `{"id":1}`, string(records[1].Key))
	assert.Equal(t, records[0].Partition, records[1].Partition)
}

func TestAMessageThatCanNeverBeWrittenStopsThePipeline(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	failed := texts("fine", "unmasked")
	failed[1].SetError(errors.New("masking failed"))
	assert.ErrorContains(t, c.write(failed, "topic: events"), "masking failed")
	assert.ErrorContains(t, c.write(texts(strings.Repeat("x", 5000)), "topic: events", "max_message_bytes: 1KiB"), "raise max_message_bytes")
	assert.ErrorContains(t, c.write(texts("x"), "topic: erp.Бухгалтерия"), "ASCII")
	assert.ErrorContains(t, c.write(texts("x"), "topic: events", "key: '${! this.id }'"), "make the key")
	assert.Empty(t, c.scan(0))
}
