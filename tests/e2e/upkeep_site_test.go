package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// upkeepSite is an infobase, its pipeline file orders.yaml and a ClickHouse database, for the commands
// that look after them.
type upkeepSite struct {
	t        *testing.T
	now      time.Time
	source   *standin.Source
	infobase *workload.Workload
	db       *clickhouse.DB
	env      harness.Env
	// input replaces the shipped file's, and broker is set when it is Kafka.
	input  string
	broker *kgo.Client
	// silenced makes the connector lose events.
	silenced bool
}

const aDay = 24 * time.Hour

const keepHistory = "time_zone: UTC\n        keep_history: {older_than: 30d}"

func newUpkeepSite(t *testing.T, viaKafka bool) *upkeepSite {
	dsn := chtest.DSN(t)
	s := &upkeepSite{t: t, now: time.Now().UTC().Truncate(time.Second), source: standin.New(t), db: chtest.Connect(t, dsn)}
	s.env = harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "ORDERS_MSSQL_DSN": s.source.DSN()}}
	options := workload.Options{Seed: 5, Operations: 12}
	if viaKafka {
		options.Sink = s.startBroker()
	}
	s.infobase = workload.New(s.source, options)
	s.edit()
	return s
}

func (s *upkeepSite) startBroker() func([]workload.Event) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1))
	require.NoError(s.t, err)
	s.t.Cleanup(cluster.Close)
	s.broker, err = kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0))
	require.NoError(s.t, err)
	s.t.Cleanup(s.broker.Close)
	s.input = fmt.Sprintf("input:\n  kafka: {seed_brokers: [%q], regexp_topics_include: ['^orders\\.'], consumer_group: orders, commit_period: 100ms, fetch_max_wait: 100ms}\n", cluster.ListenAddrs()[0])
	return func(events []workload.Event) {
		var records []*kgo.Record
		for _, e := range events {
			records = append(records, &kgo.Record{Topic: e.Topic, Key: e.Key, Value: e.Value})
		}
		if !s.silenced {
			assert.NoError(s.t, s.broker.ProduceSync(s.t.Context(), records...).FirstErr())
		}
	}
}

// edit writes the shipped file with each old text replaced by the new one after it.
func (s *upkeepSite) edit(oldNew ...string) {
	shipped, err := os.ReadFile(harness.Root("pipelines", "orders.yaml"))
	require.NoError(s.t, err)
	text := string(shipped)
	if s.input != "" {
		text = s.input + text[strings.Index(text, "\npipeline:"):]
	}
	for i := 0; i < len(oldNew); i += 2 {
		require.Contains(s.t, text, oldNew[i])
	}
	harness.WriteFile(s.t, s.env.Dir, "orders.yaml", strings.NewReplacer(oldNew...).Replace(text))
}

func (s *upkeepSite) start() *harness.Process {
	s.source.WaitCaptured()
	return s.env.Start(s.t, "-c", "orders.yaml")
}

// load runs the pipeline until it has stored that many measurements and the whole catalog.
func (s *upkeepSite) load(measurements int) *harness.Process {
	process := s.start()
	s.awaitStored(process, measurements)
	return process
}

func (s *upkeepSite) awaitStored(process *harness.Process, measurements int) {
	process.Eventually(func() error {
		var stored, operations int64
		err := s.db.QueryRow(s.t.Context(), "SELECT sum(sign), toInt64(assumeNotNull((SELECT sum(sign) FROM operations))) FROM measurements").Scan(&stored, &operations)
		if err == nil && (int(stored) != measurements || int(operations) != len(s.infobase.Operations())) {
			err = fmt.Errorf("%d of %d measurements and %d operations are stored", stored, measurements, operations)
		}
		return err
	})
}

// awaitSnapshots waits for the checkpoint to call both snapshots done, which it does some time after
// their last row is stored.
func (s *upkeepSite) awaitSnapshots(process *harness.Process) {
	process.Eventually(func() error {
		var done bool
		return s.db.QueryRow(s.t.Context(), `SELECT true FROM checkpoints WHERE countSubstrings(state, '"phase":"done"') >= 2 LIMIT 1`).Scan(&done)
	})
}

// stop ends a pipeline once its checkpoint says all that it has stored.
func (s *upkeepSite) stop(process *harness.Process) {
	if s.broker == nil {
		s.awaitSnapshots(process)
	}
	require.Zero(s.t, process.Term().Code)
}

func (s *upkeepSite) exec(statements ...string) {
	for _, statement := range statements {
		require.NoError(s.t, s.db.Exec(s.t.Context(), statement), statement)
	}
}

func (s *upkeepSite) count(query string) (n int) {
	var value int64
	require.NoError(s.t, s.db.QueryRow(s.t.Context(), "SELECT toInt64(assumeNotNull(("+query+")))").Scan(&value))
	return int(value)
}

// expect runs a command that must exit with a status, and returns all that it printed.
func (s *upkeepSite) expect(status int, args ...string) string {
	s.t.Helper()
	result := s.env.Run(s.t, args...)
	require.Equal(s.t, status, result.Code, "%s%s", result.Stdout, result.Stderr)
	return result.Stdout + result.Stderr
}

func (s *upkeepSite) requireExact() {
	s.t.Helper()
	require.NoError(s.t, s.infobase.Compare(s.t.Context(), s.db, "orders"))
}

// record writes a measurement for each session, recorded that long ago.
func (s *upkeepSite) record(age time.Duration, sessions ...int64) {
	for _, session := range sessions {
		m := s.infobase.Invent(s.now.Add(-age))
		m.Session, m.User, m.DurationMS, m.Weight = session, "Иванов", 1500, 1
		s.infobase.Record(m)
	}
}
