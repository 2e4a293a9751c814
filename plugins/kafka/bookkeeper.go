package kafka

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/coredb"
	"github.com/apdex-stream/apdex-stream/internal/health"
	"github.com/apdex-stream/apdex-stream/internal/kafka"
)

// bookkeeper keeps the input's health and a copy of its offsets in ClickHouse, beside the reading
// and never in its way. Only a pipeline that writes to ClickHouse has one.
type bookkeeper struct {
	reporter   *reporter
	stopHealth func()
	stopSaving context.CancelFunc
	saving     sync.WaitGroup

	mu    sync.Mutex
	conn  *coredb.Conn
	saved map[kafka.Partition]int64
}

func startBookkeeper(r *reporter, period time.Duration) *bookkeeper {
	b := &bookkeeper{reporter: r, conn: coredb.New(r.pipeline.ClickHouse)}
	b.stopHealth = health.Start(r.pipeline.ClickHouse, r.report, func(err error) { r.log.Warnf("%v", err) })
	ctx, cancel := context.WithCancel(context.Background())
	b.stopSaving = cancel
	b.saving.Go(func() {
		for {
			select {
			case <-time.After(period):
				b.save(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
	return b
}

func (b *bookkeeper) save(ctx context.Context) {
	b.mu.Lock()
	defer b.mu.Unlock()
	offsets := b.reporter.offsets()
	if len(offsets) == 0 || maps.Equal(offsets, b.saved) {
		return
	}
	err := b.conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		return kafka.SaveOffsets(ctx, db, b.reporter.group, offsets)
	})
	if err != nil {
		// The output and the health report have already said that ClickHouse is away.
		b.reporter.log.Debugf("Copy the offsets to ClickHouse: %v", err)
		return
	}
	b.saved = offsets
}

func (b *bookkeeper) recall(ctx context.Context) (offsets map[kafka.Partition]int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	err = b.conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		offsets, err = kafka.RecallOffsets(ctx, db, b.reporter.group)
		return err
	})
	return offsets, err
}

func (b *bookkeeper) stop(ctx context.Context) {
	b.stopSaving()
	b.saving.Wait()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	b.save(ctx)
	b.reporter.stopped()
	b.stopHealth()
	b.conn.Close()
}
