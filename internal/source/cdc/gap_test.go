package cdc_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// missChanges stores five rows, and then has clean-up remove changes while no process is reading.
func (r *rig) missChanges(changes string) {
	r.insert(1, 5)
	r.follow().stop()
	r.src.Exec(changes)
	r.src.Control().CleanUpAll()
}

const someChanges = `DELETE FROM dbo._Reg WHERE id = 2; UPDATE dbo._Reg SET v = N'new' WHERE id = 3; INSERT INTO dbo._Reg (id, v) VALUES (9, N'nine')`

func (r *rig) requestResync(allowEmpty bool) {
	r.edit(func(state *cdc.State) error {
		cdc.RequestResync(state, r.config.Tables, allowEmpty)
		return nil
	})
}

func TestCleanUpPastTheCheckpointHeals(t *testing.T) {
	r := newRig(t)
	r.missChanges(someChanges)
	p := r.follow()
	assert.Contains(t, p.logged(), "were cleaned up before they were read")
	assert.Equal(t, []uint64{1, 1}, []uint64{p.Status().Gaps, p.Status().Swept})
}

func TestOnGapStopSkipsNothingUntilAResyncIsAskedFor(t *testing.T) {
	r := newRig(t)
	r.config.StopOnGap = true
	r.missChanges(someChanges)
	for range 2 {
		err := r.start().failure()
		require.ErrorContains(t, err, "changes of dbo._Reg after")
		require.ErrorContains(t, err, "on_gap is stop: set it to resync")
	}
	assert.Len(t, r.all(), 5)

	r.requestResync(false)
	r.follow()
}

func TestCleanUpInTheMiddleOfAReadIsNoticed(t *testing.T) {
	r := newRig(t)
	r.config.StopOnGap = true
	r.follow().stop()
	r.insert(1, 1)
	r.insert(2, 2)
	c := r.src.Control()
	c.Server.Inject(standin.Fault{Table: changeTable, Before: func() { c.CleanUp(c.MaxLSN()) }})
	require.ErrorContains(t, r.start().failure(), "were cleaned up")
	assert.Empty(t, r.all(), "the part that was left did not pass for the whole")
}

func TestASweepIsRememberedUntilItIsDone(t *testing.T) {
	r := newRig(t)
	r.missChanges(someChanges)
	r.sweepErr = errors.New("too many parts")
	p := r.start()
	r.until("the sweep fails", func() bool { return p.Status().Warns("sweep_failed") })
	p.stop()
	require.Contains(t, r.rows(), 2)

	r.sweepErr = nil
	snapshotRows := r.count("r")
	r.follow()
	assert.Equal(t, snapshotRows, r.count("r"), "the snapshot was not taken again")
}

func TestASweepWaitsForTheSnapshotToBeAcknowledged(t *testing.T) {
	r := newRig(t)
	r.missChanges(someChanges)
	p := r.startManual()
	snapshot := p.next()
	r.insert(20, 20)
	live := p.next()
	r.take(live)
	live.Ack()
	assert.Len(t, r.rows(), 6, "nothing is removed yet")
	r.take(snapshot)
	snapshot.Ack()
	r.converge()
}

func TestASnapshotTooOldToSweepByIsTakenAgain(t *testing.T) {
	r := newRig(t)
	r.missChanges(someChanges)
	r.sweepErr = errors.New("too many parts")
	p := r.start()
	r.until("the sweep fails", func() bool { return p.Status().Warns("sweep_failed") })
	p.stop()

	r.sweepErr = nil
	r.src.Control().Advance(6 * 24 * time.Hour)
	assert.Contains(t, r.follow().logged(), "too old")
}

func TestAnEmptySourceWipesNothingUntilAsked(t *testing.T) {
	r := newRig(t)
	r.missChanges(`DELETE FROM dbo._Reg`)
	p := r.start()
	r.until("the sweep is held", func() bool { return p.Status().Warns(cdc.WarnSweepHeld) })
	p.stop()

	// Nor does the next gap, once the table has a row again.
	r.insert(7, 7)
	r.src.Control().CleanUpAll()
	p = r.start()
	p.catchUp()
	assert.Len(t, r.rows(), 6)
	assert.True(t, p.Status().Warns(cdc.WarnSweepHeld))

	r.src.Exec(`DELETE FROM dbo._Reg`)
	r.requestResync(true)
	r.converge()
	p.catchUp()
	assert.Empty(t, p.Status().Warnings)
}

func TestARestructuredTableIsWaitedForAndHealed(t *testing.T) {
	r := newRig(t)
	r.insert(1, 5)
	p := r.follow()
	r.src.Control().Restructure(register)
	r.src.Exec(someChanges)
	p.waitsFor("dropped and created again")
	assert.Contains(t, p.Status().Detail, "sys.sp_cdc_enable_table")
	assert.Len(t, r.rows(), 5)

	r.src.EnableCDC(register)
	r.converge()
	r.insert(30, 31)
	r.converge()
}

func TestARestructuringStopsThePipelineUnderOnGapStop(t *testing.T) {
	r := newRig(t)
	r.config.StopOnGap, r.config.EnableCapture = true, true
	p := r.follow()
	r.src.Control().Restructure(register)
	assert.ErrorContains(t, p.failure(), "on_gap is stop")
}

func TestATableIsFollowedToItsTwinAndBackWithCaptureEnabledOnTheWay(t *testing.T) {
	r := newRig(t)
	r.config.EnableCapture = true
	r.insert(1, 5)
	p := r.follow()
	r.src.Control().MoveToX1(register)
	r.src.Exec(`DELETE FROM dbo._RegX1 WHERE id = 2; INSERT INTO dbo._RegX1 (part, id, v) VALUES (0, 9, N'in the twin')`)
	r.converge("dbo._RegX1")
	assert.Contains(t, p.logged(), "dbo._Reg has moved to dbo._RegX1")
	for _, e := range r.all() {
		assert.Equal(t, "_Reg", e.Source.Table)
	}

	r.insert(40, 41)
	r.src.Exec(`DROP TABLE dbo._RegX1`)
	r.converge()
}

func TestATableThatIsDroppedOrForbiddenWipesNothingAndHoldsUpNoOther(t *testing.T) {
	r := newRig(t, standin.Russian())
	r.src.Exec(`CREATE TABLE dbo.other (id int NOT NULL PRIMARY KEY, v nvarchar(50) NOT NULL); INSERT INTO dbo.other VALUES (100, N'other')`)
	r.src.EnableCDC("dbo.other")
	r.config.Tables = append(r.config.Tables, tableName(t, "other"))
	r.config.DSN = r.reader()
	p := r.start()
	p.catchUp()

	r.src.Exec(`DROP TABLE dbo.other`)
	p.waitsFor("dbo.other: no such table")
	r.insert(1, 1)
	r.until("the first table goes on", func() bool { return len(r.rows()) == 2 })

	r.src.Exec(`DENY SELECT ON ` + changeTable + ` TO reader`)
	r.insert(2, 2)
	r.until("the refusal shows", func() bool { return containsAny(p.Status().Detail, "needs SELECT", "GRANT SELECT ON SCHEMA") })
	r.src.Exec(`GRANT SELECT ON ` + changeTable + ` TO reader`)
	r.until("the first table goes on again", func() bool { return len(r.rows()) == 3 })
}
