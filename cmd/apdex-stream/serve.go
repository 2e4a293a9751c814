package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/supervisor"
	"github.com/apdex-stream/apdex-stream/internal/app/web"
)

// serve runs pipelines, with the HTTP server beside them, until they end or the command is stopped.
func serve(c *cli.Context, s *config.Settings, options supervisor.Options) error {
	log, err := s.Logger.Open(c.App.ErrWriter)
	if err != nil {
		return err
	}
	log.Info("apdex-stream "+version(), "settings", cmp.Or(s.Path, "defaults"), "clickhouse", s.ClickHouse.String())
	options.Settings, options.Log = s, log
	pipelines := supervisor.New(options)

	// The probes and the metrics stay up during the drain.
	httpCtx, stopHTTP := context.WithCancel(context.WithoutCancel(c.Context))
	var closing sync.WaitGroup
	defer closing.Wait()
	defer stopHTTP()
	if s.HTTP.Enabled {
		if err := startHTTP(httpCtx, s, pipelines, log, &closing); err != nil {
			return err
		}
	}
	return pipelines.Run(c.Context)
}

func startHTTP(ctx context.Context, s *config.Settings, pipelines *supervisor.Supervisor, log *slog.Logger, closing *sync.WaitGroup) error {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "apdex_stream_build_info", Help: "Always 1; the label gives the version.", ConstLabels: prometheus.Labels{"version": version()},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(pipelines, build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	for _, extend := range extensions {
		if err := extend(ctx, serving{Mux: mux, Registry: registry, ClickHouse: s.ClickHouse, Log: log, Pipelines: pipelines.Pipelines, Closing: closing}); err != nil {
			return fmt.Errorf("starting the HTTP server: %w", err)
		}
	}
	return web.Start(ctx, s.HTTP, web.Handler(s.HTTP, web.Routes{
		Version:   version(),
		Pipelines: pipelines.Pipelines,
		// One collector that cannot reach ClickHouse must not hide the metrics that say so.
		Metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{
			ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		}),
		Rest: pipelines.Endpoints(mux),
	}), log)
}
