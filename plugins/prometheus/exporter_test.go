package prometheus_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/plugins/prometheus"
)

func TestAnyMetricThatAComponentMakesIsServedOrPassedOver(t *testing.T) {
	e := prometheus.NewExporter("orders")
	e.NewCounterCtor("rows", "table")("a").Incr(2)
	e.NewCounterCtor("rows", "table")("a").Incr(3)
	e.NewCounterCtor("rows", "table")("a").Incr(-1)
	e.NewCounterCtor("rows", "table", "op")("a", "bad\xff").Incr(1)
	e.NewCounterCtor("rows", "table")("too", "many").Incr(1)
	e.NewGaugeCtor("own.label", "pipeline")("mine").Set(7)
	e.NewTimerCtor("settle_seconds", "le")("x").Timing(1_500_000_000)
	e.NewTimerCtor("latency_ns")().Timing(42)

	response := httptest.NewRecorder()
	e.HandlerFunc()(response, httptest.NewRequest(http.MethodGet, "/", nil))
	for _, line := range []string{
		`rows{pipeline="orders",table="a"} 5`,
		`rows{op="bad�",pipeline="orders",table="a"} 1`,
		`own_label{pipeline="mine"} 7`,
		`settle_seconds_sum{le_="x",pipeline="orders"} 1.5`,
		`latency_ns{pipeline="orders",quantile="0.99"} 42`,
	} {
		require.Contains(t, response.Body.String(), line+"\n")
	}
}
