//go:build unix

package slowdowns

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
)

// BenchmarkWatch follows a domain with a million rows a day and 2,000 operations through a busy hour,
// with an incident of all operations in its second half.
func BenchmarkWatch(b *testing.B) {
	shape := office
	shape.Rows, shape.Operations, shape.Users, shape.RoundTheClock = 800_000, 2000, 1000, true
	s := NewSite(shape, 1, march2.AddDate(0, 0, 7), 9)
	s.Plant(Plant{Kind: Everything, Factor: 2, Touches: 30_000}, s.at(8, 12)+30*minute)
	s.Finish()
	db, rows := newStore(b, s), len(s.Rows)
	for from := s.Start; from < s.End; from += day {
		insert(b, db, s.Rows, from, from+day)
	}
	require.NoError(b, db.Exec(b.Context(), "OPTIMIZE TABLE measurements FINAL"))
	s.Rows = nil
	// The embedded server may run in this process, and is then counted twice.
	seconds := func() (own, server float64) {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		require.NoError(b, db.QueryRow(b.Context(),
			"SELECT sum(value) / 1e6 FROM system.events WHERE event IN ('UserTimeMicroseconds', 'SystemTimeMicroseconds')").Scan(&server))
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9, server
	}
	watch := &incident.Watch{}
	measure := func(from, to int64) (own, server float64) {
		runtime.GC()
		ownBefore, serverBefore := seconds()
		for at := from; at <= to; at += minute {
			_, err := watch.Advance(b.Context(), db, orders, time.Unix(at, 0))
			require.NoError(b, err)
		}
		own, server = seconds()
		return own - ownBefore, server - serverBefore
	}
	own, server := measure(s.at(8, 12), s.at(8, 12))
	b.ReportMetric(float64(rows)/9, "rows/day")
	b.ReportMetric(own/8.5, "replay-own-s/day")
	b.ReportMetric(server/8.5, "replay-server-s/day")
	own, server = measure(s.at(8, 12)+minute, s.at(8, 13))
	b.ReportMetric(100*own/hour, "live-own-%core")
	b.ReportMetric(100*server/hour, "live-server-%core")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
	runtime.KeepAlive(watch)
}
