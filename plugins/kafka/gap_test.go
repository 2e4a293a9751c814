package kafka

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

// behindRetention returns a cluster whose group stopped at offset 3, and whose log starts at 7.
func behindRetention(t *testing.T) *cluster {
	c := newCluster(t, 1)
	c.produce("events", 0, numbers(0, 3)...)
	m := c.member()
	m.drain(3)
	m.stop()
	c.produce("events", 0, numbers(3, 10)...)
	require.NoError(t, c.DeleteRecords("events", 0, 7))
	return c
}

const lostOffsets = "retention removed offsets 3 to 6 of events partition 0 before group readers read them"

func TestOffsetsThatRetentionPassedStopThePipelineUntilSkipped(t *testing.T) {
	t.Parallel()
	c := behindRetention(t)
	m := c.member()
	err := m.failure()
	assert.ErrorContains(t, err, lostOffsets)
	assert.ErrorContains(t, err, "on_gap: skip")
	m.stop()
	assert.EqualValues(t, 3, c.committed(0))

	assert.Equal(t, numbers(7, 10), c.member("on_gap: skip").drain(3))
	c.awaitCommit(0, 10)
}

func TestAGapIsNoticedWhenKafkaHasAlsoForgottenTheGroup(t *testing.T) {
	t.Parallel()
	c := behindRetention(t)
	_, err := kadm.NewClient(c.client).DeleteGroup(t.Context(), "readers")
	require.NoError(t, err)

	assert.ErrorContains(t, c.member().failure(), lostOffsets)
	assert.Equal(t, numbers(7, 10), c.member("consumer_group: new").drain(3), "a new group has lost nothing")
}

func TestRetentionThatOvertakesARunningReaderIsAGap(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	for _, value := range numbers(0, 20) {
		c.produce("events", 0, value)
	}
	m := c.member("max_batch_size: 1", "max_in_flight: 1", "fetch_max_partition_bytes: 1B")
	d := m.next()
	require.NoError(t, c.DeleteRecords("events", 0, 15))

	var err error
	for n := 0; err == nil; n++ {
		require.Equal(t, numbers(n, n+1), d.values, "nothing may be skipped")
		d.ack(nil)
		d, err = m.tryNext(patience)
	}
	assert.ErrorContains(t, err, "to 14 of events partition 0")
}

func TestATopicRecreatedUnderAReaderIsAGap(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.produce("events", 0, numbers(0, 5)...)
	m := c.member()
	m.drain(5)
	eventually(t, func(ct *assert.CollectT) {
		copied, _ := m.bookkeeper.Recall(t.Context())
		assert.EqualValues(ct, 5, copied[kafka.Partition{Topic: "events"}].Next)
	})

	require.NoError(t, c.DeleteTopic("events"))
	require.NoError(t, c.CreateTopic("events", 1, nil))
	assert.ErrorContains(t, m.failure(), "up to offset 5, and the topic has been re-created")
}

func TestAnotherReplicaGetsTheLatestRecordsAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	join := func(replica string) member {
		m := c.member()
		m.pipeline.SetReplica(replica)
		return m
	}
	c.produce("events", 0, numbers(0, 4)...)
	m := join("first")
	m.drain(4)
	m.stop()

	c.produce("events", 0, "4")
	m = join("first")
	assert.Equal(t, []string{"4"}, m.drain(1), "a restart on the same replica repeats nothing")

	m.pipeline.SetReplica("second")
	assert.Equal(t, numbers(0, 5), m.drain(5), "a switch while running")
	m.stop()

	require.NoError(t, c.DeleteRecords("events", 0, 2))
	assert.Equal(t, numbers(2, 5), join("first").drain(3), "a switch while stopped, back to the start of the log at most")
}

// slowLedger takes long over offset 2, and stores it even if the caller has given up, as ClickHouse may.
type slowLedger struct {
	held   chan struct{}
	writes sync.WaitGroup
	next   atomic.Int64
}

func (*slowLedger) Recall(context.Context) (map[kafka.Partition]kafka.Stored, error) {
	return map[kafka.Partition]kafka.Stored{}, nil
}

func (l *slowLedger) Keep(ctx context.Context, offsets map[kafka.Partition]kafka.Stored) error {
	next, stored := offsets[kafka.Partition{Topic: "events"}].Next, make(chan struct{})
	l.writes.Go(func() {
		if next == 2 {
			close(l.held)
			time.Sleep(300 * time.Millisecond)
		}
		l.next.Store(next)
		close(stored)
	})
	select {
	case <-stored:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func TestACommitThatAStopOverlapsCannotUndoTheLastOne(t *testing.T) {
	t.Parallel()
	c, ledger := newCluster(t, 1), &slowLedger{held: make(chan struct{})}
	m := c.member()
	m.started, m.config.Ledger = true, ledger
	c.produce("events", 0, numbers(0, 2)...)
	m.drain(2)
	<-ledger.held
	c.produce("events", 0, numbers(2, 4)...)
	m.drain(2)
	m.stop()
	ledger.writes.Wait()
	assert.EqualValues(t, 4, ledger.next.Load())
}
