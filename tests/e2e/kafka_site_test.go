package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// topicSite is a table of ids, a connector whose every event the test writes, and goods.yaml between them.
type topicSite struct {
	t        *testing.T
	postgres bool
	cluster  *kfake.Cluster
	client   *kgo.Client
	db       *clickhouse.DB
	env      harness.Env

	// These go into the next event. Each moves lsn and clock on.
	database string
	lsn      int
	clock    time.Time
}

func onBothDatabases(t *testing.T, test func(*topicSite)) {
	t.Parallel()
	for name, postgres := range map[string]bool{"SQL Server": false, "PostgreSQL": true} {
		t.Run(name, func(t *testing.T) { test(newTopicSite(t, postgres)) })
	}
}

func newTopicSite(t *testing.T, postgres bool) *topicSite {
	t.Parallel()
	dsn := chtest.DSN(t)
	s := &topicSite{t: t, postgres: postgres, db: chtest.Connect(t, dsn), database: "erp", lsn: 1000, clock: time.Now().Add(-time.Hour)}
	var err error
	s.cluster, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "goods"))
	require.NoError(t, err)
	t.Cleanup(s.cluster.Close)
	s.client, err = kgo.NewClient(kgo.SeedBrokers(s.cluster.ListenAddrs()...), kgo.DefaultProduceTopic("goods"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond))
	require.NoError(t, err)
	t.Cleanup(s.client.Close)
	s.exec("CREATE TABLE goods (id Int64, price UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	s.env = harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "BROKERS": s.cluster.ListenAddrs()[0]}}
	harness.WriteFile(t, s.env.Dir, "goods.yaml", `
input:
  kafka:
    seed_brokers: ['${BROKERS}']
    topics: [goods]
    consumer_group: ${GROUP:goods}
    on_gap: ${ON_GAP:stop}
    commit_period: 100ms
    topic_lag_refresh_period: 100ms
    fetch_max_wait: 100ms
pipeline:
  processors:
    - debezium_to_sign:
        epoch: ${EPOCH:0}
        places: ['${PLACES://}']
output:
  clickhouse_collapse: {table: goods, owns_table: true}
`)
	return s
}

func (s *topicSite) exec(statement string) {
	s.t.Helper()
	require.NoError(s.t, s.db.Exec(s.t.Context(), statement))
}

func span(from, to int) (ids []int) {
	for id := from; id < to; id++ {
		ids = append(ids, id)
	}
	return ids
}

func (s *topicSite) event(op, mark string, id, price int) *kgo.Record {
	position := fmt.Sprintf(`"commit_lsn":"0000002a:%08x:0002","change_lsn":"0000002a:%08[1]x:0001"`, s.lsn)
	if s.postgres {
		position = fmt.Sprintf(`"lsn":%d,"sequence":"[\"%d\",\"%[1]d\"]"`, s.lsn, s.lsn-1)
	}
	s.clock = s.clock.Add(10 * time.Millisecond)
	return &kgo.Record{Partition: int32(id % 2), Value: fmt.Appendf(nil,
		`{"before":{"id":%d},"after":{"id":%[1]d,"price":%d},"source":{"name":"shop","ts_ms":%d,"snapshot":%q,"db":%q,"schema":"dbo","table":"goods",%s},"op":%q,"ts_ms":%[3]d}`,
		id, price, s.clock.UnixMilli(), mark, s.database, position, op)}
}

func (s *topicSite) produce(records ...*kgo.Record) {
	s.t.Helper()
	time.Sleep(2 * time.Millisecond) // Records are stamped to the millisecond.
	require.NoError(s.t, s.client.ProduceSync(s.t.Context(), records...).FirstErr())
}

// change sends a transaction for each id.
func (s *topicSite) change(op string, price int, ids ...int) {
	var records []*kgo.Record
	for _, id := range ids {
		s.lsn++
		records = append(records, s.event(op, "false", id, price))
	}
	s.produce(records...)
}

func (s *topicSite) snapshotOf(price int, ids ...int) (records []*kgo.Record) {
	s.lsn++
	for i, id := range ids {
		mark := "true"
		switch i {
		case 0:
			mark = "first"
		case len(ids) - 1:
			mark = "last"
		}
		records = append(records, s.event("r", mark, id, price))
	}
	return records
}

func (s *topicSite) start() *harness.Process { return s.env.Start(s.t, "-c", "goods.yaml") }

func (s *topicSite) stops(cause string) {
	s.t.Helper()
	result := s.start().Wait()
	require.Equal(s.t, 1, result.Code)
	require.Contains(s.t, result.Stderr, cause)
}

func (s *topicSite) holds(price int, ids []int) error {
	var got []int64
	var others uint64
	err := s.db.QueryRow(s.t.Context(), "SELECT arraySort(groupArray(id)), countIf(price != ?) FROM goods FINAL", price).Scan(&got, &others)
	if err == nil && (others > 0 || !slices.EqualFunc(got, ids, func(a int64, b int) bool { return int(a) == b })) {
		err = fmt.Errorf("the table has %v, of which %d have another price than %d", got, others, price)
	}
	return err
}

func (s *topicSite) doubts() string {
	all, err := doubt.List(s.t.Context(), s.db)
	require.NoError(s.t, err)
	var kinds []string
	for _, d := range all {
		kinds = append(kinds, d.Kind)
	}
	return strings.Join(kinds, " ")
}

func (s *topicSite) caughtUp() error {
	admin, group := kadm.NewClient(s.client), s.env.Vars["GROUP"]
	if group == "" {
		group = "goods"
	}
	ends, err := admin.ListEndOffsets(s.t.Context(), "goods")
	commits, _ := admin.FetchOffsets(s.t.Context(), group)
	ends.Each(func(end kadm.ListedOffset) {
		if commit, ok := commits.Lookup("goods", end.Partition); !ok || commit.At != end.Offset {
			err = errors.New("the group is behind")
		}
	})
	return err
}

// await waits until the topic is read, and the table has those rows under those doubts.
func (s *topicSite) await(process *harness.Process, doubts string, price int, ids []int) {
	s.t.Helper()
	process.Eventually(func() error {
		if err := s.caughtUp(); err != nil {
			return err
		}
		if got := s.doubts(); got != doubts {
			return fmt.Errorf("the doubts are %q", got)
		}
		return s.holds(price, ids)
	})
}

// run is await in a run of its own.
func (s *topicSite) run(doubts string, price int, ids []int) {
	s.t.Helper()
	process := s.start()
	s.await(process, doubts, price, ids)
	require.Zero(s.t, process.Term().Code)
	require.NoError(s.t, s.holds(price, ids))
}

// restored stores the rows 0 to 99, and then restores a backup that has only the first 60.
func (s *topicSite) restored() {
	s.change("c", 1, span(0, 60)...)
	backup := s.lsn
	s.lsn += 1000
	s.change("c", 1, span(60, 100)...)
	s.change("u", 1, span(0, 60)...)
	s.run("", 1, span(0, 100))
	s.lsn = backup
}

// survivesReplays reads the topic again in each way that there is.
func (s *topicSite) survivesReplays(price int, ids []int) {
	s.t.Helper()
	s.env.Output(s.t, "rebuild", "goods.yaml")
	require.NoError(s.t, s.holds(price, ids), "after a rebuild")
	s.env.Vars["GROUP"] = "anew"
	s.run("", price, ids)
}
