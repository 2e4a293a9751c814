package kafka

import (
	"math"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

const (
	fieldTopics            = "topics"
	fieldInclude           = "regexp_topics_include"
	fieldExclude           = "regexp_topics_exclude"
	fieldGroup             = "consumer_group"
	fieldStartOffset       = "start_offset"
	fieldOnGap             = "on_gap"
	fieldAllMetadata       = "all_metadata"
	fieldBatchSize         = "max_batch_size"
	fieldMaxInFlight       = "max_in_flight"
	fieldCommitPeriod      = "commit_period"
	fieldLagPeriod         = "topic_lag_refresh_period"
	fieldRewindMargin      = "rewind_margin"
	fieldIsolation         = "transaction_isolation_level"
	fieldInstanceID        = "instance_id"
	fieldRackID            = "rack_id"
	fieldSessionTimeout    = "session_timeout"
	fieldRebalanceTimeout  = "rebalance_timeout"
	fieldHeartbeatInterval = "heartbeat_interval"
	fieldFetchMaxBytes     = "fetch_max_bytes"
	fieldFetchMinBytes     = "fetch_min_bytes"
	fieldFetchMaxWait      = "fetch_max_wait"
	fieldFetchPartition    = "fetch_max_partition_bytes"
)

// InputSpec describes the `kafka` input.
func InputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Reads Kafka topics as a member of a consumer group.").
		Description(`
Delivery is at least once. An offset is committed only when every record before it in the partition has been acknowledged, also when the partition passes to another member. A rejected batch is delivered again, so order is not kept; `+"`clickhouse_collapse`"+` does not need it. To scale out, run more processes with the same `+"`consumer_group`"+`.

Batches hold one record when the reader keeps up, and grow to `+"`max_batch_size`"+` with the backlog. A topic that does not exist yet is waited for. A refused login, certificate or right stops the pipeline; brokers that do not answer are retried for ever.

With `+"`clickhouse_collapse`"+`, the input keeps a copy of its offsets in ClickHouse, and never starts past that. After a change of replica it reads again what was acknowledged shortly before. It stops when Debezium's events show a restored database, or are in Avro.

Each message has the metadata `+"`kafka_topic` and `kafka_position`, which is PARTITION:OFFSET; `all_metadata`"+` adds the rest. A tombstone is an empty message.`).
		Fields(
			brokersField(),
			service.NewStringListField(fieldTopics).
				Description("Topics to read. An item may hold several, separated by commas.").
				Default([]any{}),
			service.NewStringListField(fieldInclude).
				Description("Also read the topics that match one of these regular expressions, now or later. Anchor them with ^ and $.").
				Example([]string{`^payments\..*\._InfoRg29771(X1)?$`}).Default([]any{}),
			service.NewStringListField(fieldExclude).
				Description("Leave out the topics that match one of these regular expressions.").
				Default([]any{}).Advanced(),
			service.NewStringField(fieldGroup).
				Description("The group that holds the offsets. Give each pipeline its own: the members of one group share the records out."),
			service.NewStringEnumField(fieldStartOffset, "earliest", "latest").
				Description("Where to begin in a partition that the group has never read.").
				Default("earliest").Advanced(),
			service.NewStringAnnotatedEnumField(fieldOnGap, map[string]string{
				"stop": "Stop the pipeline, and name the lost offsets.",
				"skip": "Go on from the oldest record, and past messages in Avro. The domain is in doubt until the connector's next snapshot has mended it.",
			}).
				Description("What to do when the group's offset is no longer in the topic, because retention has passed it or the topic was re-created.").
				Default("stop"),
			service.NewBoolField(fieldAllMetadata).
				Description("Also set `kafka_partition`, `kafka_offset`, `kafka_key`, `kafka_timestamp_ms`, `kafka_timestamp_unix`, `kafka_tombstone_message` and the record's headers as metadata. This costs time on every message.").
				Default(false).Advanced(),
			service.NewIntField(fieldBatchSize).Description("The most records in a batch. One also ends at 6 MB, or at 1 MB in a bundled pipeline.").Default(12_000).Advanced(),
			service.NewIntField(fieldMaxInFlight).Description("The most batches that the pipeline holds in memory.").Default(2).Advanced(),
			service.NewDurationField(fieldCommitPeriod).Description("How often offsets are committed. They also are at a rebalance and at a stop.").Default("5s").Advanced(),
			service.NewDurationField(fieldLagPeriod).Description("How often the lag metrics and `apdex-stream status` are updated.").Default("5s").Advanced(),
			service.NewDurationField(fieldRewindMargin).
				Description("How much, at least, is read again when the output moves to another ClickHouse replica. Keep it above the replicas' worst lag.").
				Default("10m").Advanced(),
			service.NewStringEnumField(fieldIsolation, "read_uncommitted", "read_committed").
				Description("`read_committed` leaves out the records of open and aborted transactions.").
				Default("read_uncommitted").Advanced(),
			service.NewStringField(fieldInstanceID).
				Description("A name of this process's own, with which it keeps its partitions over a restart within `session_timeout`.").
				Default("").Advanced(),
			service.NewStringField(fieldRackID).Description("The rack of this process, to read from a nearby replica.").Default("").Advanced(),
			service.NewDurationField(fieldSessionTimeout).Description("How long the partitions of a member that died stay unread.").Default("20s").Advanced(),
			service.NewDurationField(fieldRebalanceTimeout).Description("How long a rebalance waits for a member.").Default("45s").Advanced(),
			service.NewDurationField(fieldHeartbeatInterval).Description("How often a member reports to the group: at most a third of `session_timeout`.").Default("3s").Advanced(),
			service.NewStringField(fieldFetchMaxBytes).Description("The most bytes in one broker's answer, before they are decompressed. A larger record is still read.").Default("2MiB").Advanced(),
			service.NewStringField(fieldFetchPartition).Description("The same for one partition.").Default("2MiB").Advanced(),
			service.NewStringField(fieldFetchMinBytes).Description("A broker answers once it has this many bytes, or after `fetch_max_wait`.").Default("1B").Advanced(),
			service.NewDurationField(fieldFetchMaxWait).Description("The longest that a broker waits for `fetch_min_bytes`.").Default("1s").Advanced(),
		).
		Fields(connectionFields()...).
		LintRule(`root = if this.topics.or([]).length() + this.regexp_topics_include.or([]).length() == 0 { ["set topics or regexp_topics_include"] }`).
		Example("Debezium's topics", "Reads two tables' topics over TLS with SCRAM.", `
input:
  kafka:
    seed_brokers: ['kafka-1:9093', 'kafka-2:9093']
    topics: [payments.erp.dbo._InfoRg29771, payments.erp.dbo._Reference105]
    consumer_group: apdex-stream-payments
    tls:
      enabled: true
    sasl:
      - mechanism: SCRAM-SHA-512
        username: apdex
        password: '${KAFKA_PASSWORD}'
`)
}

