package kafka

import (
	"context"
	"errors"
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
	stored := map[Partition]Stored{}
	var saved []*progress
	c.mu.Lock()
	for p, progress := range c.owned {
		if progress.unsaved {
			put(offsets, p, progress.acked)
			metadata[p], progress.unsaved = progress.metadata(c.stamps[p]), false
			stored[p] = Stored{c.stamps[p].TopicID, progress.acked.Offset}
			saved = append(saved, progress)
		}
	}
	c.mu.Unlock()
	if len(saved) == 0 {
		return
	}

	err := c.keep(ctx, stored)
	if err == nil {
		err = commitOffsets(ctx, client, offsets, metadata)
	}
	if err == nil {
		return
	}
	c.mu.Lock()
	for _, progress := range saved {
		progress.unsaved = true
	}
	c.mu.Unlock()
	err = Explain(err)
	if IsFatal(err) {
		c.setTrouble(err)
	} else if !errors.Is(err, context.Canceled) && !errors.Is(err, kerr.RebalanceInProgress) {
		c.config.Warnf("Commit the offsets of group %s: %v", c.config.Group, err)
	}
}

func (c *Consumer) keep(ctx context.Context, stored map[Partition]Stored) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if c.config.Follower != nil {
		if err := c.config.Follower.Save(ctx); err != nil {
			return err
		}
	}
	if c.config.Ledger == nil {
		return nil
	}
	return c.config.Ledger.Keep(ctx, stored)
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
