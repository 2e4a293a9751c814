package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/apdex-stream/apdex-stream/internal/source"
)

// Report is the state of a source's topics.
type Report struct {
	Topics []Topic
	// Missing are the names and patterns that select no topic.
	Missing []string
	// Gaps are the partitions where the group's offset is no longer in the log.
	Gaps []*GapError
}

// Topic is the state of one topic.
type Topic struct {
	Name       string
	Partitions int
	// Records is how many offsets it holds, and Lag how many of them the group has yet to commit.
	Records, Lag int64
	// Retention is negative when records are kept for ever, and zero when the user may not ask.
	Retention time.Duration
	Compacted bool
}

// Inspect looks at the topics and the group's offsets, and changes nothing.
func (s Source) Inspect(ctx context.Context) (Report, error) {
	client, err := s.Open(ctx)
	if err != nil {
		return Report{}, err
	}
	defer client.Close()

	admin := kadm.NewClient(client)
	topics, missing, err := s.resolve(ctx, admin)
	if err != nil {
		return Report{}, err
	}
	held, err := s.bounds(ctx, admin, topics.Names())
	if err != nil {
		return Report{}, err
	}
	committed, err := s.commits(ctx, admin)
	if err != nil {
		return Report{}, Explain(fmt.Errorf("offsets of group %s: %w", s.Group, err))
	}

	report := Report{Missing: missing}
	for _, name := range topics.Names() {
		topic := Topic{Name: name}
		for p := (Partition{Topic: name}); ; p.Number++ {
			b, exists := held[p]
			if !exists {
				break
			}
			next := b.start
			if commit, ok := committed.Lookup(name, p.Number); ok && commit.At >= 0 {
				read := Stored{noteOf(commit.Metadata).TopicID, commit.At}
				if gap := gapAt(s.Group, p, read, idOf(topics[name]), b); gap != nil {
					report.Gaps = append(report.Gaps, gap)
				} else {
					next = commit.At
				}
			}
			topic.Partitions++
			topic.Records += b.end - b.start
			topic.Lag += b.end - next
		}
		topic.Retention, topic.Compacted = cleanup(ctx, admin, name)
		report.Topics = append(report.Topics, topic)
	}
	return report, nil
}

// commits waits a little: a cluster that has never had a group sets up its coordinator when asked.
func (s Source) commits(ctx context.Context, admin *kadm.Client) (kadm.OffsetResponses, error) {
	patience := backoff.NewExponentialBackOff(backoff.WithMaxElapsedTime(askTimeout))
	return backoff.RetryWithData(func() (kadm.OffsetResponses, error) {
		committed, err := admin.FetchOffsets(ctx, s.Group)
		switch {
		case err == nil, errors.Is(err, kerr.GroupIDNotFound):
			return committed, nil
		case kerr.IsRetriable(err):
			return nil, err
		}
		return nil, backoff.Permanent(err)
	}, backoff.WithContext(patience, ctx))
}

// cleanup needs the right DescribeConfigs, which a consumer often lacks, so it does not fail.
func cleanup(ctx context.Context, admin *kadm.Client, topic string) (retention time.Duration, compacted bool) {
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	if err != nil || len(described) == 0 {
		return 0, false
	}
	deletes := true
	for _, setting := range described[0].Configs {
		switch value := setting.MaybeValue(); setting.Key {
		case "retention.ms":
			ms, _ := strconv.ParseInt(value, 10, 64)
			retention = time.Duration(ms) * time.Millisecond
			if retention.Milliseconds() != ms {
				retention = -1
			}
		case "cleanup.policy":
			compacted, deletes = strings.Contains(value, "compact"), strings.Contains(value, "delete")
		}
	}
	if !deletes {
		retention = -1
	}
	return retention, compacted
}

// Check checks the topics and the group's offsets. It reports whether there is a topic to read.
func (s Source) Check(ctx context.Context, r *source.Report) bool {
	state, err := s.Inspect(ctx)
	if err != nil {
		r.Add(source.Problem, "connection", "cannot use Kafka: "+err.Error(),
			"check seed_brokers, tls and sasl, and that the brokers' advertised listeners can be reached from here")
		return false
	}
	for _, name := range state.Missing {
		// Debezium makes a table's topic with its first row, so an empty catalog has none.
		level := source.Warning
		if len(state.Topics) == 0 {
			level = source.Problem
		}
		r.Add(level, "topic", "the brokers have no topic "+name,
			"Debezium names it topic.prefix.database.schema.table, and creates it with the table's first row: "+
				"check that the connector runs, and its table.include.list")
	}
	for _, gap := range state.Gaps {
		r.Add(source.Problem, "offsets", gap.Cause(), "run once with on_gap: skip, then mend the table from the source with `apdex-stream verify --repair`")
	}
	for _, topic := range state.Topics {
		r.Pass("topic", "%s has %d records in %d partitions; %d are still to be stored", topic.Name, topic.Records, topic.Partitions, topic.Lag)
		if topic.Retention > 0 && topic.Retention < source.LeastRetention {
			r.Add(source.Warning, "retention", fmt.Sprintf("%s keeps records for %s: a longer stop of the pipeline loses changes", topic.Name, source.Span(topic.Retention)),
				"set the topic's retention.ms to 604800000")
		}
		if topic.Compacted {
			r.Add(source.Warning, "compaction", topic.Name+" is compacted: a pipeline that lags gets a tombstone in place of a delete, and keeps the row",
				"set the topic's cleanup.policy to delete")
		}
	}
	return len(state.Topics) > 0
}
