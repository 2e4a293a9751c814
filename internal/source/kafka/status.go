package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Status is what a consumer knows of its own health.
type Status struct {
	// Partitions are those that this member of the group owns.
	Partitions map[Partition]Lag
	// Missing are the names and patterns that select no topic yet.
	Missing []string
	// Err is why the brokers could not be asked, in which case the rest is empty.
	Err error
}

// Lag is how far behind one partition is.
type Lag struct {
	// Next is the offset after the last acknowledged record.
	Next int64
	// Records is how many offsets come after that, and Age is the age of the oldest among them.
	Records int64
	Age     time.Duration
}

// watch reports the lag, and notices brokers that have gone: the client itself retries in silence.
func (c *Consumer) watch(ctx context.Context) {
	status := c.status(ctx)
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	c.setTrouble(status.Err)
	c.config.OnStatus(status)
}

func (c *Consumer) status(ctx context.Context) Status {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	topics, missing, err := c.config.resolve(ctx, c.admin)
	if err != nil {
		return Status{Err: err}
	}
	for name, topic := range topics {
		// The client would go on asking for the old topic.
		if id, seen := c.topicIDs[name]; seen && id != topic.ID {
			return Status{Err: fmt.Errorf("topic %s was re-created: %w", name, ErrRestart)}
		}
		c.topicIDs[name] = topic.ID
	}
	held, err := c.config.bounds(ctx, c.admin, topics.Names())
	if err != nil {
		return Status{Err: err}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	oldest := map[*progress]time.Time{}
	for _, batch := range slices.Backward(append(slices.Clone(c.sent), c.filling)) {
		for _, s := range batch.spans {
			oldest[s.progress] = s.oldest
		}
	}
	status := Status{Partitions: map[Partition]Lag{}, Missing: missing}
	for p, progress := range c.owned {
		lag := Lag{Next: progress.acked.Offset, Records: max(held[p].end-progress.acked.Offset, 0)}
		if at, waiting := oldest[progress]; waiting {
			lag.Age = max(time.Since(at), 0)
		}
		status.Partitions[p] = lag
	}
	return status
}
