package kafka

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka/timeline"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// bookkeeper keeps the input's health, a copy of its offsets and its timeline in ClickHouse. Only a
// pipeline that writes to ClickHouse has one.
type bookkeeper struct {
	reporter *reporter
	config   kafka.ConsumerConfig
	// feed is nil in a pipeline with no debezium_to_sign.
	feed *timeline.Feed
	// reading is the consumer, and the epoch that it goes by.
	reading atomic.Pointer[reading]

	stopHealth  func()
	stopHealing context.CancelFunc
	healing     sync.WaitGroup

	conn *coredb.Conn
}

type reading struct {
	consumer *kafka.Consumer
	epoch    uint16
}

func startBookkeeper(r *reporter, config kafka.ConsumerConfig) *bookkeeper {
	b := &bookkeeper{reporter: r, config: config, conn: coredb.New(r.pipeline.ClickHouse)}
	b.stopHealth = health.Start(r.pipeline.ClickHouse, r.report, func(err error) { r.log.Warnf("%v", err) })
	ctx, cancel := context.WithCancel(context.Background())
	b.stopHealing = cancel
	if scope, ok := r.pipeline.Scope(); ok {
		b.feed = &timeline.Feed{Scope: timeline.Scope{Scope: scope}, Source: config.Source, Store: b.conn.Do}
		b.healing.Go(func() { b.heal(ctx) })
	}
	return b
}

// start returns a consumer that goes by the domain's present epochs.
func (b *bookkeeper) start(ctx context.Context) (*kafka.Consumer, error) {
	config := b.config
	config.Ledger = b
	// Connecting may have to start the embedded engine, for which a rebalance would not wait.
	if _, err := b.Recall(ctx); err != nil {
		return nil, err
	}
	if b.feed == nil {
		return kafka.Start(ctx, config)
	}
	follower, err := b.feed.Follow(ctx, config.SkipGaps)
	if err != nil {
		return nil, err
	}
	config.Follower = follower
	consumer, err := kafka.Start(ctx, config)
	if err == nil {
		b.reading.Store(&reading{consumer, follower.Epoch()})
	}
	return consumer, err
}

func (b *bookkeeper) heal(ctx context.Context) {
	log := b.reporter.log
	healer := timeline.Healer{Feed: *b.feed, Infof: log.Infof}
	healer.Sweep = func(ctx context.Context, table string, at change.Position, taken time.Time, onlyCount bool) (uint64, error) {
		return b.reporter.pipeline.Store().Sweep(ctx, host.Sweep{Source: table, Position: at, SourceTime: taken, OnlyCount: onlyCount})
	}
	for complaint := ""; ; {
		select {
		case <-time.After(b.config.LagPeriod):
		case <-ctx.Done():
			return
		}
		epoch, err := healer.Round(ctx)
		if now := b.reading.Load(); now != nil && epoch > now.epoch {
			now.consumer.Restart(errors.New("the domain has a new epoch"))
		}
		// The output and the health report say when ClickHouse is away.
		if err != nil && ctx.Err() == nil && !clickhouse.Transient(err) && err.Error() != complaint {
			complaint = err.Error()
			log.Warnf("Not mended yet: %v", err)
		}
	}
}

// Keep implements kafka.Ledger.
func (b *bookkeeper) Keep(ctx context.Context, offsets map[kafka.Partition]kafka.Stored) error {
	return b.conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		return kafka.SaveOffsets(ctx, db, b.config.Group, offsets)
	})
}

// Recall implements kafka.Ledger.
func (b *bookkeeper) Recall(ctx context.Context) (offsets map[kafka.Partition]kafka.Stored, err error) {
	err = b.conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		offsets, err = kafka.RecallOffsets(ctx, db, b.config.Group)
		return err
	})
	return offsets, err
}

func (b *bookkeeper) stop() {
	b.stopHealing()
	b.healing.Wait()
	b.reporter.stopped()
	b.stopHealth()
	b.conn.Close()
}
