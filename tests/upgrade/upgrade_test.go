// Package upgrade holds the promise that what a release stored, and the files written for it, keep working.
package upgrade

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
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

func TestMain(m *testing.M) { chtest.Main(m) }

// site is two infobases and one local: folder. orders is read directly, and shop through Kafka.
type site struct {
	*testing.T
	source       *standin.Source
	orders, shop *workload.Workload
	broker       *kgo.Client
	sent         []*kgo.Record
	old, now     harness.Env
}

func newSite(t *testing.T, files, binary string) *site {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(2))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	s := &site{T: t, source: standin.NewStandIn(t)}
	s.broker, err = kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0))
	require.NoError(t, err)
	t.Cleanup(s.broker.Close)
	s.orders = workload.New(s.source, workload.Options{Seed: 1, Operations: 10})
	s.shop = workload.New(nil, workload.Options{Seed: 2, Operations: 10, Sink: func(events []workload.Event) {
		for _, e := range events {
			s.send(&kgo.Record{Topic: e.Topic, Key: e.Key, Value: e.Value})
		}
	}})

	shipped, err := os.ReadFile(filepath.Join(files, "pipelines", "orders.yaml"))
	require.NoError(t, err)
	dir, text := t.TempDir(), string(shipped)
	harness.WriteFile(t, dir, "orders.yaml", strings.Replace(text, "stream_snapshot: true", "stream_snapshot: true\n    batch_size: 100", 1))
	harness.WriteFile(t, dir, "shop.yaml", fmt.Sprintf("input:\n  kafka: {seed_brokers: [%q], regexp_topics_include: ['^orders\\.'], consumer_group: shop, commit_period: 100ms}\n",
		cluster.ListenAddrs()[0])+strings.Replace(text[strings.Index(text, "\npipeline:"):], "domain: orders", "domain: shop", 1))
	s.now = harness.Env{Dir: dir, Vars: map[string]string{"ORDERS_MSSQL_DSN": s.source.DSN()}}
	s.old = s.now
	s.old.Binary = binary
	return s
}

func (s *site) send(record *kgo.Record) {
	s.sent = append(s.sent, &kgo.Record{Topic: record.Topic, Key: record.Key, Value: record.Value})
	assert.NoError(s, s.broker.ProduceSync(s.Context(), record).FirstErr())
}

// open joins the embedded server that a running process has started.
func (s *site) open(process *harness.Process) *clickhouse.DB {
	process.WaitReady()
	db, err := clickhouse.Open(s.Context(), clickhouse.Config{DSN: "local:" + filepath.Join(s.now.Dir, "data")})
	require.NoError(s, err)
	return db
}

func holds(t *testing.T, db *clickhouse.DB, condition string) func() error {
	return func() error {
		var met bool
		if err := db.QueryRow(t.Context(), "SELECT toBool(ifNull("+condition+", false))").Scan(&met); err != nil || met {
			return err
		}
		return errors.New("not yet: " + condition)
	}
}

