package e2e

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

func TestFaultsOnTheDirectRouteLeaveClickHouseEqualToTheSource(t *testing.T) {
	t.Parallel()
	r := directRun{newFaultRun(t, nil)}
	r.usePipeline(func(shipped string) string {
		return strings.Replace(shipped, "    checkpoint_key:", `    batch_size: 150
    poll_interval: 20ms
    check_interval: 200ms
    takeover_after: 2s
    checkpoint_key:`, 1)
	})
	r.lagCapture()
	r.run(append(r.commonFaults(), r.faults()...))
}

type directRun struct{ *faultRun }

// lagCapture keeps capture behind the tables, so that every snapshot overlaps the stream.
func (r directRun) lagCapture() {
	control := r.source.Control()
	control.PauseCapture()
	go func() {
		for tick := time.Tick(50 * time.Millisecond); r.t.Context().Err() == nil; <-tick {
			control.CaptureNext(math.MaxInt)
		}
	}()
}

func (r directRun) faults() []fault {
	control := r.source.Control()
	return []fault{
		{name: "SQL Server connection cut in mid result", strike: func() { r.inStream(standin.Fault{AfterRows: 1 + r.random.IntN(4), Cut: true}) }},
		{name: "SQL Server error in mid result", rare: true, strike: func() {
			r.inStream(standin.Fault{AfterRows: 1 + r.random.IntN(4), Error: []int{601, 1205, 1222}[r.random.IntN(3)]})
		}},
		{name: "lost reply to a write of the checkpoint", rare: true, strike: func() {
			awaitFault(r.t, r.relay.arm(relayTrap{statement: "INSERT INTO checkpoints", loseReply: true}))
		}},
		{name: "Always On failover", rare: true, strike: func() { r.inStream(standin.Fault{Before: control.Failover}) }},
		{name: "clean-up in the middle of a read", heals: true, strike: func() { r.inStream(standin.Fault{Before: r.loseChanges}) }},
		{name: "restructuring, then kill -9 of the pipeline in the snapshot", heals: true, strike: func() {
			r.inSnapshot(standin.Fault{Before: r.process.Kill}, r.restructure)
			r.infobase.Step(30)
			r.start()
		}},
		{name: "restore, then kill -9 of ClickHouse in the snapshot", heals: true, strike: func() {
			r.inSnapshot(standin.Fault{}, r.restore)
			r.killEngine()
		}},
		{name: "restructuring, the first time into an X1 table", heals: true, rare: true, strike: r.extend},
		{name: "restore", heals: true, rare: true, strike: r.restore},
		{name: "clean-up, then a cut in the snapshot", heals: true, rare: true, strike: func() {
			r.inSnapshot(standin.Fault{AfterRows: 1 + r.random.IntN(20), Cut: true}, r.loseChanges)
		}},
		{name: "clean-up, and again in the snapshot", heals: true, rare: true, strike: func() {
			r.inSnapshot(standin.Fault{Before: r.loseChanges}, r.loseChanges)
		}},
		{name: "frozen process that wakes up after a clean-up", heals: true, rare: true, strike: func() { r.freeze(r.loseChanges) }},
	}
}

// inStream strikes a read of the register's changes.
func (r directRun) inStream(f standin.Fault) {
	f.Table = "*" + strings.TrimPrefix(r.infobase.Register(), "dbo.") + "_CT"
	awaitFault(r.t, r.source.Control().Server.Inject(f))
}

// inSnapshot strikes a later chunk of the snapshot that cause brings about.
func (r directRun) inSnapshot(f standin.Fault, cause func()) {
	f.Table, f.Skip = r.infobase.Register(), 1+r.random.IntN(2)
	struck := r.source.Control().Server.Inject(f)
	cause()
	awaitFault(r.t, struck)
}

// loseChanges has clean-up remove changes that the pipeline has not read.
func (r directRun) loseChanges() {
	r.infobase.Step(30)
	r.source.Control().CleanUpAll()
}

func (r directRun) restructure() {
	table := r.infobase.Register()
	r.source.Control().Restructure(table)
	r.infobase.Step(30)
	r.source.EnableCDC(table)
}

func (r directRun) extend() {
	if strings.HasSuffix(r.infobase.Register(), "X1") {
		r.restructure()
		return
	}
	twin := r.infobase.MoveToX1()
	r.infobase.Step(30)
	r.source.EnableCDC(twin)
}

// restore goes back past stored changes. The LSNs then overtake the checkpoint again.
func (r directRun) restore() {
	backup := r.infobase.Backup()
	r.infobase.Step(20)
	r.awaitEqual()
	r.infobase.Restore(backup)
	r.infobase.Step(150)

	stopped := r.process.Wait()
	require.NotZero(r.t, stopped.Code)
	require.Contains(r.t, stopped.Stderr, "apdex-stream accept-restore")
	r.env.Output(r.t, "accept-restore", r.file)
	r.start()
}
