package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestFaultsOnTheKafkaRouteLeaveClickHouseEqualToTheSource(t *testing.T) {
	t.Parallel()
	connector := newFaultConnector(t)
	r := &kafkaRun{faultRun: newFaultRun(t, connector.send), connector: connector}
	r.env.Vars["BROKERS"] = connector.address
	r.usePipeline(func(shipped string) string {
		_, rest, _ := strings.Cut(shipped, "\npipeline:")
		return `
input:
  kafka:
    seed_brokers: ['${BROKERS}']
    regexp_topics_include: ['^orders\.']
    consumer_group: orders
    max_batch_size: 150
    commit_period: 300ms
    session_timeout: 1s
    rebalance_timeout: 2s
    heartbeat_interval: 100ms
    fetch_max_wait: 100ms
    topic_lag_refresh_period: 200ms
    on_gap: ${ON_GAP:stop}
pipeline:` + rest
	})
	r.run(slices.Concat(r.commonFaults(), r.faults(), r.historyFaults()))
}

type kafkaRun struct {
	*faultRun
	connector           *faultConnector
	recreations, copies int
}

func (r *kafkaRun) faults() []fault {
	return []fault{
		{name: "Kafka connection cut in mid result", strike: func() {
			cut := make(chan struct{})
			r.connector.cut.Store(&cut)
			awaitFault(r.t, cut)
		}},
		{name: "Debezium restarts and repeats events", strike: func() { r.connector.repeat(50 + r.random.IntN(200)) }},
		{name: "new snapshot, with kill -9 of the pipeline", heals: true, rare: true, strike: func() {
			r.infobase.Snapshot()
			r.atWrite(r.process.Kill)
			r.start()
		}},
		{name: "new snapshot, with kill -9 of ClickHouse", heals: true, rare: true, strike: func() {
			r.infobase.Snapshot()
			r.atWrite(nil)
			r.killEngine()
		}},
		{name: "clean-up before Debezium has read", heals: true, rare: true, strike: func() { r.gap(r.source.Control().CleanUpAll) }},
		{name: "restructuring", heals: true, strike: func() {
			r.gap(func() {
				r.source.Control().Restructure(workload.MeasurementsTable)
				r.source.EnableCDC(workload.MeasurementsTable)
			})
		}},
		{name: "restore", heals: true, rare: true, strike: func() { r.restore(false) }},
		{name: "restore while the pipeline is stopped", heals: true, rare: true, strike: func() { r.restore(true) }},
		{name: "reset of the group after a restore", heals: true, strike: func() {
			r.restore(r.random.IntN(2) == 0)
			require.Zero(r.t, r.process.Term().Code)
			r.resetGroup()
			r.start()
		}},
		{name: "re-created topic that grows past the old offset", heals: true, strike: r.recreateTopic},
		{name: "events from another database", heals: true, strike: r.otherDatabase},
		{name: "a stretch of Avro", heals: true, strike: r.avro},
	}
}

// gap makes Debezium miss changes, which the topics do not show. What follows is the operator's part.
func (r *kafkaRun) gap(cause func()) {
	r.unheard(cause)
	if r.random.IntN(2) == 0 {
		r.env.Output(r.t, "resync", r.file)
		r.heal()
		return
	}
	r.infobase.Snapshot()
	result := r.env.Run(r.t, "verify", "--repair", "--source", r.source.DSN(), r.file)
	require.Contains(r.t, []int{0, 1}, result.Code, "%s%s", result.Stdout, result.Stderr)
}

func (r *kafkaRun) unheard(cause func()) {
	r.connector.down.Store(true)
	r.infobase.Step(30)
	cause()
	r.connector.down.Store(false)
}

func (r *kafkaRun) inDoubt() bool {
	doubts, err := doubt.List(r.t.Context(), r.settled)
	require.NoError(r.t, err)
	return len(doubts) > 0
}

