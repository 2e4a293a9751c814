package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Offsets are a partition's first offset, the one after its last, and the next that the group reads.
type Offsets struct {
	Start, End, Next int64
	TopicID          string
	// Epoch is the newest that the reader knew when it committed Next.
	Epoch uint16
}

// Offsets returns the offsets of each partition, and whether the group has a member.
func (s Source) Offsets(ctx context.Context) (all map[Partition]Offsets, consumed bool, err error) {
	client, err := s.Open(ctx)
	if err != nil {
		return nil, false, err
	}
	defer client.Close()

	admin := kadm.NewClient(client)
	topics, _, err := s.resolve(ctx, admin)
	if err != nil {
		return nil, false, err
	}
	held, err := s.bounds(ctx, admin, topics.Names())
	if err != nil {
		return nil, false, err
	}
	committed, err := s.commits(ctx, admin)
	var groups kadm.DescribedGroups
	if err == nil {
		groups, err = admin.DescribeGroups(ctx, s.Group)
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, false, Explain(fmt.Errorf("offsets of group %s: %w", s.Group, err))
	}
	all = map[Partition]Offsets{}
	for p, b := range held {
		commit, _ := committed.Lookup(p.Topic, p.Number)
		o := Offsets{Start: b.start, End: b.end, Next: b.start, TopicID: idOf(topics[p.Topic])}
		if n := noteOf(commit.Metadata); !OtherTopic(n.TopicID, o.TopicID) {
			o.Next, o.Epoch = max(b.start, commit.At), n.Epoch
		}
		all[p] = o
	}
	return all, len(groups[s.Group].Members) > 0, nil
}

// DeleteOffsets removes the group's offsets in the source's topics, and no others. The brokers refuse
// while the group reads them.
func (s Source) DeleteOffsets(ctx context.Context) error {
	all, _, err := s.Offsets(ctx)
	if err != nil || len(all) == 0 {
		return err
	}
	client, err := s.Open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	var partitions kadm.TopicsSet
	for p := range all {
		partitions.Add(p.Topic, p.Number)
	}
	deleted, err := kadm.NewClient(client).DeleteOffsets(ctx, s.Group, partitions)
	if err == nil {
		deleted.EachError(func(_ string, _ int32, failure error) { err = failure })
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return Explain(fmt.Errorf("delete the offsets of group %s: %w", s.Group, err))
	}
	return nil
}

// GapError says that the offset which a group should read next is no longer in the partition.
type GapError struct {
	Group     string
	Partition Partition
	// Next is that offset. The partition holds those from Start up to, not including, End.
	Next, Start, End int64
	// Recreated says that Next is an offset of an earlier topic of the same name.
	Recreated bool
}

// gapAt returns the gap that a reader has in a partition of the topic with the given id, or nil.
func gapAt(group string, p Partition, read Stored, topicID string, held bounds) *GapError {
	recreated := OtherTopic(read.TopicID, topicID)
	if !recreated && held.start <= read.Next && read.Next <= held.end {
		return nil
	}
	return &GapError{group, p, read.Next, held.start, held.end, recreated}
}

// Cause says what happened, without the fix.
func (e *GapError) Cause() string {
	if e.Recreated {
		return fmt.Sprintf("group %s had read %s up to offset %d, and the topic has been re-created since: the rest of the old one is lost",
			e.Group, e.Partition, e.Next)
	}
	if e.Next > e.End {
		return fmt.Sprintf("group %s had read %s up to offset %d, but it now ends at %d: the topic was re-created or lost its newest records",
			e.Group, e.Partition, e.Next, e.End)
	}
	return fmt.Sprintf("Kafka's retention removed offsets %d to %d of %s before group %s read them",
		e.Next, e.Start-1, e.Partition, e.Group)
}

func (e *GapError) Error() string {
	return e.Cause() + "; run once with on_gap: skip to go on from the oldest record, " +
		"then have the connector take a new snapshot, or run apdex-stream verify --repair --source DSN"
}
