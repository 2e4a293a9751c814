package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
)

// pipelineLog passes a pipeline's log through, and keeps its last warning: a component that retries inside
// Connect tells Benthos nothing else.
//
// It also keeps masked values out. A Benthos processor that fails logs its
// error, at the level error or debug, in words that may quote any part of the event. The log does
// not see the event, so it cannot tell which: the dead letter has the reason, less those values.
type pipelineLog struct {
	slog.Handler
	last        *atomic.Value
	masks       func() bool
	ofProcessor bool
}

func (d pipelineLog) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || d.Handler.Enabled(ctx, level)
}

func (d pipelineLog) Handle(ctx context.Context, record slog.Record) error {
	if d.ofProcessor && (record.Level >= slog.LevelError || record.Level < slog.LevelInfo) && d.masks() {
		record.Message = "a step's message is hidden, since it may quote a masked value: `apdex-stream dead-letters list` gives the reasons of failures"
	}
	if record.Level >= slog.LevelWarn {
		d.last.Store(record.Message)
	}
	if !d.Handler.Enabled(ctx, record.Level) {
		return nil
	}
	return d.Handler.Handle(ctx, record)
}

func (d pipelineLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	d.ofProcessor = d.ofProcessor || slices.ContainsFunc(attrs, func(a slog.Attr) bool {
		return a.Key == "path" && strings.Contains(a.Value.String(), "processor")
	})
	d.Handler = d.Handler.WithAttrs(attrs)
	return d
}

func (d pipelineLog) WithGroup(name string) slog.Handler {
	d.Handler = d.Handler.WithGroup(name)
	return d
}
