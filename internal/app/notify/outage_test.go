package notify

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

type inbox chan message

func (i inbox) send(_ context.Context, m message) error {
	i <- m
	return nil
}

func TestAClickHouseThatHangsIsToldOfAfterHalfAMinuteInPlainWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, start := make(inbox, 1), time.Now()
		o := &outage{Channel: &Channel{sender: got}}
		go o.watch(t.Context(), new(atomic.Bool), slog.New(slog.DiscardHandler), func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		m := <-got
		require.WithinRange(t, time.Now(), start.Add(30*time.Second), start.Add(40*time.Second))
		require.Contains(t, m.notices[0].Lines[0], "no answer in 15s")
	})
}
