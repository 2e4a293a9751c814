package host

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

var feedGauges = map[string]func(feed.Status) float64{
	"apdex_stream_source_connected":       func(s feed.Status) float64 { return flag(s.Connected) },
	"apdex_stream_standby":                func(s feed.Status) float64 { return flag(s.State == health.Standby) },
	"apdex_stream_waiting":                func(s feed.Status) float64 { return flag(s.State == health.Waiting) },
	"apdex_stream_source_lag_seconds":     func(s feed.Status) float64 { return s.Lag.Seconds() },
	"apdex_stream_snapshot_rows":          func(s feed.Status) float64 { return float64(s.SnapshotRows) },
	"apdex_stream_snapshot_rows_estimate": func(s feed.Status) float64 { return float64(s.SnapshotTotal) },
	"apdex_stream_sweep_held":             WarningGauge(feed.WarnSweepHeld),
}

// WarningGauge returns a gauge that is 1 while there is a warning with the code.
func WarningGauge(code string) func(feed.Status) float64 {
	return func(s feed.Status) float64 { return flag(s.Warns(code)) }
}

// ConfirmedGauge is Status.Confirmed as a Unix time, or zero.
func ConfirmedGauge(s feed.Status) float64 { return float64(max(0, s.Confirmed.Unix())) }

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

// reporter shows a feed's status in the metrics and in the table that `status` reads. The two
// run apart, since the metrics matter most while ClickHouse is away.
type reporter struct {
	in         *feedInput
	stopped    chan struct{}
	metrics    sync.WaitGroup
	stopHealth func()
}

func startReporter(in *feedInput) *reporter {
	r := &reporter{in: in, stopped: make(chan struct{})}
	r.stopHealth = health.Start(in.pipeline.ClickHouse, r.report, func(err error) { in.res.Logger().Warnf("%v", err) })
	r.metrics.Go(func() { r.export(in.res.Metrics()) })
	return r
}

func (r *reporter) stop() {
	close(r.stopped)
	r.stopHealth()
	r.metrics.Wait()
}

func (r *reporter) report() health.Report {
	report := r.in.Status().Report
	report.Pipeline, report.Domain = cmp.Or(r.in.pipeline.Name, r.in.CheckpointKey, r.in.pipeline.Domain()), r.in.pipeline.Domain()
	report.Input, report.CheckpointKey = r.in.Name, r.in.CheckpointKey
	select {
	case <-r.stopped:
		report.State, report.Detail = health.Stopped, ""
	default:
	}
	if err := r.in.pipeline.Err(); err != nil {
		report.State, report.Detail = health.Failed, err.Error()
	}
	report.Detail = redact.Text(report.Detail)
	return report
}

func (r *reporter) export(metrics *service.Metrics) {
	gauges := maps.Clone(feedGauges)
	maps.Copy(gauges, r.in.Gauges)
	series := map[string]*service.MetricGauge{}
	for name := range gauges {
		series[name] = metrics.NewGauge(name, "domain")
	}
	gaps := metrics.NewCounter("apdex_stream_gaps_total", "domain")
	swept := metrics.NewCounter("apdex_stream_swept_rows_total", "domain")
	var last feed.Status
	for domain := r.in.pipeline.Domain(); ; {
		status := r.in.Status()
		for name, value := range gauges {
			series[name].SetFloat64(value(status), domain)
		}
		gaps.Incr(int64(status.Gaps-last.Gaps), domain)
		swept.Incr(int64(status.Swept-last.Swept), domain)
		last = status
		select {
		case <-time.After(10 * glance):
		case <-r.stopped:
			return
		}
	}
}
