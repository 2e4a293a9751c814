package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Source is the topics that a pipeline reads, and the group that it reads them in.
type Source struct {
	Connection
	// Topics are exact names. Include and Exclude are patterns, of which Exclude wins.
	Topics           []string
	Include, Exclude []*regexp.Regexp
	Group            string
	// ReadCommitted leaves out the records of open and aborted transactions.
	ReadCommitted bool
}

// Partition names one partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

// PartitionOf returns the partition that a record is in.
func PartitionOf(r *kgo.Record) Partition { return Partition{r.Topic, r.Partition} }

func (p Partition) String() string { return fmt.Sprintf("%s partition %d", p.Topic, p.Number) }

// bounds are a partition's first offset, and the one after its last.
type bounds struct{ start, end int64 }

func (s Source) selects(topic string) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(topic) }
	return (slices.Contains(s.Topics, topic) || slices.ContainsFunc(s.Include, matches)) &&
		!slices.ContainsFunc(s.Exclude, matches)
}

// subscription is selects, in the client's terms.
func (s Source) subscription() []kgo.Opt {
	if len(s.Include)+len(s.Exclude) == 0 {
		return []kgo.Opt{kgo.ConsumeTopics(s.Topics...)}
	}
	var include, exclude []string
	for _, topic := range s.Topics {
		include = append(include, "^"+regexp.QuoteMeta(topic)+"$")
	}
	for _, pattern := range s.Include {
		include = append(include, pattern.String())
	}
	for _, pattern := range s.Exclude {
		exclude = append(exclude, pattern.String())
	}
	return []kgo.Opt{kgo.ConsumeRegex(), kgo.ConsumeTopics(include...), kgo.ConsumeExcludeTopics(exclude...)}
}

// fetching keeps transaction markers, which take an offset each: without them a reader would never
// reach the end of a partition that ends in one.
func (s Source) fetching() []kgo.Opt {
	level := kgo.ReadUncommitted()
	if s.ReadCommitted {
		level = kgo.ReadCommitted()
	}
	return []kgo.Opt{kgo.KeepControlRecords(), kgo.FetchIsolationLevel(level)}
}

// resolve returns the selected topics that exist, and the names and patterns that select none.
func (s Source) resolve(ctx context.Context, admin *kadm.Client) (found kadm.TopicDetails, missing []string, err error) {
	asked := s.Topics
	if len(s.Include) > 0 {
		asked = nil
	}
	details, err := admin.ListTopics(ctx, asked...)
	if err != nil {
		return nil, nil, Explain(fmt.Errorf("list Kafka's topics: %w", err))
	}
	found = kadm.TopicDetails{}
	for _, topic := range details {
		switch {
		case !s.selects(topic.Topic), errors.Is(topic.Err, kerr.UnknownTopicOrPartition):
		case topic.Err != nil:
			return nil, nil, Explain(fmt.Errorf("topic %s: %w", topic.Topic, topic.Err))
		default:
			found[topic.Topic] = topic
		}
	}
	for _, topic := range s.Topics {
		if s.selects(topic) && !found.Has(topic) {
			missing = append(missing, topic)
		}
	}
	for _, pattern := range s.Include {
		if !slices.ContainsFunc(found.Names(), pattern.MatchString) {
			missing = append(missing, pattern.String())
		}
	}
	return found, missing, nil
}

// idOf is empty for a topic of brokers older than 2.8, which have no ids.
func idOf(topic kadm.TopicDetail) string {
	if topic.ID == (kadm.TopicID{}) {
		return ""
	}
	return topic.ID.String()
}

// OtherTopic reports whether two ids are known to be of different topics.
func OtherTopic(a, b string) bool { return a != "" && b != "" && a != b }

// bounds returns the offsets that the topics hold now.
func (s Source) bounds(ctx context.Context, admin *kadm.Client, topics []string) (map[Partition]bounds, error) {
	all := map[Partition]bounds{}
	if len(topics) == 0 {
		return all, nil
	}
	listEnds := admin.ListEndOffsets
	if s.ReadCommitted {
		listEnds = admin.ListCommittedOffsets
	}
	starts, err := offsets(admin.ListStartOffsets(ctx, topics...))
	if err != nil {
		return nil, err
	}
	ends, err := offsets(listEnds(ctx, topics...))
	if err != nil {
		return nil, err
	}
	for p, start := range starts {
		all[p] = bounds{start, max(start, ends[p])}
	}
	return all, nil
}

func offsets(listed kadm.ListedOffsets, err error) (map[Partition]int64, error) {
	if err == nil {
		err = listed.Error()
	}
	if err != nil {
		return nil, Explain(fmt.Errorf("list Kafka's offsets: %w", err))
	}
	all := map[Partition]int64{}
	listed.Each(func(o kadm.ListedOffset) { all[Partition{o.Topic, o.Partition}] = o.Offset })
	return all, nil
}
