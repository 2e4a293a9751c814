package kafka

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/kafka"
)

// health shows a consumer's state in the log, the metrics and `apdex-stream status`.
type health struct {
	skipsGaps bool
	log       *service.Logger

	lag, lagSeconds *service.MetricGauge
	gaps            *service.MetricCounter

	last kafka.Status
}

func newHealth(config kafka.ConsumerConfig, res *service.Resources) *health {
	metrics := res.Metrics()
	h := &health{
		skipsGaps:  config.SkipGaps,
		log:        res.Logger(),
		lag:        metrics.NewGauge("apdex_stream_kafka_lag", "topic", "partition"),
		lagSeconds: metrics.NewGauge("apdex_stream_kafka_lag_seconds", "topic", "partition"),
		gaps:       metrics.NewCounter("apdex_stream_kafka_gaps_total"),
	}
	h.gaps.Incr(0)
	return h
}

func (h *health) report(_ context.Context, status kafka.Status) {
	if status.Err != nil {
		return
	}
	if len(status.Missing) > 0 && !slices.Equal(status.Missing, h.last.Missing) {
		h.log.Warnf("Waiting for topic %s: check the name; Debezium creates a topic with its table's first row", strings.Join(status.Missing, ", "))
	}
	// A partition that went to another member reads as zero, so that a sum over the group is right.
	for p := range h.last.Partitions {
		h.setLag(p, status.Partitions[p])
	}
	for p, lag := range status.Partitions {
		h.setLag(p, lag)
	}
	h.last = status
}

func (h *health) setLag(p kafka.Partition, lag kafka.Lag) {
	number := strconv.Itoa(int(p.Number))
	h.lag.Set(lag.Records, p.Topic, number)
	h.lagSeconds.Set(int64(lag.Age.Seconds()), p.Topic, number)
}

func (h *health) gap(gap *kafka.GapError) {
	h.gaps.Incr(1)
	if h.skipsGaps {
		h.log.Errorf("%s; on_gap is skip, so reading goes on: mend the table with apdex-stream verify --repair", gap.Cause())
	}
}

func (h *health) recall(context.Context) (map[kafka.Partition]int64, error) { return nil, nil }

func (h *health) close(context.Context) {}
