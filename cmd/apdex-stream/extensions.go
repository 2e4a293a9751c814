package main

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// serving is what a running process, in either mode, offers to the parts that are not pipelines.
type serving struct {
	// Mux is behind the password. /metrics, /ready, /ping and /version are taken.
	Mux        *http.ServeMux
	Registry   prometheus.Registerer
	ClickHouse clickhouse.Config
	Log        *slog.Logger
	// Pipelines returns the present state of this process's pipelines.
	Pipelines func() []status.Live
	// Closing is waited for before the process exits, so that an embedded server has stopped by then.
	Closing *sync.WaitGroup
}

// extensions are called once, before the HTTP server starts, and not at all when it is disabled.
// They must not block or need ClickHouse to be up. ctx ends when the pipelines have stopped.
var extensions = []func(ctx context.Context, s serving) error{serveApdex}
