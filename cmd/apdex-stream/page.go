package main

import (
	"context"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdexmetrics"
	"github.com/apdex-stream/apdex-stream/internal/page"
)

// serveApdex adds the web page and the APDEX metrics to a running process.
func serveApdex(ctx context.Context, s serving) error {
	reader := apdex.NewReader(ctx, s.ClickHouse)
	s.Closing.Go(reader.Wait)
	page.Mount(s.Mux, reader, s.Pipelines)
	return s.Registry.Register(apdexmetrics.New(reader, s.Log))
}
