package health

import (
	"context"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// period is the longest time between two reports. A change of state goes out within glance.
const (
	period = 5 * time.Second
	glance = 500 * time.Millisecond
)

// Start publishes what report returns until stop is called, which publishes it one last time: by then
// it should say Stopped or Failed. onError hears of the first failure of each outage.
func Start(config clickhouse.Config, report func() Report, onError func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		conn := coredb.New(config)
		defer conn.Close()
		var (
			sent    Report
			sentAt  time.Time
			failing bool
		)
		var state State
		var since time.Time
		current := func() Report {
			r := report()
			if r.State != state {
				state, since = r.State, time.Now()
			}
			r.Since = since
			return r
		}
		publish := func(ctx context.Context) {
			err := conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) error {
				sent = current()
				return Publish(ctx, db, sent)
			})
			if err != nil && !failing && ctx.Err() == nil {
				onError(fmt.Errorf("publish the pipeline's health: %w", err))
			}
			sentAt, failing = time.Now(), err != nil
		}
		ticker := time.NewTicker(glance)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				now := current()
				if changed := now.State != sent.State || len(now.Warnings) != len(sent.Warnings); changed && !failing || time.Since(sentAt) >= period {
					publish(ctx)
				}
			case <-ctx.Done():
				last, cancel := context.WithTimeout(context.Background(), 3*time.Second)
				defer cancel()
				publish(last)
				return
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
