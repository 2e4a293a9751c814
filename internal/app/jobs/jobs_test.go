package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/jobs"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestRunnersOfOneJobTakeTurnsAndShareItsResult(t *testing.T) {
	dsn := chtest.DSN(t)
	var running, overlaps, runs atomic.Int32
	job := jobs.Job{
		Name: "count", Owner: "orders", Look: 10 * time.Millisecond,
		Due: func(_ context.Context, _ *clickhouse.DB, last jobs.Result) (bool, error) {
			return last.Failures < 3, nil
		},
		Run: func(context.Context) (string, error) {
			overlaps.Add(running.Add(1) - 1)
			defer running.Add(-1)
			time.Sleep(200 * time.Millisecond)
			runs.Add(1)
			return "", errors.New("no luck")
		},
	}
	ctx, stop := context.WithCancel(t.Context())
	var runners sync.WaitGroup
	for range 3 {
		runners.Go(func() { job.Keep(ctx, clickhouse.Config{DSN: dsn}, slog.New(slog.DiscardHandler)) })
	}
	db := chtest.Connect(t, dsn)
	harness.Eventually(t, func() error {
		results, err := jobs.Results(ctx, db)
		if err != nil || len(results) != 1 || results[0].Failures != 3 {
			return fmt.Errorf("%v, %w", results, err)
		}
		require.Equal(t, []string{"count", "orders", "no luck"}, []string{results[0].Name, results[0].Owner, results[0].Summary})
		return nil
	})
	stop()
	runners.Wait()
	require.Equal(t, []int32{3, 0}, []int32{runs.Load(), overlaps.Load()})
}
