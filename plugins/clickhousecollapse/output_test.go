package clickhousecollapse

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	_ "github.com/apdex-stream/apdex-stream/plugins/kafka" // Some messages have its metadata.
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestBadRowsBecomeOneLetterEachAndTheRestIsStored(t *testing.T) {
	t.Parallel()
	dsn := chtest.HTTPDSN(t)
	db, o := withTable(t, dsn), start(t, chtest.OverTLS(t, dsn), "table: t")

	failed := with(put(1, 2, 1), change.MetaEvent, &change.Event{Raw: []byte("the event")})
	failed.SetError(errors.New("masking failed"))
	tooBig := with(with(put(1, 3, 256), "kafka_topic", "shop.goods"), "kafka_position", "2:41")
	unversioned := put(1, 5, 1)
	unversioned.MetaDelete(change.MetaVersion)
	for range 2 {
		write(t, o, put(1, 1, 1), failed, tooBig, service.NewMessage([]byte(`{"id":4,"v":1}`)), unversioned, with(put(1, 6, 1), change.MetaSign, "1"))
	}

	require.Equal(t, []string{"(1,1,1)", "(6,1,1)"}, net(t, db))
	require.Equal(t, []string{"(4)"}, column(t, db, "SELECT count() FROM dead_letters"))
	want := map[string][2]string{
		"the event":        {"masking failed", "commit 00000000:00000000:0001"},
		`{"id":3,"v":256}`: {"column v UInt8 of t: 256 is out of range", "topic shop.goods, partition 2, offset 41"},
		`{"id":4,"v":1}`:   {"no metadata sign", ""},
		`{"id":5,"v":1}`:   {"no metadata version", ""},
	}
	for _, letter := range buried(t, db) {
		require.Contains(t, want, letter.Raw)
		require.Contains(t, letter.Reason, want[letter.Raw][0])
		require.Equal(t, want[letter.Raw][1], letter.Origin)
		require.Equal(t, "shop", letter.Pipeline)
	}
}

func TestAThousandFailuresInARowStopThePipelineWithoutDraining(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db, o := withTable(t, dsn), start(t, dsn, "table: t\ndisjoint_sources: true")
	bad := func(from, n int) (batch service.MessageBatch) {
		for id := from; id < from+n; id++ {
			batch = append(batch, put(1, id, -1), del(1, -id), with(put(1, 0, 1), change.MetaSourceTable, "healthy"))
		}
		return batch
	}
	write(t, o, append(bad(1, 999), put(1, 0, 1))...)
	write(t, o, bad(1000, 999)...)
	require.NoError(t, o.pipeline.Err())

	require.Error(t, o.WriteBatch(t.Context(), bad(2000, 1)))
	require.ErrorContains(t, o.pipeline.Err(), "1000 messages in a row from goods failed, the last with: column v")
	require.Error(t, o.WriteBatch(t.Context(), append(service.MessageBatch{put(1, 0, 1)}, bad(3000, 1)...)))
	require.Len(t, buried(t, db), 2*999)
}

func TestGoodRowsThatWaitForClickHouseStillEndAStreak(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db, o := withTable(t, dsn), start(t, dsn, "{table: t, max_consecutive_failures: 2}")
	write(t, o, put(1, 1, 1), put(1, 2, -1))
	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE t MODIFY SETTING parts_to_throw_insert = 1"))
	done := waits(t, o, put(1, 3, 1), retried(o))
	write(t, o, put(1, 4, -1))
	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE t RESET SETTING parts_to_throw_insert"))
	require.NoError(t, <-done)
	require.Len(t, buried(t, db), 2)
}

func TestABundleWithManyDeadLettersIsNotReleased(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db, o := withTable(t, dsn), start(t, dsn, "table: t")
	for size, want := range map[int]bool{10: true, fewLetterBytes + 1: false} {
		b, released := bundle(service.MessageBatch{put(1, 1, 1), message(1, 1, strings.Repeat("x", size))}), false
		b.Release = func() { released = true }
		write(t, o, b.Batch()...)
		require.Equal(t, want, released, size)
	}
	require.Len(t, buried(t, db), 2)
}

