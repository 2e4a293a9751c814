// Package prometheus is the `prometheus` metrics exporter, which Benthos takes as its default.
package prometheus

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"
)

const name = "prometheus"

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().
		Summary("Serves the metrics of every pipeline at `/metrics`, in Prometheus's text format. It is the default.").
		Description("Each series has the label `pipeline`, the name of its file, beside Benthos's `path` and `label`. " +
			"A pipeline's series start from zero when it is reloaded, and go when it fails or is removed.\n\n" +
			"Timers whose names end in `_seconds` are histograms in seconds. " +
			"Benthos's own, which end in `_ns`, are summaries in nanoseconds.").
		Field(service.NewObjectField("").Default(map[string]any{}))
}

func init() {
	service.MustRegisterMetricsExporter(name, spec(), func(*service.ParsedConfig, *service.Logger) (service.MetricsExporter, error) {
		return NewExporter(""), nil
	})
}

// Exporter holds the metrics of one pipeline.
//
// Components give one name different sets of labels, and pipelines come and go, neither of which a
// registry allows of the collectors that it checks. So an Exporter describes nothing.
type Exporter struct {
	pipeline string

	mu      sync.Mutex
	vectors map[string]prometheus.Collector
}

// NewExporter returns an exporter whose series are labelled with a pipeline's name.
func NewExporter(pipeline string) *Exporter {
	return &Exporter{pipeline: pipeline, vectors: map[string]prometheus.Collector{}}
}

// Install makes e the `prometheus` exporter of streams that are built from env.
func (e *Exporter) Install(env *service.Environment) error {
	return env.RegisterMetricsExporter(name, spec(), func(*service.ParsedConfig, *service.Logger) (service.MetricsExporter, error) {
		return e, nil
	})
}

// Describe implements prometheus.Collector.
func (e *Exporter) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (e *Exporter) Collect(metrics chan<- prometheus.Metric) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, vector := range e.vectors {
		vector.Collect(metrics)
	}
}

// HandlerFunc serves this pipeline's metrics alone.
func (e *Exporter) HandlerFunc() http.HandlerFunc {
	registry := prometheus.NewRegistry()
	registry.MustRegister(e)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP
}

// NewCounterCtor implements service.MetricsExporter.
func (e *Exporter) NewCounterCtor(name string, labels ...string) service.MetricsExporterCounterCtor {
	counters := vector(e, "counter", name, labels, func(o prometheus.Opts, labels []string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts(o), labels)
	})
	return func(values ...string) service.MetricsExporterCounter {
		return counter{series(counters.GetMetricWithLabelValues, values)}
	}
}

// NewGaugeCtor implements service.MetricsExporter.
func (e *Exporter) NewGaugeCtor(name string, labels ...string) service.MetricsExporterGaugeCtor {
	gauges := vector(e, "gauge", name, labels, func(o prometheus.Opts, labels []string) *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts(o), labels)
	})
	return func(values ...string) service.MetricsExporterGauge {
		return gauge{series(gauges.GetMetricWithLabelValues, values)}
	}
}

// NewTimerCtor implements service.MetricsExporter.
func (e *Exporter) NewTimerCtor(name string, labels ...string) service.MetricsExporterTimerCtor {
	unit := time.Nanosecond
	if strings.HasSuffix(name, "_seconds") {
		unit = time.Second
	}
	timers := vector(e, "timer", name, labels, func(o prometheus.Opts, labels []string) prometheus.ObserverVec {
		if unit == time.Second {
			return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: o.Name, Help: o.Help, ConstLabels: o.ConstLabels}, labels)
		}
		return prometheus.NewSummaryVec(prometheus.SummaryOpts{
			Name: o.Name, Help: o.Help, ConstLabels: o.ConstLabels,
			Objectives: map[float64]float64{0.5: 0.05, 0.9: 0.01, 0.99: 0.001}, AgeBuckets: 2,
		}, labels)
	})
	return func(values ...string) service.MetricsExporterTimer {
		return timer{series(timers.GetMetricWithLabelValues, values), unit}
	}
}

// Close implements service.MetricsExporter.
func (e *Exporter) Close(context.Context) error { return nil }

var notInName = regexp.MustCompile(`^\d|\W`)

// vector returns the one vector of a kind, name and set of labels, which create makes when it is new.
func vector[V prometheus.Collector](e *Exporter, kind, name string, labels []string, create func(prometheus.Opts, []string) V) V {
	labels = slices.Clone(labels)
	for i, label := range labels {
		labels[i] = notInName.ReplaceAllString(label, "_")
		// The client library panics on a timer with one of its own labels.
		if kind == "timer" && (label == "le" || label == "quantile") {
			labels[i] += "_"
		}
	}
	options := prometheus.Opts{Name: notInName.ReplaceAllString(name, "_"), Help: "A " + kind + " of a pipeline's component."}
	if !slices.Contains(labels, "pipeline") {
		options.ConstLabels = prometheus.Labels{"pipeline": e.pipeline}
	}
	key := kind + " " + options.Name + " " + strings.Join(labels, " ")

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.vectors[key] == nil {
		e.vectors[key] = create(options, labels)
	}
	return e.vectors[key].(V)
}

// series returns nil for labels that Prometheus refuses: a metric must never stop a pipeline.
func series[S any](get func(...string) (S, error), values []string) S {
	if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
		values = slices.Clone(values)
		for i, value := range values {
			values[i] = strings.ToValidUTF8(value, "\uFFFD")
		}
	}
	s, _ := get(values...)
	return s
}

type counter struct{ series prometheus.Counter }

func (c counter) Incr(count int64) { c.IncrFloat64(float64(count)) }

func (c counter) IncrFloat64(count float64) {
	if c.series != nil && count >= 0 {
		c.series.Add(count)
	}
}

type gauge struct{ series prometheus.Gauge }

func (g gauge) Set(value int64) { g.SetFloat64(float64(value)) }

func (g gauge) SetFloat64(value float64) {
	if g.series != nil {
		g.series.Set(value)
	}
}

type timer struct {
	series prometheus.Observer
	unit   time.Duration
}

func (t timer) Timing(nanoseconds int64) {
	if t.series != nil {
		t.series.Observe(float64(nanoseconds) / float64(t.unit))
	}
}