func TestTheFirstFormatOpensWholeAndStreamsOn(t *testing.T) {
	files, binary, err := harness.BuildCommit(t.Context(), harness.FormatOne)
	require.NoError(t, err)
	t.Run("pipeline files", func(t *testing.T) {
		env := harness.Env{Dir: files, Vars: map[string]string{"ORDERS_MSSQL_DSN": "sqlserver://u:p@localhost?database=d", "PAYMENTS_KAFKA_BROKERS": "localhost:9092"}}
		env.Output(t, "lint", "./pipelines/...")
		require.Contains(t, env.Output(t, "test", "./pipelines/..."), "succeeded")
	})

	s, began := newSite(t, files, binary), time.Now()
	s.orders.History(1000, began.AddDate(0, 0, -20), began)
	s.shop.History(300, began.AddDate(0, 0, -20), began.Add(-time.Hour))
	inserts := s.sent
	s.shop.Step(200)
	s.shop.NightlyDelete(began.AddDate(0, 0, -15))
	operation := s.shop.Operations()[0]
	operation.TargetMS += 700
	s.shop.SaveOperation(operation)
	s.send(&kgo.Record{Topic: inserts[0].Topic, Value: []byte(`{"not": "an event"}`)})

	// The release stores all of shop, and is killed in the middle of the snapshot of orders.
	resume := make(chan struct{})
	s.source.Control().Server.Inject(standin.Fault{Table: workload.MeasurementsTable, Skip: 6, Before: func() {
		<-resume
	}})
	shop, orders := s.old.Start(t, "-c", "shop.yaml"), s.old.Start(t, "-c", "orders.yaml")
	db := s.open(shop)
	shop.Eventually(func() error { return s.shop.Compare(t.Context(), db, "shop") })
	shop.Eventually(holds(t, db, fmt.Sprintf("(SELECT sum(next) FROM kafka_offsets FINAL) = %d", len(s.sent))))
	orders.Eventually(holds(t, db, `(SELECT count() FROM checkpoints WHERE match(state, '"rows":[1-9]\\d\\d\\b')) > 0`))
	require.NoError(t, holds(t, db, "(SELECT sum(sign) FROM measurements WHERE domain = 'orders') BETWEEN 100 AND 900")())
	report := []string{"report", "--domain", "shop", "--from", began.AddDate(0, 0, -21).Format(time.RFC3339), "--to", time.Now().Format(time.RFC3339), "--targets", "historical", "--format", "csv"}
	scores, letters := s.old.Output(t, report...), s.old.Output(t, "dead-letters", "list")
	require.Contains(t, letters, "Dead letters: 1")
	require.Regexp(t, `shop +streaming`, s.now.Output(t, "status"))
	require.Equal(t, scores, s.old.Output(t, report...), "status has left the store to the release")
	// A busy day of a domain that no longer streams.
	require.NoError(t, db.Exec(t.Context(), "INSERT INTO domain_settings SELECT * REPLACE ('past' AS domain) FROM domains LIMIT 1"))
	require.NoError(t, db.Exec(t.Context(), `INSERT INTO measurements (domain, started_at, duration_ms, sign)
		SELECT 'past', toDateTime('2026-01-15', 'UTC') + number, number % 2 * 9000, 1 FROM numbers(30000)`))
	orders.Kill()
	close(resume)
	require.Zero(t, shop.Term().Code)
	require.NoError(t, db.Close())

	// The measurements and the history of their targets. Columns may have been added at the end. No pipeline has run yet.
	was, is := strings.Split(scores, "\r\n"), strings.Split(s.now.Output(t, report...), "\r\n")
	require.Len(t, is, len(was))
	for i, line := range was {
		require.Equal(t, line, is[i][:len(line)])
	}

	shop, orders = s.now.Start(t, "-c", "shop.yaml"), s.now.Start(t, "-c", "orders.yaml")
	db = s.open(shop)
	defer func() { // The last to leave stops the embedded server, and waits for it.
		shop.Term()
		orders.Term()
		require.NoError(t, db.Close())
	}()
	pastIsScored := holds(t, db, "(SELECT count = 30000 AND apdex = 0.5 FROM apdex(since = '2026-01-01', until = '2026-02-01', group_by = [], filter = map('domain', ['past']), targets = 'current'))")
	require.NoError(t, pastIsScored())
	require.Equal(t, letters, s.now.Output(t, "dead-letters", "list"))

	s.orders.Step(100)
	s.shop.Record(s.shop.Invent(time.Now()))
	orders.Eventually(func() error { return s.orders.Compare(t.Context(), db, "orders") })
	shop.Eventually(func() error { return s.shop.Compare(t.Context(), db, "shop") })
	_, metrics := shop.Get("/metrics")
	received, err := strconv.Atoi(regexp.MustCompile(`(?m)^input_received\{.*\} (\d+)$`).FindStringSubmatch(metrics)[1])
	require.NoError(t, err)
	require.Less(t, received, len(s.sent)/10, "the offsets were kept")
	require.Contains(t, s.now.Output(t, "verify", "orders.yaml"), "equal to the source")

	// What the release's log held protects the store for good.
	require.NoError(t, db.Exec(t.Context(), "TRUNCATE TABLE measurements_changes"))
	for _, record := range inserts {
		s.send(record)
	}
	s.shop.Record(s.shop.Invent(time.Now()))
	shop.Eventually(holds(t, db, fmt.Sprintf("(SELECT sum(next) FROM kafka_offsets FINAL) = %d", len(s.sent))))
	require.NoError(t, s.shop.Compare(t.Context(), db, "shop"))

	shop.Eventually(holds(t, db, "(SELECT length(builds) FROM day_builds WHERE domain = 'past') = 3"))
	require.NoError(t, pastIsScored())
}
