package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/pgtest"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestFaultsOnPollingLeaveClickHouseEqualToARealPostgreSQL(t *testing.T) {
	long(t)
	t.Parallel()
	r := pollRun{faultRun: newFaultRun(t, nil), server: pgtest.Start(t)}
	r.postgres = workload.OnPostgres(t, r.server.SQL, workload.Options{Seed: *faultSeed, Operations: 40})
	r.infobase, r.resends, r.env.Vars["ORDERS_MSSQL_DSN"] = r.postgres.Workload, true, r.server.DSN()
	r.infobase.History(600, time.Now().AddDate(0, 0, -25), time.Now())
	r.usePipeline(func(shipped string) string {
		return strings.NewReplacer("year_offset: 2000", "year_offset: 0", "    overlap:", "    batch_size: 150\n    overlap:").Replace(polling(shipped))
	})
	r.run(append(r.commonFaults(), r.faults()...))

	// The workload's memory is one count, and PostgreSQL's own is another.
	var source, stored int64
	register := strings.TrimPrefix(r.infobase.Register(), "dbo.")
	require.NoError(t, r.server.SQL.QueryRow("SELECT count(*) FROM "+register+" WHERE _fld29779 > now() - interval '35 days'").Scan(&source))
	require.NoError(t, r.settled.QueryRow(t.Context(), "SELECT sum(sign) FROM measurements WHERE recorded_at > now() - INTERVAL 35 DAY").Scan(&stored))
	require.Equal(t, source, stored)
}

type pollRun struct {
	*faultRun
	server   *pgtest.Server
	postgres *workload.Postgres
}

func (r pollRun) faults() []fault {
	return []fault{
		{name: "a transaction that commits long after its write time", strike: func() {
			commit := r.postgres.Begin(r.infobase.Invent(time.Now().Add(-5*time.Second)), r.infobase.Invent(time.Now().Add(-3*time.Hour)))
			r.awaitEqual()
			r.quietly(commit)
		}},
		{name: "an old-dated import, and rows from the future", strike: func() {
			r.infobase.History(30, time.Now().AddDate(0, 0, -25), time.Now().AddDate(0, 0, -10))
			r.infobase.Record(r.infobase.Invent(time.Now().AddDate(1, 0, 0)), r.infobase.Invent(time.Now().Add(2*time.Second)))
			r.awaitEqual()
		}},
		{name: "restructuring, then the move to an X1 table or back", strike: func() {
			r.postgres.Restructure()
			r.atWrite(nil)
			r.postgres.Extend()
			r.awaitEqual()
		}},
		{name: "restore", strike: func() {
			backup := r.infobase.Backup()
			r.infobase.Step(20)
			r.awaitEqual()
			r.postgres.Restore(backup)
			r.awaitEqual()
		}},
		{name: "crash of PostgreSQL", strike: func() {
			r.stopTraffic()
			r.server.Crash()
			r.startTraffic()
		}},
		{name: "lost reply to a write of the checkpoint", rare: true, strike: func() {
			awaitFault(r.t, r.relay.arm(relayTrap{statement: "INSERT INTO checkpoints", loseReply: true}))
		}},
		{name: "kill -9, and the rows in flight are deleted", rare: true, strike: func() {
			r.atWrite(r.process.Kill)
			recent := time.Now().Add(-3 * time.Second)
			r.infobase.Delete(func(m workload.Measurement) bool { return m.RecordedAt.After(recent) })
			r.start()
			r.awaitEqual()
		}},
		{name: "resync", rare: true, strike: func() { r.env.Output(r.t, "resync", r.file) }},
	}
}
