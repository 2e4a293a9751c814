package e2e

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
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
		{name: "a new checkpoint_key, with rows deleted meanwhile", heals: true, strike: r.changeKey},
		{name: "resync after the move to an X1 table", heals: true, rare: true, strike: r.resyncTwin},
		{name: "half-enabled table", heals: true, strike: r.halfEnable},
		{name: "restructuring, with no index for a moment", heals: true, rare: true, strike: r.restructureWithNoIndex},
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

// edit changes both pipeline files.
func (r directRun) edit(pattern, replacement string) {
	for _, path := range []string{r.file, r.unbundledFile} {
		text, err := os.ReadFile(path)
		require.NoError(r.t, err)
		require.NoError(r.t, os.WriteFile(path, regexp.MustCompile(pattern).ReplaceAll(text, []byte(replacement)), 0o600))
	}
}

// deleteSome leaves rows in ClickHouse that only a sweep can remove, if their changes are then lost.
func (r directRun) deleteSome() {
	rest := r.random.Int64N(29)
	r.infobase.Delete(func(m workload.Measurement) bool { return m.StartedAt.UnixMilli()%29 == rest })
}

// changeKey draws from a few keys, so that old ones come back too.
func (r directRun) changeKey() {
	r.process.Kill()
	r.deleteSome()
	r.loseChanges()
	r.edit(`checkpoint_key: \S+`, fmt.Sprint("checkpoint_key: key", r.random.IntN(8)))
	r.start()
}

// resyncTwin lists the twin in `tables` while the mapping names the original, or the other way round.
func (r directRun) resyncTwin() {
	if !strings.HasSuffix(r.infobase.Register(), "X1") {
		r.extend()
	}
	r.process.Kill()
	r.deleteSome()
	r.loseChanges()
	r.edit(`\[dbo\._InfoRg29771(X1)?,`, []string{"[dbo._InfoRg29771,", "[dbo._InfoRg29771X1,"}[r.random.IntN(2)])
	r.env.Output(r.t, "resync", r.file)
	r.start()
}

// awaitLook returns once the pipeline has looked at the tables anew, and acted on what it saw.
func (r directRun) awaitLook() {
	awaitFault(r.t, r.source.Control().Server.Inject(standin.Fault{Table: "sys.database_recovery_status", Skip: 3}))
}

func (r directRun) halfEnable() {
	table := r.infobase.Register()
	r.source.Control().Untrack(table)
	r.deleteSome()
	r.awaitLook()
	r.source.Exec("EXEC sys.sp_cdc_disable_table @source_schema = N'dbo', @source_name = @p1, @capture_instance = N'all'", strings.TrimPrefix(table, "dbo."))
	r.source.EnableCDC(table)
}

func (r directRun) restructureWithNoIndex() {
	table := r.infobase.Register()
	r.source.Control().Restructure(table)
	index := r.source.Control().DropIndexes(table)
	r.deleteSome()
	r.source.EnableCDC(table)
	r.awaitLook()
	index()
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
