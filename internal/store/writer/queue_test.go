package writer

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

// The tests share the process's spare memory, so they do not run in parallel.
func TestMain(m *testing.M) { chtest.Main(m) }

type quiet struct{}

func (quiet) Infof(string, ...any) {}
func (quiet) Warnf(string, ...any) {}

type rig struct {
	*testing.T
	*Writer
	db             *clickhouse.DB
	writes         errgroup.Group
	taken, retries atomic.Int64
}

func newRig(t *testing.T, period time.Duration, roundRows int) *rig {
	dsn := chtest.DSN(t)
	r := &rig{T: t, db: chtest.Connect(t, dsn)}
	r.exec("CREATE TABLE t (id Int64, v String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	r.Writer = New(Config{
		ClickHouse: clickhouse.Config{DSN: dsn}, Tables: []string{"t"}, ReplicaMargin: time.Minute, Period: period, RoundRows: roundRows,
		Prepare:  func(ctx context.Context, db *clickhouse.DB) error { return schema.Migrate(ctx, db, schema.Core) },
		OnServer: func(string) {}, OnRetry: func(error) { r.retries.Add(1) }, Log: quiet{},
	})
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	require.NoError(t, r.Connect(t.Context()))
	return r
}

func (r *rig) exec(statement string) { require.NoError(r, r.db.Exec(r.Context(), statement)) }

func (r *rig) number(query string) (n int64) {
	require.NoError(r, r.db.QueryRow(r.Context(), "SELECT toInt64(assumeNotNull(("+query+")))").Scan(&n))
	return n
}

// send starts to write a batch of one row.
func (r *rig) send(id int, v string, backlog bool) {
	row := &Row{Table: "t", Row: collapse.Row{JSON: fmt.Appendf(nil, `{"id":%d,"v":%q}`, id, v), Sign: 1, Version: "1"}}
	r.writes.Go(func() error {
		return r.Write(r.Context(), Batch{Rows: func(yield func(*Row) bool) { yield(row) }, Backlog: backlog, Taken: func() { r.taken.Add(1) }})
	})
}

func (r *rig) await(condition func() bool) {
	require.Eventually(r, condition, time.Minute, 5*time.Millisecond)
}

func TestTheFirstChangeIsWrittenAtOnceAndThoseWithinThePeriodTogether(t *testing.T) {
	r := newRig(t, time.Hour, 5)
	r.send(0, "", false)
	require.NoError(t, r.writes.Wait())
	for id := range 10 {
		r.send(1+id, "", id%2 == 0)
	}
	require.NoError(t, r.writes.Wait())
	require.EqualValues(t, 11, r.number("SELECT sum(sign) FROM t"))
	require.EqualValues(t, 3, r.number("SELECT uniqExact(_arrived_at) FROM t_changes"), "a round of one row and two of five")
}

func TestWhileNothingSettlesTheWriterTakesThreeRoundsAndThenMakesTheInputWait(t *testing.T) {
	r := newRig(t, 0, 0)
	r.send(0, "", false)
	require.NoError(t, r.writes.Wait())
	r.exec("ALTER TABLE t MODIFY SETTING parts_to_throw_insert = 1")
	const batches, perRound = 20, 3
	for id := range batches {
		r.send(1+id, strings.Repeat("x", roundBytes/perRound), true)
	}
	r.await(func() bool { return r.retries.Load() >= 6 })
	require.LessOrEqual(t, r.taken.Load(), int64(1+3*perRound))
	require.EqualValues(t, 1, r.number("SELECT count() FROM t"))

	r.exec("ALTER TABLE t RESET SETTING parts_to_throw_insert")
	require.NoError(t, r.writes.Wait())
	require.EqualValues(t, 1+batches, r.number("SELECT sum(sign) FROM t"))
	require.True(t, spare.TryAcquire(spareBytes), "all that the rounds borrowed is back")
	spare.Release(spareBytes)
}

func TestAnEncodedBatchLetsGoOfItsInput(t *testing.T) {
	r := newRig(t, 0, 0)
	page := append(make([]byte, 0, 1<<20), `{"id":1,"v":"a"}`...)
	held := weak.Make(&page[0])
	row := &Row{Table: "t", Row: collapse.Row{JSON: page, Sign: 1, Version: "1"}}
	parts, err := encode(t.Context(), Batch{Rows: func(yield func(*Row) bool) { yield(row) }}, r.table)
	require.NoError(t, err)
	row.JSON = nil
	runtime.GC()
	require.True(t, held.Value() == nil, "the page is still in memory")
	require.Equal(t, 1, parts[0].batch.Len())
}

func TestADomainWritesOnWhenOthersHoldAllTheSpareMemory(t *testing.T) {
	r := newRig(t, 0, 0)
	require.True(t, spare.TryAcquire(spareBytes))
	defer spare.Release(spareBytes)
	for id := range 4 {
		r.send(id, strings.Repeat("x", ownBytes), true)
	}
	require.NoError(t, r.writes.Wait())
	require.EqualValues(t, 4, r.number("SELECT sum(sign) FROM t"))
	require.EqualValues(t, 4, r.number("SELECT uniqExact(_arrived_at) FROM t_changes"), "a round for each batch")
}
