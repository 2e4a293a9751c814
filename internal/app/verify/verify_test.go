package verify

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/plugins/kafka"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// asIs leads each event's image to the table t.
func asIs(_ context.Context, batch service.MessageBatch) (mapped Mapped, _ error) {
	for _, msg := range batch {
		raw, _ := msg.AsBytes()
		event, err := debezium.NewDecoder(debezium.Options{}).Decode(raw)
		if err != nil {
			return mapped, err
		}
		row := collapse.Row{JSON: event.After, Sign: 1}
		if event.Op == 'd' {
			row = collapse.Row{JSON: event.Before, Sign: -1}
		}
		row.Version = event.Position.Version(row.Sign)
		mapped.Rows = append(mapped.Rows, Row{Table: "t", Row: row})
	}
	return mapped, nil
}

const (
	sqlServer = `"commit_lsn":"00000001:00000001:0002","change_lsn":"00000001:00000001:0001","event_serial_no":1`
	later     = `"commit_lsn":"00000002:00000001:0002","change_lsn":"00000002:00000001:0001","event_serial_no":1`
)

func event(op string, id int, position string) []byte {
	return fmt.Appendf(nil, `{"op":%q,"before":{"id":%[2]d},"after":{"id":%[2]d},"source":{%s}}`, op, id, position)
}

// stored returns a job whose table has taken the events.
func stored(t *testing.T, events ...[]byte) Job {
	db := chtest.Open(t)
	require.NoError(t, db.Exec(t.Context(), "CREATE TABLE t (id Int64, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"))
	table, err := collapse.Open(t.Context(), db, "t")
	require.NoError(t, err)
	mapped, err := asIs(t.Context(), host.Messages(events))
	require.NoError(t, err)
	batch := table.NewBatch()
	for _, row := range mapped.Rows {
		require.NoError(t, batch.Add(row.Row))
	}
	require.NoError(t, table.Write(t.Context(), "", batch))
	return Job{DB: db, OwnsTables: true, Routes: []host.Route{{Table: "t"}}, Map: asIs}
}

// broker returns a topic that has taken the events, keyed by their ids, and a client of it.
func broker(t *testing.T, events ...[]byte) (host.Replayer, *kfake.Cluster, *kadm.Client) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("events"))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	admin := kadm.NewClient(client)
	_, err = admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact,delete")}, "events")
	require.NoError(t, err)
	mapped, err := asIs(t.Context(), host.Messages(events))
	require.NoError(t, err)
	for i, row := range mapped.Rows {
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Key: row.JSON, Value: events[i]}).FirstErr())
	}
	input := host.Inputs[kafka.Name]
	conf, err := input.Spec().ParseYAML(fmt.Sprintf("{seed_brokers: [%q], topics: [events], consumer_group: g}", cluster.ListenAddrs()[0]), nil)
	require.NoError(t, err)
	topics, err := input.Open(conf, host.New("test", clickhouse.Config{}))
	require.NoError(t, err)
	return topics.(host.Replayer), cluster, admin
}

func rebuilt(t *testing.T, job Job, topics host.Replayer) (ids []int64) {
	_, err := job.FromEvents(t.Context(), topics, Options{})
	require.NoError(t, err)
	require.NoError(t, job.DB.QueryRow(t.Context(), "SELECT arraySort(groupArray(id)) FROM t FINAL").Scan(&ids))
	return ids
}

func TestRebuildKeepsARowWhoseEventExpiredBeforeAnotherAtItsPosition(t *testing.T) {
	for name, c := range map[string]struct {
		events [][]byte
		want   []int64
	}{
		"a key change": {[][]byte{event("c", 1, sqlServer), event("d", 2, sqlServer)}, []int64{1}},
		"a COPY":       {[][]byte{event("c", 1, `"lsn":7`), event("c", 2, `"lsn":7`)}, []int64{1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			topics, _, admin := broker(t, c.events...)
			var expired kadm.Offsets
			expired.AddOffset("events", 0, 1, -1)
			_, err := admin.DeleteRecords(t.Context(), expired)
			require.NoError(t, err)
			require.Equal(t, c.want, rebuilt(t, stored(t, c.events...), topics))
		})
	}
}

func TestRebuildKeepsARowThatTheTableNowRefuses(t *testing.T) {
	first, second := event("c", 1, sqlServer), event("c", 2, later)
	topics, _, _ := broker(t, first, bytes.ReplaceAll(second, []byte(`"id"`), []byte(`"unknown":0,"id"`)))
	require.Equal(t, []int64{1, 2}, rebuilt(t, stored(t, first, second), topics))
}

func TestRebuildRemovesASnapshotsWrongKeyUnlessCompactionMayHaveTakenKeptHistory(t *testing.T) {
	first, second := event("r", 1, sqlServer), event("r", 2, sqlServer)
	job := stored(t, first, second, event("r", 9, sqlServer))
	job.Routes[0].KeepAge = time.Hour
	topics, _, _ := broker(t, first, second)
	require.Equal(t, []int64{1, 2}, rebuilt(t, job, topics))

	// The clean-up's delete, which keep_history holds back, replaces the row's only other event.
	topics, cluster, _ := broker(t, second, first, event("d", 1, later), event("c", 3, later))
	cluster.Compact()
	job.Map = keeping
	require.Equal(t, []int64{1, 2, 3}, rebuilt(t, job, topics))
}

// keeping holds every delete back.
func keeping(ctx context.Context, batch service.MessageBatch) (kept Mapped, _ error) {
	mapped, err := asIs(ctx, batch)
	for _, row := range mapped.Rows {
		if row.Sign == 1 {
			kept.Rows = append(kept.Rows, row)
		}
	}
	return kept, err
}

func TestABatchThatWasBeingLoggedWhenTheCheckBeganIsNoDifference(t *testing.T) {
	job := stored(t, event("c", 1, sqlServer))
	report, err := job.do(t.Context(), "log", Options{}, func(r *run) (source.Wait, error) {
		require.NoError(t, r.tables[0].exec(t.Context(), "newest", arguments{}))
		require.NoError(t, job.DB.Exec(t.Context(), "INSERT INTO t_changes SELECT 2, 1, _version, _source_time, _arrived_at FROM t_changes"))
		return source.InTurn(), job.DB.Exec(t.Context(), "INSERT INTO t VALUES (2, 1), (3, 1)")
	})
	require.NoError(t, err)
	require.Equal(t, Counts{Extra: 1}, report.Found(), "only the row that was never logged")
}
