package kafka

import (
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	fieldTopic           = "topic"
	fieldKey             = "key"
	fieldMetadata        = "metadata"
	fieldPartitioner     = "partitioner"
	fieldCompression     = "compression"
	fieldIdempotent      = "idempotent_write"
	fieldAutoCreate      = "allow_auto_topic_creation"
	fieldTimeout         = "timeout"
	fieldMaxMessageBytes = "max_message_bytes"
	fieldBatching        = "batching"
)

func outputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Writes messages to Kafka topics.").
		Description(`
Delivery is at least once: a batch is acknowledged when all in-sync replicas have it. A batch that fails is tried again before any later one, so with `+"`max_in_flight: 1`"+` and one pipeline thread the last record of each key is its newest.

An empty message is written as a tombstone. A message that can never be written stops the pipeline and is not acknowledged: one that is too large, that a processor failed on, or whose topic or key cannot be made.`).
		Fields(
			brokersField(),
			service.NewInterpolatedStringField(fieldTopic).Description("The topic to write to."),
			service.NewInterpolatedStringField(fieldKey).Description("The key of each record. An empty one is sent as no key.").Default(""),
			service.NewMetadataFilterField(fieldMetadata).Description("The metadata to send as headers: none by default.").Optional().Advanced(),
			service.NewStringAnnotatedEnumField(fieldPartitioner, map[string]string{
				"murmur2_hash": "By key, as Kafka's Java client and Debezium do. Records with no key are spread.",
				"round_robin":  "Each partition in turn, whatever the key.",
				"least_backup": "The partition with the fewest records waiting, whatever the key.",
			}).Description("How a record's partition is chosen.").Default("murmur2_hash").Advanced(),
			service.NewStringEnumField(fieldCompression, "none", "snappy", "lz4", "zstd", "gzip").
				Description("How records are compressed.").Default("lz4").Advanced(),
			service.NewBoolField(fieldIdempotent).Description("Let the broker drop what a retry sends twice.").Default(true).Advanced(),
			service.NewBoolField(fieldAutoCreate).Description("Ask the brokers to create a topic that is missing. They do if their `auto.create.topics.enable` is on.").Default(true).Advanced(),
			service.NewDurationField(fieldTimeout).Description("How long a broker may wait for its replicas.").Default("10s").Advanced(),
			service.NewStringField(fieldMaxMessageBytes).Description("The largest record, or batch of records. Keep it within the topic's `max.message.bytes`.").Default("1MiB").Advanced(),
			service.NewOutputMaxInFlightField().Description("The most batches written at once. More than one gives up order.").Default(1),
			service.NewBatchPolicyField(fieldBatching),
		).
		Fields(connectionFields()...).
		Example("In Debezium's place", "A topic per table, with Debezium's keys, envelopes, tombstones and default encodings.", `
input:
  mssql_cdc:
    dsn: '${ORDERS_MSSQL_DSN}'
    tables: [dbo._InfoRg29771]
    checkpoint_key: orders-to-kafka
    stream_snapshot: true
    decimal_handling_mode: precise
    time_precision_mode: adaptive
    debezium_metadata: true
    tombstones_on_delete: true

output:
  kafka:
    seed_brokers: ['kafka-1:9092']
    topic: 'orders.${! @database }.${! @schema }.${! @table }'
    key: '${! @key }'
`)
}

func (r reader) producing() []kgo.Opt {
	codecs := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(),
		"zstd": kgo.ZstdCompression(), "gzip": kgo.GzipCompression(),
	}
	opts := []kgo.Opt{
		kgo.ProducerBatchCompression(codecs[r.Text(fieldCompression)]),
		kgo.ProduceRequestTimeout(r.period(fieldTimeout)),
		kgo.ProducerBatchMaxBytes(r.size(fieldMaxMessageBytes)),
		// Without a limit the client would wait in silence for brokers that have gone.
		kgo.RecordDeliveryTimeout(3 * r.period(fieldTimeout)),
		kgo.AllowIdempotentProduceCancellation(),
	}
	switch r.Text(fieldPartitioner) {
	case "round_robin":
		opts = append(opts, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	case "least_backup":
		opts = append(opts, kgo.RecordPartitioner(kgo.LeastBackupPartitioner()))
	}
	if !r.Flag(fieldIdempotent) {
		opts = append(opts, kgo.DisableIdempotentWrite())
	}
	if r.Flag(fieldAutoCreate) {
		opts = append(opts, kgo.AllowAutoTopicCreation())
	}
	return opts
}
