// Package metrics exports APDEX, and the freshness of the data behind it, to Prometheus.
package metrics

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	// reuse lets several scrapers share one reading.
	reuse = 5 * time.Second
	// patience is how long a scrape waits for a new reading: half of Prometheus's default timeout.
	// A slower reading goes on, and serves the next scrape.
	patience = 5 * time.Second
	timeout  = time.Minute
	// tooOld is the age at which figures would pass for the present and mislead.
	tooOld = 2 * time.Minute
)

// Collector reads ClickHouse when it is scraped, so that it costs nothing when nobody does.
type Collector struct {
	reader  *clickhouse.Link
	log     *slog.Logger
	reading singleflight.Group
	last    atomic.Pointer[reading]
}

type reading struct {
	gauges gauges
	at     time.Time
	failed bool
}

// New returns a collector that has read nothing yet.
func New(reader *clickhouse.Link, log *slog.Logger) *Collector {
	c := &Collector{reader: reader, log: log}
	c.last.Store(&reading{})
	return c
}

// Describe sends nothing, which makes the collector unchecked: its series come and go with the data.
func (*Collector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the latest figures, or says that there are none.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	if time.Since(c.last.Load().at) >= reuse {
		select {
		case <-c.reading.DoChan("", c.refresh):
		case <-time.After(patience):
		}
	}
	last := c.last.Load()
	if last.failed || time.Since(last.at) > tooOld {
		out <- prometheus.MustNewConstMetric(readable, prometheus.GaugeValue, 0)
		return
	}
	out <- prometheus.MustNewConstMetric(readable, prometheus.GaugeValue, 1)
	for _, gauge := range last.gauges {
		out <- gauge
	}
}

func (c *Collector) refresh() (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var next reading
	err := c.reader.Do(ctx, func(db *clickhouse.DB) error { return next.gauges.read(ctx, db) })
	// A pipeline that stores into a table of the user's own makes no APDEX tables.
	next.at, next.failed = time.Now(), err != nil && !errors.Is(err, apdex.ErrNoTables)
	if previous := c.last.Swap(&next); next.failed && !previous.failed {
		c.log.Warn("APDEX metrics cannot be read", "error", redact.Text(err.Error()))
	}
	return nil, err
}
