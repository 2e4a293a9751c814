package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ConsumerConfig is the settings of a Consumer. Every function must be set.
type ConsumerConfig struct {
	Source
	// Options tune the client's fetches and its group session.
	Options []kgo.Opt
	// FromEnd starts a partition that the group has never read at its end.
	FromEnd bool
	// SkipGaps goes on from the oldest record after a gap, rather than stop.
	SkipGaps bool

	// BatchBytes ends a batch of large records before it has BatchSize of them.
	BatchSize, BatchBytes int
	// MaxInFlight counts the batches that are neither acknowledged nor released.
	MaxInFlight             int
	CommitPeriod, LagPeriod time.Duration

	// Replica names the ClickHouse replica that takes the rows now, or is empty. See progress.
	Replica      func() string
	RewindMargin time.Duration
	// Ledger and Follower are nil in a pipeline that has no use for them.
	Ledger   Ledger
	Follower Follower

	OnStatus func(Status)
	OnGap    func(*GapError)
	Warnf    func(format string, args ...any)
}

// Ledger keeps a copy of the group's offsets beside the rows. Kafka forgets those of a group that has
// been away for a week, and knows nothing of a store that has gone back in time.
type Ledger interface {
	Recall(ctx context.Context) (map[Partition]Stored, error)
	// Keep is called before each commit, so the copy is never behind the group by our own doing.
	Keep(ctx context.Context, offsets map[Partition]Stored) error
}

// Follower sees each partition's records in their order, before the pipeline does.
type Follower interface {
	// Epoch is the newest that it knows. It is committed with the offsets.
	Epoch() uint16
	// Begin returns where to read a partition from, which the group has read up to next by the given epoch.
	Begin(ctx context.Context, p Partition, topicID string, next int64, epoch uint16) (int64, error)
	// Skip is told of a gap before the consumer passes it.
	Skip(ctx context.Context, gap *GapError) error
	// Read may change the records. After an error, none of them is delivered.
	Read(ctx context.Context, p Partition, records []*kgo.Record) error
	// Save is called before each commit.
	Save(ctx context.Context) error
}

// ErrRestart is returned by a Consumer that has to be closed and started anew.
var ErrRestart = errors.New("the consumer must join its group anew")

// Consumer reads a source in its group, and commits only over acknowledged batches.
type Consumer struct {
	config ConsumerConfig
	client *kgo.Client
	admin  *kadm.Client
	loops  sync.WaitGroup
	// stop ends the loops, and abort whatever the client is waiting for.
	stop, abort context.CancelFunc

	// topicIDs belongs to watch.
	topicIDs map[string]kadm.TopicID

	// committing keeps a partition from being given up while a commit of it is under way.
	committing sync.Mutex

	mu      sync.Mutex
	changed chan struct{}
	owned   map[Partition]*progress
	// metadata is that of the commits just fetched, on its way from one callback to the next.
	metadata map[Partition]string
	stamps   map[Partition]stamp
	filling  *Batch
	// sent are the batches whose offsets have not been applied, oldest first.
	sent, rejected []*Batch
	inFlight       int
	// trouble is why nothing can be read. It passes by itself unless it is fatal or ErrRestart.
	trouble error
}

// Start joins the group.
func Start(ctx context.Context, config ConsumerConfig) (*Consumer, error) {
	c := &Consumer{
		config: config, topicIDs: map[string]kadm.TopicID{},
		changed: make(chan struct{}), owned: map[Partition]*progress{}, stamps: map[Partition]stamp{}, filling: &Batch{},
	}

	// A client of its own, so that questions about offsets do not wait on the group's callbacks.
	asker, err := config.Open(ctx)
	if err != nil {
		return nil, err
	}
	c.admin = kadm.NewClient(asker)

	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	c.abort = abort
	opts := append(config.subscription(), config.fetching()...)
	opts = append(opts, config.Options...)
	c.client, err = config.Open(ctx, append(opts,
		kgo.WithContext(life),
		kgo.ConsumerGroup(config.Group),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.OnOffsetsFetched(c.keepMetadata),
		kgo.AdjustFetchOffsetsFn(c.assigned),
		kgo.OnPartitionsRevoked(c.revoked),
		kgo.OnPartitionsLost(c.lost),
	)...)
	if err != nil {
		abort()
		asker.Close()
		return nil, err
	}

	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.loops.Go(func() { c.poll(ctx) })
	// A stop lets a commit end: one that is cut short may still land, after the last and in its place.
	c.loops.Go(func() { every(ctx, config.CommitPeriod, func(context.Context) { c.commit(life) }) })
	c.loops.Go(func() { every(ctx, config.LagPeriod, c.watch) })
	return c, nil
}

// Err returns why nothing can be read now, or nil.
func (c *Consumer) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trouble
}

// Close commits what was acknowledged and leaves the group, or gives up after a few seconds.
func (c *Consumer) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	context.AfterFunc(ctx, c.abort)
	c.stop()
	c.loops.Wait()
	c.commit(ctx)
	c.watch(ctx)
	c.mu.Lock()
	clear(c.owned)
	c.mu.Unlock()
	c.client.CloseAllowingRebalance()
	c.admin.Close()
}

