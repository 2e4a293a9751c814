package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka/timeline"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

func init() {
	host.Inputs[Name] = host.Input{
		Spec: InputSpec, Open: openTopics, Bundles: true, Tables: tablesRead, Forget: forget,
		Place: "consumer_group", IfShared: "each would miss the other's partitions",
	}
}

// topics is the input as a host.Source, Comparer, Replayer and Resyncer.
type topics struct {
	kafka.Source
	pipeline *host.Pipeline
	// allMetadata is the input's: a filter may read it.
	allMetadata bool
}

func openTopics(conf *service.ParsedConfig, p *host.Pipeline) (host.Source, error) {
	parsed, err := SourceFromParsed(conf)
	if err != nil {
		return nil, err
	}
	allMetadata, err := conf.FieldBool("all_metadata")
	return topics{parsed, p, allMetadata}, err
}

func (t topics) Check(ctx context.Context, _ *clickhouse.DB, r *source.Report) bool {
	return t.Source.Check(ctx, r)
}

func (t topics) Sample(ctx context.Context, store *clickhouse.DB, n int) (service.MessageBatch, bool, error) {
	records, err := t.Source.Sample(ctx, n)
	if name := t.pipeline.Layout.Table; err == nil && store != nil && name != "" {
		// A table that cannot be read is left to the checks of the store.
		if table, unreadable := collapse.Inspect(ctx, store, name); unreadable == nil {
			err = newKeyCheck(t.pipeline, table).Check(records)
		}
	}
	return Messages(records, true), false, err
}

// feed reports false for a pipeline that does not store Debezium's events, and so has no timeline.
func (t topics) feed(store *clickhouse.DB) (timeline.Feed, bool) {
	scope, ok := t.pipeline.Scope()
	return timeline.Feed{Scope: timeline.Scope{Scope: scope}, Source: t.Source, Store: timeline.Using(store)}, ok
}

func (t topics) Resync(ctx context.Context, store *clickhouse.DB, r host.Resync) (string, error) {
	const effect = "have the connector take a new snapshot: the pipeline then removes the stored rows that it lacks, " +
		"except what keep_history keeps. The domain is in doubt until then."
	feed, ok := t.feed(store)
	if !ok {
		return "", fmt.Errorf("%s does not store Debezium's events", t.pipeline.Name)
	}
	if r.LastSnapshot {
		return "Requested. The pipeline removes the stored rows that the snapshot lacks, except what keep_history keeps.", feed.Confirm(ctx)
	}
	if !r.Restored {
		return "Requested. Now " + effect, feed.Resync(ctx, r.AllowEmpty)
	}
	epoch, err := feed.Accept(ctx, r.Force, r.AllowEmpty)
	if errors.Is(err, timeline.ErrNoBreak) {
		return "", fmt.Errorf("%w: there is nothing to accept. If the database was restored all the same, add --force", err)
	}
	return fmt.Sprintf("Accepted as epoch %d. Start the pipeline and, if that is not done yet, %s", epoch, effect), err
}

// tableAtEnd finds the 1C table that a topic, or a pattern with no alternatives, ends in.
var tableAtEnd = regexp.MustCompile(`(?i)^[^|]*\.(_[a-z]+\d+(?:_VT\d+)?)(?:X1|\(X1\)\?)?\$$`)

// tablesRead does not know them if a topic is not named after a table, since that may hold any.
func tablesRead(list func(string) []string) (tables []string, known bool) {
	for _, field := range []struct{ name, anchor string }{{"topics", "$"}, {"regexp_topics_include", ""}} {
		for _, topic := range list(field.name) {
			match := tableAtEnd.FindStringSubmatch(topic + field.anchor)
			if match == nil || strings.Contains(topic, ",") {
				return nil, false
			}
			tables = append(tables, match[1])
		}
	}
	return tables, true
}

func forget(ctx context.Context, db *clickhouse.DB, r host.Retired) (string, error) {
	advice, err := slotAdvice(ctx, db, r.Domain)
	if err != nil || r.Config == nil {
		return "Its consumer group keeps its offsets: name its file to remove them too.\n" + advice, err
	}
	topics, err := SourceFromParsed(r.Config)
	if err := cmp.Or(r.Unset, err); err != nil {
		return "", err
	}
	if err := topics.DeleteOffsets(ctx); err != nil {
		return "", err
	}
	return advice, db.Exec(ctx, "ALTER TABLE kafka_offsets DELETE WHERE consumer_group = ? SETTINGS mutations_sync = 1", topics.Group)
}

var notInSlotName = regexp.MustCompile(`[^a-z0-9_]`)

// slotAdvice names the slot as the shipped connector does, since events do not carry its name.
func slotAdvice(ctx context.Context, db *clickhouse.DB, domain string) (advice string, _ error) {
	places, known, err := timeline.PostgreSQLPlaces(ctx, db, domain)
	source := "Its source is PostgreSQL, where"
	if !known {
		places, source = []debezium.Place{{}}, "If its source is PostgreSQL,"
	}
	for _, place := range places {
		slot := "apdex_" + notInSlotName.ReplaceAllString(strings.ToLower(cmp.Or(place.Connector, domain)), "_")
		database := "the infobase's database"
		if place.Database != "" {
			database = fmt.Sprintf("the database %q", place.Database)
		}
		advice += fmt.Sprintf("%s the connector's slot keeps the log from being removed until it is dropped. Unless others read the topics,\n"+
			"delete the connector, check its slot.name and publication.name, and run in %s:\n"+
			"  SELECT pg_drop_replication_slot('%[3]s');\n  DROP PUBLICATION IF EXISTS %[3]s;\n", source, database, slot)
	}
	return advice, err
}
