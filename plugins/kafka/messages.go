package kafka

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka/timeline"
)

const metaTopic, metaPosition = "kafka_topic", "kafka_position"

func init() {
	host.Origins[metaTopic] = func(msg *service.Message) string {
		partition, offset, _ := strings.Cut(host.Text(msg, metaPosition), ":")
		return fmt.Sprintf("topic %s, partition %s, offset %s", host.Text(msg, metaTopic), partition, offset)
	}
}

// Messages returns records as the input gives them to a pipeline.
//
// It sets only two keys by default. The processors add six, and a ninth would make Go grow each
// message's map, which more than doubles its memory.
func Messages(records []*kgo.Record, allMetadata bool) service.MessageBatch {
	batch := make(service.MessageBatch, len(records))
	// A string put in an interface is an allocation, so a run of one topic shares one.
	var topic any
	var position []byte
	for i, r := range records {
		if i == 0 || r.Topic != records[i-1].Topic {
			topic = r.Topic
		}
		msg := service.NewMessage(r.Value)
		if allMetadata {
			for _, header := range r.Headers {
				msg.MetaSetMut(header.Key, string(header.Value))
			}
			msg.MetaSetMut("kafka_partition", int64(r.Partition))
			msg.MetaSetMut("kafka_offset", r.Offset)
			msg.MetaSetMut("kafka_key", string(r.Key))
			msg.MetaSetMut("kafka_timestamp_ms", r.Timestamp.UnixMilli())
			msg.MetaSetMut("kafka_timestamp_unix", r.Timestamp.Unix())
			msg.MetaSetMut("kafka_tombstone_message", r.Value == nil)
		}
		position = append(strconv.AppendInt(position[:0], int64(r.Partition), 10), ':')
		position = strconv.AppendInt(position, r.Offset, 10)
		msg.MetaSetMut(metaTopic, topic)
		msg.MetaSetMut(metaPosition, string(position))
		if epoch, stamped := timeline.EpochOf(r); stamped {
			msg.MetaSetMut(host.MetaEpoch, int64(epoch))
		}
		batch[i] = msg
	}
	return batch
}

// bundle refers to the records only through the batch, so that releasing that frees them.
func bundle(consumer *kafka.Consumer, batch *kafka.Batch, allMetadata bool) *host.Bundle {
	return &host.Bundle{
		Size: len(batch.Records), Backlog: batch.Backlog,
		Release: func() { consumer.Release(batch) },
		Message: func(i int) *service.Message { return Messages(batch.Records[i:i+1], allMetadata)[0] },
		Rows: func(yield func(*host.Row) bool) {
			var row host.Row
			for i, r := range batch.Records {
				row = host.Row{JSON: r.Value, Index: i, Ordered: true}
				row.Epoch, row.Stamped = timeline.EpochOf(r)
				if !yield(&row) {
					return
				}
			}
		},
	}
}
