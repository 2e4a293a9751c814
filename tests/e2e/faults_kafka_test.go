package e2e

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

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
    commit_period: 500ms
    session_timeout: 1s
    rebalance_timeout: 2s
    heartbeat_interval: 100ms
    fetch_max_wait: 100ms
pipeline:` + strings.Replace(rest, "debezium_to_sign: {}", "debezium_to_sign:\n        epoch: ${EPOCH:0}", 1)
	})
	r.run(append(r.commonFaults(), r.faults()...))
}

type kafkaRun struct {
	*faultRun
	connector *faultConnector
	epoch     int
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
		{name: "restore", heals: true, strike: r.restore},
	}
}

// gap makes Debezium miss changes. What follows is the operator's part on this route.
func (r *kafkaRun) gap(cause func()) {
	r.connector.down.Store(true)
	r.infobase.Step(30)
	cause()
	r.connector.down.Store(false)
	r.snapshotAndRepair()
}

// snapshotAndRepair needs both steps, since a snapshot says nothing of the rows that are gone.
func (r *kafkaRun) snapshotAndRepair() {
	r.infobase.Snapshot()
	result := r.env.Run(r.t, "verify", "--repair", "--source", r.source.DSN(), r.file)
	require.Contains(r.t, []int{0, 1}, result.Code, "%s%s", result.Stdout, result.Stderr)
}

func (r *kafkaRun) restore() {
	backup := r.infobase.Backup()
	r.infobase.Step(20)
	r.stopTraffic()
	r.process.Eventually(r.compare)
	require.Zero(r.t, r.process.Term().Code)

	r.infobase.Restore(backup)
	r.connector.forget()
	r.epoch++
	r.env.Vars["EPOCH"] = strconv.Itoa(r.epoch)
	r.start()
	r.startTraffic()
	r.snapshotAndRepair()
}

// faultConnector plays Debezium and its broker. Keys are spread over three partitions.
type faultConnector struct {
	t        *testing.T
	address  string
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
	c.address = cluster.ListenAddrs()[0]
	c.producer, err = kgo.NewClient(kgo.SeedBrokers(c.address), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))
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
