package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// reporter shows a consumer's state in the log, in the metrics, and to `apdex-stream status`.
type reporter struct {
	group     string
	skipsGaps bool
	pipeline  *host.Pipeline
	log       *service.Logger

	connected, waiting, lagSeconds, lag *service.MetricGauge
	gaps, rewound                       *service.MetricCounter

	mu sync.Mutex
	// status keeps its partitions while the brokers are away.
	status kafka.Status
	state  health.State
}

func newReporter(config kafka.ConsumerConfig, res *service.Resources) *reporter {
	metrics := res.Metrics()
	return &reporter{
		group: config.Group, skipsGaps: config.SkipGaps, pipeline: host.Of(res), log: res.Logger(), state: health.Starting,

		connected:  metrics.NewGauge("apdex_stream_source_connected", "domain"),
		waiting:    metrics.NewGauge("apdex_stream_waiting", "domain"),
		lagSeconds: metrics.NewGauge("apdex_stream_source_lag_seconds", "domain"),
		lag:        metrics.NewGauge("apdex_stream_kafka_lag", "domain", "topic", "partition"),
		rewound:    metrics.NewCounter("apdex_stream_rewound_events_total"),
		gaps:       metrics.NewCounter("apdex_stream_gaps_total", "domain"),
	}
}

func (r *reporter) update(status kafka.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	domain, old := r.pipeline.Domain(), r.status
	r.gaps.Incr(0, domain)
	if status.Err != nil {
		r.status.Err, r.state = status.Err, health.Waiting
		r.connected.Set(0, domain)
		return
	}
	r.status, r.state = status, health.Streaming
	if len(status.Missing) > 0 && !slices.Equal(status.Missing, old.Missing) {
		r.log.Warn(missingTopics(status))
	}
	r.connected.Set(1, domain)
	r.waiting.Set(int64(min(len(status.Missing), 1)), domain)
	_, age := behind(status)
	r.lagSeconds.SetFloat64(age.Seconds(), domain)
	// A partition that went to another member reads as zero, so that a sum over the group is right.
	for _, partitions := range []map[kafka.Partition]kafka.Lag{old.Partitions, status.Partitions} {
		for p := range partitions {
			r.lag.Set(status.Partitions[p].Records, domain, p.Topic, strconv.Itoa(int(p.Number)))
		}
	}
}

func behind(status kafka.Status) (records int64, age time.Duration) {
	for _, lag := range status.Partitions {
		records, age = records+lag.Records, max(age, lag.Age)
	}
	return records, age
}

func missingTopics(status kafka.Status) string {
	return fmt.Sprintf("Kafka has no topic %s yet: check the name and the connector, which creates a topic with its table's first row",
		strings.Join(status.Missing, " or "))
}

func (r *reporter) gap(gap *kafka.GapError) {
	r.gaps.Incr(1, r.pipeline.Domain())
	if !r.skipsGaps {
		return
	}
	r.log.Error(gap.Cause() + "; on_gap is skip, so reading goes on: have the connector take a new snapshot, or run apdex-stream verify --repair --source DSN")
}

func (r *reporter) stopped() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state, r.status.Err = health.Stopped, nil
}

func (r *reporter) report() health.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	records, age := behind(r.status)
	report := health.Report{
		Pipeline: cmp.Or(r.pipeline.Name, r.group), Domain: r.pipeline.Domain(), Input: Name, State: r.state,
		Position: fmt.Sprintf("offsets behind: %d", records),
		Lag:      age,
	}
	if len(r.status.Missing) > 0 {
		report.Warnings = append(report.Warnings, health.Warning{Code: "topic_missing", Message: missingTopics(r.status)})
	}
	if r.pipeline.Err() != nil {
		report.State = health.Failed
	}
	if err := cmp.Or(r.pipeline.Err(), r.status.Err); err != nil {
		report.Detail = redact.Text(err.Error())
	}
	return report
}
