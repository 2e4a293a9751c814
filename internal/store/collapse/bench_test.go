package collapse

import (
	"context"
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

var (
	storedRows = flag.Int("stored", 1_000_000, "rows in the table and in its log before a benchmark, over 100 days")
	batchRows  = flag.Int("batch", 10_000, "rows in a benchmark's batch")
)

const operations = 300

// measurements is a query for the measurements with the given numbers, i. Clients send theirs up to
// five minutes late. Variants differ in their session only.
func measurements(numbers string, variant int) string {
	return fmt.Sprintf(`SELECT 'orders' AS domain, reinterpretAsUUID(sipHash128(i %% %d)) AS operation_id,
		fromUnixTimestamp64Milli(toInt64(1760000000000 + intDiv(i * 8640000000, %d) + intHash32(i) %% 1000), 'UTC') AS started_at,
		toInt64(intHash32(i + 1) %% 500 + %d * 500) AS session, toDateTime(started_at) + intHash32(i + 2) %% 300 AS recorded_at,
		toInt64(exp(4 + intHash32(i + 3) %% 1000 / 200)) AS duration_ms, 1 AS weight, concat('Пользователь ', toString(session %% 500)) AS user,
		false AS failed, '{"Разд":[0],"КонфВер":"3.0.150.33","Конф":"БухгалтерияПредприятия","Платф":"8.3.24.1624"}' AS comment,
		'8.3.24.1624' AS platform_version, 'БухгалтерияПредприятия' AS config_name, '3.0.150.33' AS config_version, 'thin' AS client
		FROM (%s)`, operations, *storedRows, variant, numbers)
}

func span(from, n int) string { return fmt.Sprintf("SELECT number AS i FROM numbers(%d, %d)", from, n) }

type bench struct {
	*Table
	commit, live, deleted, scanned int
}

func newBench(b *testing.B, stored int) *bench {
	db := chtest.Open(b)
	require.NoError(b, schema.Migrate(b.Context(), db, schema.Apdex))
	table, err := Open(b.Context(), db, "measurements")
	require.NoError(b, err)
	history := measurements(span(0, stored), 0)
	require.NoError(b, db.Exec(b.Context(), "INSERT INTO measurements SELECT *, 1 FROM ("+history+")"))
	require.NoError(b, db.Exec(b.Context(), fmt.Sprintf("INSERT INTO measurements_changes SELECT *, 1, %s, started_at, now() - 86400 FROM (%s)",
		clickhouse.Literal(string(position(0).Version(1))), history)))
	return &bench{Table: table, live: stored}
}

func (s *bench) fetch(b *testing.B, sign int, query string) (rows []Row) {
	var objects []string
	require.NoError(b, s.db.QueryRow(b.Context(), "SELECT groupArray(formatRowNoNewline('JSONEachRow', *)) FROM ("+query+
		") SETTINGS date_time_output_format = 'iso'").Scan(&objects))
	for i, object := range objects {
		s.commit++
		at := position(i)
		at.Commit[4], at.Commit[5], at.Commit[6], at.Seq = byte(s.commit>>16), byte(s.commit>>8), byte(s.commit), at.Commit
		rows = append(rows, Row{JSON: []byte(object), Sign: sign, Version: at.Version(sign), Time: time.UnixMilli(1770000000000 + int64(s.commit))})
	}
	return rows
}

func (s *bench) inserts(b *testing.B, n int) []Row {
	s.live += n
	return s.fetch(b, 1, measurements(span(s.live-n, n), 0))
}

func (s *bench) deletes(b *testing.B, n int) []Row {
	s.deleted += n
	return s.fetch(b, -1, measurements(span(s.deleted-n, n), 0))
}

// snapshot returns new keys in the order of 1C's index: by operation, then over all of history.
func (s *bench) snapshot(b *testing.B, n int) []Row {
	s.scanned += n
	return s.fetch(b, 1, measurements(fmt.Sprintf("SELECT number %% %d * %d + intDiv(number, %[1]d) AS i FROM numbers(%[3]d, %d)",
		*storedRows/operations, operations, s.scanned-n, n), 1))
}

// meter adds up the processor time that the server reports for the statements run with its context.
type meter struct{ micros, read atomic.Int64 }

func (m *meter) context(ctx context.Context) context.Context {
	return ch.Context(ctx, ch.WithProfileEvents(func(events []ch.ProfileEvent) {
		for _, e := range events {
			switch {
			case e.ThreadID != 0:
			case e.Name == "UserTimeMicroseconds" || e.Name == "SystemTimeMicroseconds":
				m.micros.Add(e.Value)
			case e.Name == "SelectedRows":
				m.read.Add(e.Value)
			}
		}
	}))
}

// BenchmarkWrite reports the server's processor time for each row, without background merges.
func BenchmarkWrite(b *testing.B) {
	s, n := newBench(b, *storedRows), *batchRows
	for _, work := range []struct {
		name string
		next func(*testing.B) []Row
	}{
		{"live", func(b *testing.B) []Row { return s.inserts(b, n) }},
		{"mixed", func(b *testing.B) []Row { return append(s.inserts(b, n-n/10), s.deletes(b, n/10)...) }},
		{"delete", func(b *testing.B) []Row { return s.deletes(b, n) }},
		{"snapshot", func(b *testing.B) []Row { return s.snapshot(b, n) }},
	} {
		b.Run(work.name, func(b *testing.B) {
			var log, settle meter
			for b.Loop() {
				b.StopTimer()
				rows := work.next(b)
				b.StartTimer()
				batch := s.encode(b, rows)
				require.NoError(b, s.Log(log.context(b.Context()), batch))
				require.NoError(b, s.Settle(settle.context(b.Context()), "orders", batch))
			}
			rows := float64(b.N * n)
			b.ReportMetric(float64(log.micros.Load())/rows, "log-µs/row")
			b.ReportMetric(float64(settle.micros.Load())/rows, "settle-µs/row")
			b.ReportMetric(float64(settle.read.Load())/rows, "read/row")
		})
	}
	require.Equal(b, []string{fmt.Sprintf("(%d)", s.live+s.scanned-s.deleted)}, rowsOf(b, s.db, "SELECT sum(sign) FROM measurements"))
}

func (s *bench) encode(b *testing.B, rows []Row) *Batch {
	batch := s.NewBatch()
	batch.Expect(len(rows))
	for _, row := range rows {
		if err := batch.Add(row); err != nil {
			b.Fatal(err)
		}
	}
	return batch
}

func BenchmarkEncode(b *testing.B) {
	s := newBench(b, 0)
	rows := s.inserts(b, *batchRows)
	b.ReportAllocs()
	for b.Loop() {
		s.encode(b, rows)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows)), "ns/row")
}