func (r *kafkaRun) awaitDoubt(want bool) {
	r.t.Helper()
	r.process.Eventually(func() error {
		if r.inDoubt() != want {
			return fmt.Errorf("in doubt: %t", !want)
		}
		return nil
	})
}

// heal has the connector take a snapshot. The table must be right as soon as it is no longer in doubt.
func (r *kafkaRun) heal() {
	r.awaitDoubt(true)
	r.stopTraffic()
	r.infobase.Snapshot()
	r.awaitDoubt(false)
	require.NoError(r.t, r.compare())
	r.startTraffic()
}

// requireStop waits for the pipeline to end by itself.
func (r *kafkaRun) requireStop(cause string) {
	r.t.Helper()
	result := r.process.Wait()
	require.Equal(r.t, 1, result.Code)
	require.Contains(r.t, result.Stderr, cause)
}

// skipOnce runs the pipeline with on_gap: skip until it is healed.
func (r *kafkaRun) skipOnce() {
	r.env.Vars["ON_GAP"] = "skip"
	r.start()
	delete(r.env.Vars, "ON_GAP")
	r.heal()
	require.Zero(r.t, r.process.Term().Code)
	r.start()
}

func (r *kafkaRun) restore(stopped bool) {
	backup := r.infobase.Backup()
	r.infobase.Step(40)
	r.stopTraffic()
	r.process.Eventually(r.compare)
	if stopped {
		require.Zero(r.t, r.process.Term().Code)
	}
	r.infobase.Restore(backup)
	r.connector.forget()
	r.startTraffic()
	r.infobase.Step(10)
	if stopped {
		r.start()
	}
	r.requireStop("accept-restore")
	r.env.Output(r.t, "accept-restore", r.file)
	r.start()
	r.heal()
}

// resetGroup waits for the session of a killed member to end.
func (r *kafkaRun) resetGroup() {
	harness.Eventually(r.t, func() error {
		deleted, err := kadm.NewClient(r.connector.producer).DeleteGroup(r.t.Context(), "orders")
		return errors.Join(err, deleted.Err)
	})
}

func (r *kafkaRun) recreateTopic() {
	require.Zero(r.t, r.process.Term().Code)
	r.infobase.Step(30)
	r.stopTraffic()
	topic, producer := workload.Topic(workload.MeasurementsTable), r.connector.producer
	old, err := kadm.NewClient(producer).ListEndOffsets(r.t.Context(), topic)
	require.NoError(r.t, err)
	require.NoError(r.t, errors.Join(r.connector.cluster.DeleteTopic(topic), r.connector.cluster.CreateTopic(topic, 3, nil)))
	producer.PurgeTopicsFromClient(topic)
	r.connector.forget()
	// Every other time, or the topic would only ever grow.
	if r.recreations++; r.recreations%2 == 1 {
		var tombstones []workload.Event
		old.Each(func(o kadm.ListedOffset) {
			for range o.Offset * 3 / 2 {
				tombstones = append(tombstones, workload.Event{Topic: topic, Key: fmt.Append(nil, len(tombstones))})
			}
		})
		r.connector.produce(tombstones)
	}
	r.startTraffic()
	r.start()
	r.requireStop("re-created")
	r.skipOnce()
}

// otherDatabase has a copy of the infobase, whose topic matches the pipeline's pattern, delete a live row.
func (r *kafkaRun) otherDatabase() {
	require.Zero(r.t, r.process.Term().Code)
	r.copies++
	topic := fmt.Sprintf("orders.copy%d.%s", r.copies, workload.MeasurementsTable)
	require.NoError(r.t, r.connector.cluster.CreateTopic(topic, 1, nil))
	r.infobase.Record(r.infobase.Invent(time.Now()))
	insert := r.connector.last(`"op":"c"`)
	insert.Topic, insert.Value = topic, []byte(strings.NewReplacer(
		`"before":`, `"after":`, `"after":`, `"before":`, `"op":"c"`, `"op":"d"`, `"db":"infobase"`, `"db":"copy"`, `"commit_lsn":"0`, `"commit_lsn":"1`,
	).Replace(string(insert.Value)))
	r.connector.produce([]workload.Event{insert})
	r.start()
	r.requireStop("orders/copy/dbo")
	require.NoError(r.t, r.connector.cluster.DeleteTopic(topic))
	r.connector.producer.PurgeTopicsFromClient(topic)
	r.start()
}

