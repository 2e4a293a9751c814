package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

const paymentsTopic = "payments.erp.dbo._InfoRg4821"

// keylessHistory changes a few rows many times over, and deals the events out to six partitions in
// turn: the changes of one row reach different processes, in any order.
type keylessHistory struct {
	t      *testing.T
	client *kgo.Client
	random *rand.Rand
	lsn    int
	// durations holds the live rows, by session.
	durations map[int64]int64
}

func (h *keylessHistory) write(n int) {
	row := func(session int64) string {
		duration, live := h.durations[session]
		if !live {
			return "null"
		}
		return fmt.Sprintf(`{"_Fld4822RRef":"pqy0Lplk6YQR71NA+RmpnQ==","_Fld4823":"63860127806052","_Fld4824":"%d","_Fld4826":"%d.000",`+
			`"_Fld4827":"1","_Fld4828":"","_Fld4829":1724531006000,"_Fld4831":"u","_Fld4833":"AA=="}`, session, duration/1000)
	}
	var records []*kgo.Record
	for range n {
		session := h.random.Int64N(500)
		before, op := row(session), "c"
		h.durations[session] = 1000 * (1 + h.random.Int64N(3))
		if before != "null" {
			if op = "u"; h.random.IntN(2) == 0 {
				op = "d"
				delete(h.durations, session)
			}
		}
		h.lsn++
		records = append(records, &kgo.Record{Topic: paymentsTopic, Partition: int32(h.lsn % 6), Value: fmt.Appendf(nil,
			`{"before":%s,"after":%s,"op":%q,"source":{"table":"_InfoRg4821","commit_lsn":"0000002a:%08x:0002","change_lsn":"0000002a:%08[4]x:0001"}}`,
			before, row(session), op, h.lsn)})
	}
	require.NoError(h.t, h.client.ProduceSync(h.t.Context(), records...).FirstErr())
}

func (h *keylessHistory) storedIn(db *clickhouse.DB) error {
	var (
		stored map[int64]int64
		rows   uint64
		exact  bool
	)
	err := db.QueryRow(h.t.Context(), `SELECT mapFromArrays(groupArray(session), groupArray(duration_ms)), count(), toBool(min(net = 1))
		FROM (SELECT session, duration_ms, sum(sign) AS net FROM measurements GROUP BY ALL HAVING net != 0)`).Scan(&stored, &rows, &exact)
	if err == nil && (!exact || rows != uint64(len(h.durations)) || !maps.Equal(stored, h.durations)) {
		return fmt.Errorf("%d stored rows (each with net sign 1: %t) differ from the %d of the source", rows, exact, len(h.durations))
	}
	return err
}

func TestThreeProcessesInAGroupEndWithTheExactTableThoughOneIsKilled(t *testing.T) {
	long(t)
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.SeedTopics(6, paymentsTopic), kfake.SeedTopics(1, "payments.erp.dbo._Reference58"), kfake.GroupMinSessionTimeout(0))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	history := &keylessHistory{t: t, client: client, random: rand.New(rand.NewPCG(3, 6)), durations: map[int64]int64{}}

	shipped, err := os.ReadFile(harness.Root("pipelines", "payments.yaml"))
	require.NoError(t, err)
	const hasty = "  kafka:\n    session_timeout: 2s\n    heartbeat_interval: 200ms\n    topic_lag_refresh_period: 200ms\n    max_batch_size: 500\n"
	pipeline := harness.WriteFile(t, t.TempDir(), "payments.yaml", strings.NewReplacer("  kafka:\n", hasty, "        year_offset:", "        keep_history: false\n        year_offset:").Replace(string(shipped)))
	dsn := chtest.DSN(t)
	db := chtest.Connect(t, dsn)
	env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "PAYMENTS_KAFKA_BROKERS": strings.Join(cluster.ListenAddrs(), ",")}}

	storing := regexp.MustCompile(`(?m)^output_sent\S* [1-9]`)
	start := func() *harness.Process {
		p := env.Start(t, "-c", pipeline)
		p.Eventually(func() error {
			history.write(60)
			if _, metrics := p.Get("/metrics"); !storing.MatchString(metrics) {
				return fmt.Errorf("process %d has stored nothing", p.PID())
			}
			return nil
		})
		return p
	}
	members := []*harness.Process{start(), start(), start()}

	history.write(3000)
	members[1].Kill()
	history.write(1000)
	members[1] = start()
	history.write(1000)

	caughtUp := regexp.MustCompile(`(?m)^apdex_stream_kafka_lag\{domain="payments".*\} 0$`)
	behind := regexp.MustCompile(`(?m)^apdex_stream_kafka_lag\{.*\} [1-9]`)
	harness.Eventually(t, func() error { return history.storedIn(db) })
	for _, p := range members {
		p.Eventually(func() error {
			if _, metrics := p.Get("/metrics"); behind.MatchString(metrics) || !caughtUp.MatchString(metrics) {
				return fmt.Errorf("process %d is behind", p.PID())
			}
			return nil
		})
	}
	for _, p := range members {
		assert.Zero(t, p.Term().Code)
	}
	assert.NoError(t, history.storedIn(db), "what was delivered again after the kill changed the table")
}
