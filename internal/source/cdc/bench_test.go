package cdc_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// BenchmarkOneLargeTransaction compares a Source with a loop that only scans the same change rows.
// The stand-in runs in this process, and is in both figures.
func BenchmarkOneLargeTransaction(b *testing.B) {
	const changes = 300_000
	src := standin.NewStandIn(b)
	w := workload.New(src, workload.Options{})
	src.Control().Prepare(workload.MeasurementsTable, changes, changes, func(int) (byte, []any) { return 'c', w.Invent(time.Now()).Row() })
	rate := func(b *testing.B) { b.ReportMetric(float64(b.N*changes)/b.Elapsed().Seconds(), "rows/s") }

	b.Run("driver", func(b *testing.B) {
		db, err := mssql.Open(src.DSN())
		require.NoError(b, err)
		defer func() { _ = db.Close() }()
		for b.Loop() {
			rows, err := db.Query(`SELECT * FROM cdc.dbo__InfoRg29771_CT ORDER BY __$start_lsn, __$command_id, __$seqval, __$operation`)
			require.NoError(b, err)
			columns, err := rows.Columns()
			require.NoError(b, err)
			dest := make([]any, len(columns))
			for i := range dest {
				dest[i] = new(any)
			}
			for rows.Next() && err == nil {
				err = rows.Scan(dest...)
			}
			require.NoError(b, errors.Join(err, rows.Err(), rows.Close()))
		}
		rate(b)
	})

	b.Run("source", func(b *testing.B) {
		r := &rig{t: b, store: clickhouse.Config{DSN: chtest.DSN(b)}, sink: newSink(), config: testConfig(src, "_InfoRg29771")}
		r.config.Snapshot, r.config.BatchRows = false, cdc.DefaultBatchRows
		for i := 0; b.Loop(); i++ {
			r.config.CheckpointKey = fmt.Sprint(i)
			p := r.startManual()
			for n := 0; n < changes; {
				batch := p.next()
				n += len(batch.Events)
				batch.Ack()
			}
			p.stop()
		}
		rate(b)
	})
}