func (r *kafkaRun) avro() {
	r.unheard(func() {
		message := workload.Event{Topic: workload.Topic(workload.MeasurementsTable), Key: []byte("key"), Value: []byte("\x00\x00\x00\x00\x07\x02\x10avro")}
		r.connector.produce(slices.Repeat([]workload.Event{message}, 30))
	})
	r.requireStop("JsonConverter")
	r.skipOnce()
	// The first few may have come alone, as a stray message does.
	require.NoError(r.t, r.settled.Exec(r.t.Context(), "ALTER TABLE dead_letters DELETE WHERE reason LIKE '%Avro%' SETTINGS mutations_sync = 1"))
}

// faultConnector plays Debezium and its broker. Keys are spread over three partitions.
type faultConnector struct {
	t        *testing.T
	address  string
	cluster  *kfake.Cluster
	producer *kgo.Client
	down     atomic.Bool
	// cut, when set, is closed once an answer with events has been cut in half.
	cut atomic.Pointer[chan struct{}]

	mu     sync.Mutex
	recent []workload.Event
}

func newFaultConnector(t *testing.T) *faultConnector {
	c := &faultConnector{t: t}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second),
		kfake.SeedTopics(3, workload.Topic(workload.MeasurementsTable), workload.Topic(workload.OperationsTable)),
		kfake.ListenFn(func(network, address string) (net.Listener, error) {
			listener, err := net.Listen(network, address)
			return cuttingListener{listener, c}, err
		}))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	c.cluster, c.address = cluster, cluster.ListenAddrs()[0]
	c.producer, err = kgo.NewClient(kgo.SeedBrokers(c.address), kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerBatchCompression(kgo.NoCompression()))
	require.NoError(t, err)
	t.Cleanup(c.producer.Close)
	return c
}

func (c *faultConnector) send(events []workload.Event) {
	if c.down.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = append(c.recent[max(0, len(c.recent)-1000):], events...)
	c.produce(events)
}

// repeat sends the last n events again, as a connector does that died before it saved its offset.
func (c *faultConnector) repeat(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.produce(c.recent[max(0, len(c.recent)-n):])
}

// last returns the latest event of the register that holds a text.
func (c *faultConnector) last(text string) workload.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range slices.Backward(c.recent) {
		if e.Topic == workload.Topic(workload.MeasurementsTable) && bytes.Contains(e.Value, []byte(text)) {
			return e
		}
	}
	require.FailNow(c.t, "no event has "+text)
	return workload.Event{}
}

// forget is the reset of the connector's offsets.
func (c *faultConnector) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = nil
}

func (c *faultConnector) produce(events []workload.Event) {
	var records []*kgo.Record
	for _, e := range events {
		records = append(records, &kgo.Record{Topic: e.Topic, Key: e.Key, Value: e.Value})
	}
	assert.NoError(c.t, c.producer.ProduceSync(context.Background(), records...).FirstErr())
}

type cuttingListener struct {
	net.Listener
	connector *faultConnector
}

func (l cuttingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return cuttingConn{conn, l.connector}, err
}

type cuttingConn struct {
	net.Conn
	connector *faultConnector
}

func (c cuttingConn) Write(answer []byte) (int, error) {
	if !strings.Contains(string(answer), `"commit_lsn"`) {
		return c.Conn.Write(answer)
	}
	cut := c.connector.cut.Swap(nil)
	if cut == nil {
		return c.Conn.Write(answer)
	}
	defer close(*cut)
	n, _ := c.Conn.Write(answer[:len(answer)/2])
	_ = c.Close()
	return n, net.ErrClosed
}
