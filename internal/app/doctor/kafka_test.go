package doctor_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/tests/workload"
)

type brokers struct {
	*site
	cluster *kfake.Cluster
	admin   *kadm.Client
}

func onKafka(t *testing.T, topicConfig map[string]*string) brokers {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("changes"), kgo.ProducerLinger(0))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	b := brokers{newSite(t), cluster, kadm.NewClient(client)}
	_, err = b.admin.CreateTopic(t.Context(), 1, 1, topicConfig, "changes")
	require.NoError(t, err)
	for _, e := range events(func(*workload.Measurement) {}) {
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Key: e.Key, Value: e.Value}).FirstErr())
	}
	b.setInput(fmt.Sprintf("kafka: {seed_brokers: [%q], topics: [changes], consumer_group: readers}", cluster.ListenAddrs()[0]))
	return b
}

func TestHealthyTopicsAreSampledWithoutCommitting(t *testing.T) {
	b := onKafka(t, nil)
	requireHealthy(t, b.check())
	groups, err := b.admin.ListGroups(t.Context())
	require.NoError(t, err)
	require.Empty(t, groups)
}

func TestMissingTopicsAndBrokersAreNamed(t *testing.T) {
	b := onKafka(t, nil)
	b.edit("[changes]", "[changes, profiles]")
	requireFinding(t, b.check(), warning, "topic", "no topic profiles")
	b.edit("changes, ", "")
	requireFinding(t, b.check(), problem, "topic", "no topic profiles")
	b.cluster.Close()
	requireFinding(t, b.check(), problem, "connection", "seed_brokers")
}

func TestTopicsThatCanLoseChangesAreWarnedOf(t *testing.T) {
	report := onKafka(t, map[string]*string{"retention.ms": new("21600000"), "cleanup.policy": new("compact,delete")}).check()
	requireFinding(t, report, warning, "retention", "for 6 hours")
	requireFinding(t, report, warning, "compaction", "cleanup.policy")
}

func TestOffsetsThatRetentionHasPassedAreAProblem(t *testing.T) {
	b := onKafka(t, nil)
	at := func(offset int64) (offsets kadm.Offsets) {
		offsets.AddOffset("changes", 0, offset, -1)
		return offsets
	}
	require.NoError(t, b.admin.CommitAllOffsets(t.Context(), "readers", at(3)))
	_, err := b.admin.DeleteRecords(t.Context(), at(10))
	require.NoError(t, err)
	requireFinding(t, b.check(), problem, "offsets", "offsets 3 to 9")
}
