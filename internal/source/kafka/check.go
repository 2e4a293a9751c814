package kafka

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/source"
)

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
