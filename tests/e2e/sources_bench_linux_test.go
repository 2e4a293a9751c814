package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/pgtest"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

var benchRows = flag.Int("source-rows", 5_000_000, "the measurements in the benchmarks of the sources; 6,200,000 make a file of 1 GB")

var peakMemory = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// use follows a process until done, and returns its peak memory in MB and its CPU time in seconds.
func use(p *harness.Process, done func() bool) (megabytes, cpu float64) {
	for ; !done(); time.Sleep(100 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
		if found, fields := peakMemory.FindSubmatch(status), strings.Fields(string(stat)); found != nil && len(fields) > 14 {
			kB, _ := strconv.ParseFloat(string(found[1]), 64)
			user, _ := strconv.ParseFloat(fields[13], 64)
			system, _ := strconv.ParseFloat(fields[14], 64)
			megabytes, cpu = kB*1024/1e6, (user+system)/100
		}
	}
	return megabytes, cpu
}

func exited(p *harness.Process) bool {
	select {
	case <-p.Exited():
		return true
	default:
		return false
	}
}

// writeExports writes 30 days of measurements, each file sorted by operation as 1C's are.
func writeExports(b *testing.B, dir string, perFile int) (bytes int64) {
	w := workload.New(nil, workload.Options{Operations: 100})
	operations, began, step := w.Operations(), time.Now().AddDate(0, 0, -30).UTC(), 30*aDay/time.Duration(*benchRows)
	for first := 0; first < *benchRows; first += perFile {
		file, err := os.Create(filepath.Join(dir, fmt.Sprintf("%09d.xml", first)))
		require.NoError(b, err)
		require.NoError(b, workload.WriteExport(file, "1.0.0.4", operations, func(yield func(workload.Measurement) bool) {
			for n, o := range operations {
				for i := first + n; i < min(first+perFile, *benchRows); i += len(operations) {
					m := w.Invent(began.Add(time.Duration(i) * step))
					m.Operation, m.Client, m.Session = o.ID, "", int64(i%5000)
					yield(m)
				}
			}
		}))
		info, err := file.Stat()
		require.NoError(b, err)
		require.NoError(b, file.Close())
		bytes += info.Size()
	}
	return bytes
}

func BenchmarkExportLoad(b *testing.B) {
	for name, perFile := range map[string]int{"one file": *benchRows, "files of 1000": 1000} {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			bytes := writeExports(b, dir, perFile)
			harness.Binary(b)
			for b.Loop() {
				env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": chtest.DSN(b)}}
				began, process := time.Now(), env.Start(b, "load", dir)
				megabytes, cpu := use(process, func() bool { return exited(process) })
				b.ReportMetric(float64(*benchRows)/time.Since(began).Seconds(), "rows/s")
				b.ReportMetric(float64(*benchRows)/cpu, "rows/cpu-s")
				b.ReportMetric(megabytes, "peak-MB")
				b.ReportMetric(float64(bytes)/1e6, "input-MB")
				require.Contains(b, process.Wait().Stdout, fmt.Sprintf("Stored %d new", *benchRows))
			}
		})
	}
}

// fillRegister writes 100 days of measurements in order of time, and then builds the indexes.
const fillRegister = `DROP INDEX _inforg29771_1, _inforg29771_2, _inforg29771_3, _inforg29771_4;
INSERT INTO _inforg29771
SELECT decode(md5((n %% 300)::text), 'hex'), ms, n %% 1000, date_trunc('hour', at), 0.5, 1,
    '{"Разд":[0],"КонфВер":"11.5.17.140","Конф":"УправлениеТорговлей","Платф":"8.3.24.1624"}', at, ms + 500, 'Иванова А.', at, false
FROM generate_series(1, %d) AS n,
LATERAL (SELECT date_trunc('second', now() AT TIME ZONE 'UTC' - interval '100 days' * (1 - n / %[1]d::float) - interval '5 minutes') AS at) AS a,
LATERAL (SELECT (extract(epoch FROM at) * 1000)::bigint + 62135596799000 AS ms) AS m;
CREATE UNIQUE INDEX ON _inforg29771 (_fld29772rref, _fld29773, _fld29774, _fld29775);
CREATE UNIQUE INDEX ON _inforg29771 (_fld29779, _fld29772rref, _fld29773, _fld29774, _fld29775);
ANALYZE; CREATE EXTENSION pg_stat_statements; CREATE ROLE reader LOGIN PASSWORD 'reader' IN ROLE pg_read_all_data`

// BenchmarkPollCost has PostgreSQL count the reader's statements and pages: of polls alone, and with the default checks.
func BenchmarkPollCost(b *testing.B) {
	const watched = 20 * time.Second
	for _, rows := range []int{*benchRows / 100, *benchRows} {
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			server, dsn := pgtest.Start(b, "shared_preload_libraries=pg_stat_statements", "wal_level=minimal", "max_wal_senders=0"), chtest.DSN(b)
			w := workload.OnPostgres(b, server.SQL, workload.Options{})
			server.Exec(fmt.Sprintf(fillRegister, rows))
			env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "ORDERS_MSSQL_DSN": strings.Replace(server.DSN(), "//postgres", "//reader:reader", 1)}}
			start := func(settings string) *harness.Process {
				edits := strings.NewReplacer("mssql_cdc:", "onec_poll:"+settings, "year_offset: 2000", "year_offset: 0")
				return env.Start(b, "-c", harness.WriteFile(b, b.TempDir(), "orders.yaml", edits.Replace(shippedOrders(b))))
			}
			watch := func(name string, perPoll bool) {
				for i, load := range []string{"idle", "busy"} {
					server.Exec("SELECT pg_stat_statements_reset()")
					for end := time.Now().Add(watched); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
						w.Record(slices.Collect(func(yield func(workload.Measurement) bool) {
							for range 10 * i {
								yield(w.Invent(time.Now()))
							}
						})...)
					}
					var statements, pages float64
					require.NoError(b, server.SQL.QueryRow(`SELECT sum(calls), sum(shared_blks_hit + shared_blks_read)
						FROM pg_stat_statements WHERE userid = 'reader'::regrole`).Scan(&statements, &pages))
					b.ReportMetric(statements/watched.Seconds(), name+"-"+load+"-statements/s")
					if perPoll {
						b.ReportMetric(pages/statements, name+"-"+load+"-pages/poll")
					} else {
						b.ReportMetric(pages/watched.Seconds(), name+"-"+load+"-pages/s")
					}
				}
				w.Delete(func(workload.Measurement) bool { return true })
			}
			for b.Loop() {
				began, process := time.Now(), start("")
				megabytes, _ := use(process, func() bool { return exited(process) || strings.Contains(process.Log(), "rows are read") })
				require.Contains(b, process.Log(), fmt.Sprintf("all %d rows are read", rows))
				b.ReportMetric(float64(rows)/time.Since(began).Seconds(), "first-rows/s")
				b.ReportMetric(megabytes, "first-peak-MB")
				time.Sleep(watched) // The checks begin with some allowance saved up.
				watch("all", false)
				require.Zero(b, process.Term().Code)

				process = start("\n    check_interval: 10m\n    check_rows_per_second: 1")
				process.WaitReady()
				time.Sleep(watched)
				watch("polls", true)
				require.Zero(b, process.Term().Code)
			}
		})
	}
}
