package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"strings"
)

// discreet keeps masked values out of a pipeline's log. A Benthos processor that fails logs its
// error, at the level error or debug, in words that may quote any part of the event. The log does
// not see the event, so it cannot tell which: the dead letter has the reason, less those values.
type discreet struct {
	slog.Handler
	masks       func() bool
	ofProcessor bool
}

func (d discreet) Handle(ctx context.Context, record slog.Record) error {
	if d.ofProcessor && (record.Level >= slog.LevelError || record.Level < slog.LevelInfo) && d.masks() {
		record.Message = "a step's message is hidden, since it may quote a masked value: `apdex-stream dead-letters list` gives the reasons of failures"
	}
	return d.Handler.Handle(ctx, record)
}

func (d discreet) WithAttrs(attrs []slog.Attr) slog.Handler {
	d.ofProcessor = d.ofProcessor || slices.ContainsFunc(attrs, func(a slog.Attr) bool {
		return a.Key == "path" && strings.Contains(a.Value.String(), "processor")
	})
	d.Handler = d.Handler.WithAttrs(attrs)
	return d
}

func (d discreet) WithGroup(name string) slog.Handler {
	d.Handler = d.Handler.WithGroup(name)
	return d
}