func TestAnAlteredTableIsFollowedWithNoRestart(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db, o := withTable(t, dsn), start(t, dsn, "table: t")
	write(t, o, put(1, 1, 1), put(1, 2, 1))

	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE t ADD COLUMN a String DEFAULT 'none'"))
	write(t, o, del(2, 2), put(2, 3, 1))
	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE t ADD COLUMN b Int8 DEFAULT 0, MODIFY COLUMN v UInt16"))
	write(t, o, message(1, 3, `{"id":1,"v":300,"a":"x","b":2}`))
	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE t DROP COLUMN a"))
	write(t, o, put(4, 4, 1))

	require.Equal(t, []string{"(1,300,2,1)", "(3,1,0,1)", "(4,1,0,1)"}, net(t, db))
	require.Empty(t, buried(t, db))
}

// waits starts a write, and requires that it has not returned once the condition holds.
func waits(t *testing.T, o *output, msg *service.Message, condition func() bool) <-chan error {
	done := make(chan error, 1)
	go func() { done <- o.WriteBatch(t.Context(), service.MessageBatch{msg}) }()
	eventually(t, condition)
	require.Empty(t, done)
	require.NoError(t, o.pipeline.Err())
	return done
}

func retried(o *output) func() bool { return func() bool { return o.retryWarning.next.Load() != 0 } }

func TestNothingIsAcknowledgedWhileTheTableHasTooManyParts(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db, o := withTable(t, dsn), start(t, dsn, "table: t")
	write(t, o, put(1, 1, 1))
	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE t MODIFY SETTING parts_to_throw_insert = 1"))

	done := waits(t, o, put(1, 2, 1), retried(o))
	require.NoError(t, db.Exec(t.Context(), "SYSTEM STOP MERGES t_changes"))
	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE t RESET SETTING parts_to_throw_insert"))
	require.NoError(t, <-done)
	require.Equal(t, []string{"(1,1,1)", "(2,1,1)"}, net(t, db))
	require.Equal(t, []string{"(2)"}, column(t, db, "SELECT count() FROM t_changes"), "waiting must not fill the log")
}

func TestAWriteOutlastsAKilledServerWhichStaysTheSameReplica(t *testing.T) {
	t.Parallel()
	server := chtest.NewServer(t)
	dsn := server.DSN("shop")
	withTable(t, dsn)
	o := start(t, dsn, "table: t")
	write(t, o, put(1, 1, 1))
	before := o.pipeline.Replica()
	require.NotEmpty(t, before)

	server.Kill(t)
	done := waits(t, o, put(1, 2, 1), retried(o))
	server.Restart(t)
	require.NoError(t, <-done)
	require.Equal(t, []string{"(1,1,1)", "(2,1,1)"}, net(t, chtest.Connect(t, dsn)))
	require.Equal(t, before, o.pipeline.Replica())
}

func TestAHopelessErrorStopsThePipeline(t *testing.T) {
	t.Parallel()
	dsn := chtest.HTTPDSN(t)
	for says, address := range map[string]string{
		"check the user and password": strings.Replace(dsn, "@", "wrong@", 1),
		".t: it does not exist":       dsn,
	} {
		o := build(t, address, "table: t")
		require.Error(t, o.Connect(t.Context()))
		require.ErrorContains(t, o.pipeline.Err(), says)
		require.NotContains(t, o.pipeline.Err().Error(), "wrong@")
	}

	db, o := withTable(t, dsn), start(t, dsn, "table: t")
	require.NoError(t, db.Exec(t.Context(), "DROP TABLE t"))
	require.Error(t, o.WriteBatch(t.Context(), service.MessageBatch{put(1, 1, 1)}))
	require.ErrorContains(t, o.pipeline.Err(), "it does not exist")
}