func every(ctx context.Context, period time.Duration, work func(context.Context)) {
	for {
		work(ctx)
		select {
		case <-time.After(period):
		case <-ctx.Done():
			return
		}
	}
}

// Restart has the consumer's owner start it anew, or stop if the cause is fatal.
func (c *Consumer) Restart(cause error) {
	if !IsFatal(cause) {
		cause = fmt.Errorf("%w: %w", cause, ErrRestart)
	}
	c.setTrouble(cause)
}

// setTrouble never replaces a lasting error.
func (c *Consumer) setTrouble(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !IsFatal(c.trouble) && !errors.Is(c.trouble, ErrRestart) {
		c.trouble = err
		c.notify()
	}
}

// poll fills batches. No partition changes hands between a poll and AllowRebalance.
func (c *Consumer) poll(ctx context.Context) {
	for {
		n, err := c.room(ctx)
		if err != nil {
			return
		}
		// The time-out lets an idle reader notice a change of replica.
		brief, cancel := context.WithTimeout(ctx, time.Second)
		fetches := c.client.PollRecords(brief, n)
		cancel()
		if err := c.follow(ctx, fetches); err != nil {
			c.Restart(err)
			c.client.AllowRebalance()
			return
		}
		c.enqueue(fetches)
		fetches.EachError(func(topic string, number int32, err error) { c.fetchFailed(ctx, Partition{topic, number}, err) })
		if err := c.rewind(ctx); err != nil && ctx.Err() == nil {
			c.config.Warnf("Rewind after a change of ClickHouse replica, to be tried again: %v", err)
		}
		c.client.AllowRebalance()
	}
}

func (c *Consumer) follow(ctx context.Context, fetches kgo.Fetches) (err error) {
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if c.config.Follower != nil && err == nil && len(fetched.Records) > 0 {
			err = c.config.Follower.Read(ctx, Partition{fetched.Topic, fetched.Partition}, fetched.Records)
		}
	})
	return err
}

func (c *Consumer) enqueue(fetches kgo.Fetches) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if p := c.owned[Partition{fetched.Topic, fetched.Partition}]; p != nil && len(fetched.Records) > 0 {
			end := fetched.HighWatermark
			if c.config.ReadCommitted {
				end = fetched.LastStableOffset
			}
			c.filling.add(p, fetched.Records, end)
		}
	})
	c.notify()
}

func (c *Consumer) fetchFailed(ctx context.Context, p Partition, err error) {
	var truncated *kgo.ErrDataLoss
	switch {
	case errors.Is(err, context.DeadlineExceeded), ctx.Err() != nil:
	case errors.Is(err, kerr.OffsetOutOfRange), errors.Is(err, kerr.UnknownTopicID):
		// Joining anew compares the commit with the log, and names the gap if there is one.
		c.setTrouble(fmt.Errorf("read %s: %w: %w", p, err, ErrRestart))
	case errors.As(err, &truncated):
		// The lost records had been read, and the client has moved back to read what replaces them.
		c.config.Warnf("%v", err)
		c.mu.Lock()
		defer c.mu.Unlock()
		if old := c.owned[p]; old != nil {
			back := restart(min(old.acked.Offset, truncated.ResetTo))
			back.note = note{Replica: old.note.Replica, Safe: min(old.note.Safe, back.acked.Offset)}
			c.owned[p] = back
		}
	default:
		if p.Topic != "" {
			err = fmt.Errorf("read %s: %w", p, err)
		}
		err = Explain(err)
		if IsFatal(err) {
			c.setTrouble(err)
		} else {
			c.config.Warnf("%v", err)
		}
	}
}

// rewind moves back the partitions whose latest rows went to another replica.
func (c *Consumer) rewind(ctx context.Context) error {
	replica := c.config.Replica()
	var topics []string
	c.mu.Lock()
	for p, progress := range c.owned {
		if progress.mustRewind(replica) {
			topics = append(topics, p.Topic)
		}
	}
	c.mu.Unlock()
	if len(topics) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	held, err := c.config.bounds(ctx, c.admin, topics)
	if err != nil {
		return err
	}

	seeks := map[string]map[int32]kgo.EpochOffset{}
	c.mu.Lock()
	for p, old := range c.owned {
		b, listed := held[p]
		if !old.switched || !listed {
			continue
		}
		back := restart(min(old.acked.Offset, max(old.note.Safe, b.start)))
		c.owned[p] = back
		put(seeks, p, back.acked)
		c.config.Warnf("ClickHouse replica %s was replaced: reading %s again from offset %d", old.note.Replica, p, back.acked.Offset)
	}
	c.mu.Unlock()
	c.client.SetOffsets(seeks)
	return nil
}

func put[T any](byTopic map[string]map[int32]T, p Partition, value T) {
	if byTopic[p.Topic] == nil {
		byTopic[p.Topic] = map[int32]T{}
	}
	byTopic[p.Topic][p.Number] = value
}
