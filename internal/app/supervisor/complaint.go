package supervisor

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// complaints passes a log through, and keeps its last warning. A component that retries inside
// Connect tells Benthos nothing, so that is the only record of why a pipeline is not connected.
type complaints struct {
	next slog.Handler
	last *atomic.Value
}

func (c complaints) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || c.next.Enabled(ctx, level)
}

func (c complaints) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn {
		c.last.Store(record.Message)
	}
	if !c.next.Enabled(ctx, record.Level) {
		return nil
	}
	return c.next.Handle(ctx, record)
}

func (c complaints) WithAttrs(attrs []slog.Attr) slog.Handler {
	return complaints{c.next.WithAttrs(attrs), c.last}
}

func (c complaints) WithGroup(name string) slog.Handler {
	return complaints{c.next.WithGroup(name), c.last}
}
