package prometheus

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
)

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
