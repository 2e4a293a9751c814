package supervisor

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/apdex-stream/apdex-stream/internal/apdex/metrics"
	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/web"
	"github.com/apdex-stream/apdex-stream/internal/app/web/page"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Serve runs pipelines, with the HTTP server beside them, until they end or ctx does.
func Serve(ctx context.Context, options Options, version string, console io.Writer) error {
	s := options.Settings
	if err := s.HTTP.Check(); err != nil {
		return err
	}
	log, err := s.Logger.Open(console)
	if err != nil {
		return err
	}
	log.Info("apdex-stream "+version, "settings", cmp.Or(s.Path, "defaults"), "clickhouse", s.ClickHouse.String())
	options.Log = log
	pipelines := New(options)

	// The probes and the metrics stay up during the drain.
	httpCtx, stopHTTP := context.WithCancel(context.WithoutCancel(ctx))
	reader := clickhouse.NewReader(s.ClickHouse)
	defer reader.Close()
	defer stopHTTP()
	if s.HTTP.Enabled {
		if err := startHTTP(httpCtx, s, pipelines, version, reader, log); err != nil {
			return err
		}
	}
	defer pipelines.startJobs(ctx, reader)()
	defer pipelines.announceFailures(ctx, reader)()
	return pipelines.Run(ctx)
}

func startHTTP(ctx context.Context, s *config.Settings, pipelines *Supervisor, version string, reader *clickhouse.Link, log *slog.Logger) error {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "apdex_stream_build_info", Help: "Always 1; the label gives the version.", ConstLabels: prometheus.Labels{"version": version},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(pipelines, build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	page.Mount(mux, reader, pipelines.Pipelines)
	registry.MustRegister(metrics.New(reader, log))
	return web.Start(ctx, s.HTTP, web.Handler(s.HTTP, web.Routes{
		Version:   version,
		Pipelines: pipelines.Pipelines,
		// One collector that cannot reach ClickHouse must not hide the metrics that say so.
		Metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{
			ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		}),
		Rest: pipelines.Endpoints(mux),
	}), log)
}