// SourceFromParsed returns the topics that an input of this config reads.
func SourceFromParsed(conf *service.ParsedConfig) (kafka.Source, error) {
	r := reader{host.FieldsOf(conf)}
	source := r.source()
	return source, r.Err()
}

func (r reader) source() kafka.Source {
	s := kafka.Source{
		Connection:    r.connection(),
		Topics:        r.list(fieldTopics),
		Include:       r.patterns(fieldInclude),
		Exclude:       r.patterns(fieldExclude),
		Group:         r.Text(fieldGroup),
		ReadCommitted: r.Text(fieldIsolation) == "read_committed",
	}
	r.Require(len(s.Topics)+len(s.Include) > 0, "no topic to read: set topics or regexp_topics_include")
	r.Require(s.Group != "", "consumer_group is empty: name a group of this pipeline's own")
	return s
}

func (r reader) consumer() kafka.ConsumerConfig {
	c := kafka.ConsumerConfig{
		Source:       r.source(),
		FromEnd:      r.Text(fieldStartOffset) == "latest",
		SkipGaps:     r.Text(fieldOnGap) == "skip",
		BatchSize:    r.positive(fieldBatchSize),
		MaxInFlight:  r.positive(fieldMaxInFlight),
		CommitPeriod: r.period(fieldCommitPeriod),
		LagPeriod:    r.period(fieldLagPeriod),
		RewindMargin: r.period(fieldRewindMargin),
		Options: []kgo.Opt{
			kgo.Rack(r.Text(fieldRackID)),
			kgo.SessionTimeout(r.period(fieldSessionTimeout)),
			kgo.RebalanceTimeout(r.period(fieldRebalanceTimeout)),
			kgo.HeartbeatInterval(r.period(fieldHeartbeatInterval)),
			kgo.FetchMaxBytes(r.size(fieldFetchMaxBytes)),
			kgo.FetchMaxPartitionBytes(r.size(fieldFetchPartition)),
			kgo.FetchMinBytes(r.size(fieldFetchMinBytes)),
			kgo.FetchMaxWait(r.period(fieldFetchMaxWait)),
		},
	}
	if id := r.Text(fieldInstanceID); id != "" {
		c.Options = append(c.Options, kgo.InstanceID(id))
	}
	return c
}

func (r reader) patterns(field string) []*regexp.Regexp {
	var all []*regexp.Regexp
	for _, text := range r.Texts(field) {
		pattern, err := regexp.Compile(text)
		r.Require(err == nil, "%s: %w", field, err)
		all = append(all, pattern)
	}
	return all
}

func (r reader) period(field string) time.Duration {
	d := r.Duration(field)
	r.Require(d >= 10*time.Millisecond, "%s must be at least 10ms", field)
	return d
}

func (r reader) size(field string) int32 {
	text := r.Text(field)
	n, err := humanize.ParseBytes(text)
	r.Require(err == nil && n > 0 && n <= math.MaxInt32, "%s: %q is not a size such as 2MiB, below 2GiB", field, text)
	return int32(n)
}
