package main

import (
	"context"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/metrics"
	"github.com/apdex-stream/apdex-stream/internal/app/web/page"
)

// serveApdex adds the web page and the APDEX metrics to a running process.
func serveApdex(ctx context.Context, s serving) error {
	reader := apdex.NewReader(ctx, s.ClickHouse)
	s.Closing.Go(reader.Wait)
	page.Mount(s.Mux, reader, s.Pipelines)
	return s.Registry.Register(metrics.New(reader, s.Log))
}