func TestASweepOfTheUsersTableNeedsItsConsent(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db, guest, owner := withTable(t, dsn), build(t, dsn, "table: t"), build(t, dsn, "{table: t, owns_table: true}")
	write(t, guest, put(1, 1, 1))
	sweep := host.Sweep{Source: "goods", Position: change.Position{Commit: position(2).Commit, Snapshot: true}}

	_, err := owner.pipeline.Store().Sweep(t.Context(), sweep)
	require.ErrorContains(t, err, "the log no longer holds all of it")
	sweep.SourceTime = time.Now()
	_, err = guest.pipeline.Store().Sweep(t.Context(), sweep)
	require.ErrorIs(t, err, host.ErrNotOwned)
	require.Len(t, net(t, db), 1)

	removed, err := owner.pipeline.Store().Sweep(t.Context(), sweep)
	require.NoError(t, err)
	require.EqualValues(t, 1, removed)
	require.Empty(t, net(t, db))
}

func TestRowsGoWhereTheirProcessorSaysAndASweepSparesKeptHistory(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db, now := chtest.Connect(t, dsn), time.Now().UTC()
	o := start(t, dsn, "migrations: apdex", func(p *host.Pipeline) {
		p.Declare(host.Mapping{Domain: "orders", Routes: []host.Route{
			{Source: "_InfoRg1", Table: "measurements", KeepColumn: "recorded_at", KeepAge: 24 * time.Hour},
		}}, func(ctx context.Context, _ clickhouse.Config) error {
			return db.Exec(ctx, "ALTER TABLE measurements ADD COLUMN IF NOT EXISTS note String")
		})
	})
	measurement := func(domain, note string, age time.Duration) *service.Message {
		at := now.Add(-age).Format(time.RFC3339)
		return with(with(message(1, 1, `{"domain":"`+domain+`","operation_id":"f919a99d-5340-11ef-a6ac-b42e9964e984","started_at":"`+at+
			`","session":1,"recorded_at":"`+at+`","duration_ms":54,"weight":1,"user":"","failed":false,"comment":"","platform_version":"",
			"config_name":"","config_version":"","client":"","note":"`+note+`"}`), change.MetaDomain, domain), change.MetaTable, "measurements")
	}
	write(t, o, measurement("orders", "vanished", time.Hour), measurement("orders", "kept", 25*time.Hour), measurement("hr", "other", time.Hour), put(1, 1, 1))
	letter := buried(t, db)[0]
	require.Contains(t, letter.Reason, "no metadata table")
	require.Equal(t, "orders", letter.Domain)

	_, err := o.Sweep(t.Context(), host.Sweep{Source: "_inforg1", Position: change.Position{Commit: position(2).Commit, Snapshot: true}, SourceTime: now})
	require.NoError(t, err)
	require.Equal(t, []string{"('kept')", "('other')"}, column(t, db, "SELECT note FROM measurements FINAL ORDER BY note"))
}

func TestBatchingAlwaysHasAPeriodAndTheDestinationIsNamedOnce(t *testing.T) {
	for yaml, want := range map[string]service.BatchPolicy{
		"table: t":                            {Count: 5000, Period: "100ms"},
		"{table: t, batching: {count: 7}}":    {Count: 7, Period: "100ms"},
		"{table: t, batching: {period: 2s}}":  {Count: 5000, Period: "2s"},
		"{table: t, batching: {period: 0ms}}": {Count: 5000, Period: "100ms"},
	} {
		got := build(t, "", yaml).config.batching
		require.Equal(t, want, service.BatchPolicy{Count: got.Count, Period: got.Period}, yaml)
	}
	for _, yaml := range []string{"{}", "{table: t, migrations: apdex}"} {
		require.ErrorContains(t, service.NewStreamBuilder().AddOutputYAML(Name+": "+yaml), "set either", yaml)
	}
}
