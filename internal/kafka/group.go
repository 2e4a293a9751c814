package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// askTimeout bounds each question to the brokers, well within a rebalance.
const askTimeout = 10 * time.Second

func (c *Consumer) keepMetadata(_ context.Context, _ *kgo.Client, fetched *kmsg.OffsetFetchResponse) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.metadata = map[Partition]string{}
	for _, topic := range fetched.Topics {
		for _, p := range topic.Partitions {
			if p.Metadata != nil {
				c.metadata[Partition{topic.Topic, p.Partition}] = *p.Metadata
			}
		}
	}
	return nil
}

// assigned decides where each new partition starts. After an error the client joins again.
func (c *Consumer) assigned(ctx context.Context, commits map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	held, err := c.config.bounds(ctx, c.admin, slices.Collect(maps.Keys(commits)))
	if err != nil {
		return nil, err
	}
	recall := sync.OnceValues(func() (map[Partition]int64, error) { return c.config.Recall(ctx) })
	taken := map[Partition]*progress{}
	for topic, partitions := range commits {
		for number, commit := range partitions {
			p := Partition{topic, number}
			b, listed := held[p]
			if !listed {
				return nil, fmt.Errorf("the brokers do not list %s yet", p)
			}
			if taken[p], err = c.start(p, commit.EpochOffset(), b, recall); err != nil {
				if IsFatal(err) {
					c.setTrouble(err)
				}
				return nil, err
			}
			partitions[number] = kgo.NewOffset().At(taken[p].acked.Offset).WithEpoch(taken[p].acked.Epoch)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(c.owned, taken)
	return commits, nil
}

// start always gives a real offset, which is then committed: a group that has begun at "the
// start" or "the end" must not get a different one after a restart.
func (c *Consumer) start(p Partition, commit kgo.EpochOffset, held bounds, recall func() (map[Partition]int64, error)) (*progress, error) {
	next, known := commit.Offset, commit.Offset >= 0
	if !known {
		recalled, err := recall()
		if err != nil {
			return nil, fmt.Errorf("recall the offsets of group %s: %w", c.config.Group, err)
		}
		next, known = recalled[p]
	}
	if gap := gapAt(c.config.Group, p, next, held); known && gap != nil {
		c.config.OnGap(gap)
		if !c.config.SkipGaps {
			return nil, gap
		}
		return restart(held.start), nil
	}
	switch {
	case commit.Offset >= 0:
		c.mu.Lock()
		defer c.mu.Unlock()
		return resume(commit, c.metadata[p], time.Now()), nil
	case !c.config.FromEnd:
		return restart(held.start), nil
	case known:
		return restart(next), nil
	}
	return restart(held.end), nil
}

// revoked does not wait for the batches in flight: the next owner reads them again.
func (c *Consumer) revoked(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	c.committing.Lock()
	defer c.committing.Unlock()
	c.commitThrough(ctx, client)
	c.lost(ctx, client, partitions)
}

func (c *Consumer) lost(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, numbers := range partitions {
		for _, number := range numbers {
			delete(c.owned, Partition{topic, number})
		}
	}
}

func (c *Consumer) commit(ctx context.Context) {
	c.committing.Lock()
	defer c.committing.Unlock()
	c.commitThrough(ctx, c.client)
}

func (c *Consumer) commitThrough(ctx context.Context, client *kgo.Client) {
	offsets, metadata := map[string]map[int32]kgo.EpochOffset{}, map[Partition]string{}
	var saved []*progress
	c.mu.Lock()
	for p, progress := range c.owned {
		if progress.unsaved {
			put(offsets, p, progress.acked)
			metadata[p], progress.unsaved = progress.metadata(), false
			saved = append(saved, progress)
		}
	}
	c.mu.Unlock()
	if len(saved) == 0 {
		return
	}

	err := commitOffsets(ctx, client, offsets, metadata)
	if err == nil {
		return
	}
	c.mu.Lock()
	for _, progress := range saved {
		progress.unsaved = true
	}
	c.mu.Unlock()
	if err = Explain(err); IsFatal(err) {
		c.setTrouble(err)
	} else if !errors.Is(err, context.Canceled) && !errors.Is(err, kerr.RebalanceInProgress) {
		c.config.Warnf("Commit the offsets of group %s: %v", c.config.Group, err)
	}
}

func commitOffsets(ctx context.Context, client *kgo.Client, offsets map[string]map[int32]kgo.EpochOffset, metadata map[Partition]string) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(metadata[Partition{topic.Topic, p.Partition}])
			}
		}
		return nil
	})
	client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		if failure = err; err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 {
					failure = kerr.ErrorForCode(p.ErrorCode)
				}
			}
		}
	})
	return failure
}
