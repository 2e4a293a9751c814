package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

func values(records []*kgo.Record) (all []string) {
	for _, r := range records {
		all = append(all, string(r.Value))
	}
	return all
}

func TestAScanReadsARangeAndLeavesTheGroupAlone(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	for i, value := range numbers(0, 6) {
		record := &kgo.Record{Topic: "events", Partition: int32(i % 2), Value: []byte(value)}
		require.NoError(t, c.client.ProduceSync(t.Context(), record).FirstErr())
	}
	assert.ElementsMatch(t, numbers(0, 6), values(c.scan(0)))
	assert.ElementsMatch(t, numbers(2, 6), values(c.scan(1)))
	assert.Empty(t, c.scan(3))
	sample, err := c.source().Sample(t.Context(), 1)
	require.NoError(t, err)
	assert.ElementsMatch(t, numbers(4, 6), values(sample))
	assert.EqualValues(t, -1, c.committed(0))

	_, err = c.source("topics: [evnets]").Sample(t.Context(), 1)
	assert.ErrorContains(t, err, "no topic evnets")
}

func TestInspectFindsMissingTopicsAndGaps(t *testing.T) {
	t.Parallel()
	c := behindRetention(t)
	require.NoError(t, c.CreateTopic("short", 2, map[string]string{"retention.ms": "3600000", "cleanup.policy": "compact,delete"}))
	report, err := c.source("topics: ['events, short, evnets']").Inspect(t.Context())
	require.NoError(t, err)

	assert.Equal(t, []string{"evnets"}, report.Missing)
	assert.Equal(t, []kafka.Topic{
		{Name: "events", Partitions: 1, Records: 3, Lag: 3, Retention: 7 * 24 * time.Hour},
		{Name: "short", Partitions: 2, Retention: time.Hour, Compacted: true},
	}, report.Topics)
	require.Len(t, report.Gaps, 1)
	assert.ErrorContains(t, report.Gaps[0], lostOffsets)
}
