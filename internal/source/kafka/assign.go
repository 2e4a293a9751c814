package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// claim is what is known of a partition that the group has just given to this member.
type claim struct {
	Partition
	topicID string
	held    bounds
	// commit has a negative offset if the group has none.
	commit   kgo.EpochOffset
	metadata string
	// copied is the Ledger's offset, or nil.
	copied *Stored
}

// assigned decides where each new partition starts. After an error the client joins again.
func (c *Consumer) assigned(ctx context.Context, commits map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	claims, err := c.claims(ctx, commits)
	if err != nil {
		return nil, err
	}
	taken, stamps := map[Partition]*progress{}, map[Partition]stamp{}
	for _, claim := range claims {
		begun, s, err := c.begin(ctx, claim)
		if IsFatal(err) {
			c.setTrouble(err)
		}
		if err != nil {
			return nil, err
		}
		taken[claim.Partition], stamps[claim.Partition] = begun, s
		commits[claim.Topic][claim.Number] = kgo.NewOffset().At(begun.acked.Offset).WithEpoch(begun.acked.Epoch)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(c.owned, taken)
	maps.Copy(c.stamps, stamps)
	return commits, nil
}

func (c *Consumer) claims(ctx context.Context, commits map[string]map[int32]kgo.Offset) (claims []claim, err error) {
	topics, _, err := c.config.resolve(ctx, c.admin)
	if err != nil {
		return nil, err
	}
	held, err := c.config.bounds(ctx, c.admin, slices.Collect(maps.Keys(commits)))
	if err != nil {
		return nil, err
	}
	var copies map[Partition]Stored
	if c.config.Ledger != nil {
		if copies, err = c.config.Ledger.Recall(ctx); err != nil {
			return nil, fmt.Errorf("recall the offsets of group %s: %w", c.config.Group, err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, partitions := range commits {
		for number, commit := range partitions {
			p := Partition{topic, number}
			b, listed := held[p]
			if !listed || !topics.Has(topic) {
				return nil, fmt.Errorf("the brokers do not list %s yet", p)
			}
			claim := claim{Partition: p, topicID: idOf(topics[topic]), held: b, commit: commit.EpochOffset(), metadata: c.metadata[p]}
			if copied, ok := copies[p]; ok {
				claim.copied = &copied
			}
			claims = append(claims, claim)
		}
	}
	return claims, nil
}

// begin always gives a real offset, which is then committed: a group that has begun at "the
// start" or "the end" must not get a different one after a restart.
func (c *Consumer) begin(ctx context.Context, claim claim) (*progress, stamp, error) {
	s, committed := stamp{TopicID: claim.topicID}, noteOf(claim.metadata).stamp
	next, gap := c.unread(claim, committed.TopicID)
	if gap != nil {
		if c.config.OnGap(gap); !c.config.SkipGaps {
			return nil, s, gap
		}
	}
	if follower := c.config.Follower; follower != nil {
		var err error
		if gap != nil {
			err = follower.Skip(ctx, gap)
		}
		if err == nil {
			next, err = follower.Begin(ctx, claim.Partition, claim.topicID, next, committed.Epoch)
		}
		if err != nil {
			return nil, s, err
		}
		next, s.Epoch = max(next, claim.held.start), follower.Epoch()
	}
	if gap != nil || next != claim.commit.Offset {
		return restart(next), s, nil
	}
	p := resume(claim.commit, claim.metadata, time.Now())
	p.unsaved = s != committed
	return p, s, nil
}

// unread returns the first offset that the store may lack. After a gap it is the oldest that is left.
func (c *Consumer) unread(claim claim, committedID string) (int64, *GapError) {
	held, copied := claim.held, claim.copied
	read := Stored{committedID, claim.commit.Offset}
	committed := read.Next >= 0
	switch {
	case copied == nil && !committed && c.config.FromEnd:
		return held.end, nil
	case copied == nil && !committed:
		return held.start, nil
	case copied == nil:
		// Our commits follow their copies, so this one was made for another store.
		if c.config.Ledger != nil && committedID != "" && !c.config.FromEnd {
			return held.start, nil
		}
	case !committed, OtherTopic(copied.TopicID, claim.topicID):
		read = *copied
	// The store was put back from a backup, or someone has moved the group forward. A copy with no
	// id was made now and then, and proves no loss.
	case copied.Next < read.Next && (copied.TopicID != "" || copied.Next >= held.start):
		read.Next = copied.Next
	}
	if gap := gapAt(c.config.Group, claim.Partition, read, claim.topicID, held); gap != nil {
		return held.start, gap
	}
	if !committed && !c.config.FromEnd {
		return held.start, nil
	}
	return read.Next, nil
}
