package supervisor

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/apdex-stream/apdex-stream/internal/app/status"
)

var (
	upMetric           = describe("up", "1 while the pipeline's input and output are connected, or its input has ended.")
	failedMetric       = describe("failed", "1 when the pipeline has stopped on an error and waits for a fix.")
	reloadFailedMetric = describe("reload_failed", "1 when an edit of the file was refused and its last good version runs on.")
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("apdex_stream_pipeline_"+name, help, []string{"pipeline", "domain"}, nil)
}

// Describe implements prometheus.Collector. It names nothing, since the metrics change with the files.
func (s *Supervisor) Describe(chan<- *prometheus.Desc) {}

// Collect gives each pipeline's state and the metrics of its components.
func (s *Supervisor) Collect(metrics chan<- prometheus.Metric) {
	for _, p := range s.list() {
		state := p.state(&s.store)
		for desc, set := range map[*prometheus.Desc]bool{
			upMetric:           state.Ready(),
			failedMetric:       state.State == status.Failed,
			reloadFailedMetric: state.ReloadError != "",
		} {
			value := 0.0
			if set {
				value = 1
			}
			metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, state.Name, state.Domain)
			if err != nil {
				metric = prometheus.NewInvalidMetric(desc, err)
			}
			metrics <- metric
		}
		// A failed pipeline's gauges are frozen, and would show a lag that no longer grows.
		if state.State != status.Failed {
			p.metrics.Collect(metrics)
		}
	}
}
