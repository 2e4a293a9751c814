package cdc_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

func (p *run) warns(code string, on bool) {
	p.rig.t.Helper()
	p.rig.until(fmt.Sprintf("warning %s is %t", code, on), func() bool { return p.Status().Warns(code) == on })
}

// statements counts those that the server has received which contain text.
func (r *rig) statements(text string) (n int) {
	for _, statement := range r.src.Control().Server.Log() {
		if strings.Contains(statement, text) {
			n++
		}
	}
	return n
}

func (r *rig) awaitChecks() {
	seen := r.statements("dm_cdc_log_scan_sessions")
	r.until("the monitor looks twice", func() bool { return r.statements("dm_cdc_log_scan_sessions") > seen+1 })
}

func TestAnIdleTableRaisesNothing(t *testing.T) {
	r := newRig(t, standin.Zone(time.FixedZone("", -7*3600)))
	r.insert(1, 1)
	p := r.follow()
	r.src.Control().Advance(100 * time.Hour)
	r.awaitChecks()
	assert.Empty(t, p.Status().Warnings)
	assert.Zero(t, p.Status().Lag)
}

func TestAStoppedCaptureJobAndTheLogThatGrowsBehindItAreReported(t *testing.T) {
	r := newRig(t, standin.Russian(), standin.Zone(time.FixedZone("", 3*3600)))
	p := r.follow()
	r.awaitChecks()
	c := r.src.Control()
	c.StopCaptureJob()
	c.Advance(2 * time.Minute)
	p.warns(cdc.WarnCaptureStopped, true)
	assert.Contains(t, p.logged(), "SQL Server Agent")
	r.insert(1, 500)
	p.warns(cdc.WarnLogGrowing, true)

	c.StartCaptureJob()
	p.warns(cdc.WarnCaptureStopped, false)
	p.warns(cdc.WarnLogGrowing, false)
	r.converge()
}

func TestAFailingCaptureJobIsReported(t *testing.T) {
	r := newRig(t)
	p := r.follow()
	r.src.Control().FailCapture(1105)
	p.warns(cdc.WarnCaptureStopped, true)
}

func TestACaptureJobThatNeverStartedIsReportedWhateverTheLogWaitsFor(t *testing.T) {
	r := newRig(t)
	p := r.follow()
	c := r.src.Control()
	c.Server.Pretend("log_reuse_wait_desc", "LOG_BACKUP")
	c.ForgetScans()
	r.insert(1, 1)
	c.Advance(10 * time.Minute)
	p.warns(cdc.WarnCaptureStopped, true)
	assert.Contains(t, p.logged(), "has not run since the server started")

	// A secondary replica never shows a scan.
	c.Server.Pretend("Updateability", "READ_ONLY")
	p.warns(cdc.WarnCaptureStopped, false)
}

func TestARunningScanIsReportedOnlyWhenItDoesNotEnd(t *testing.T) {
	r := newRig(t)
	p := r.follow()
	c := r.src.Control()
	c.Advance(time.Hour)
	c.BeginScan()
	r.insert(1, 1)
	r.awaitChecks()
	r.awaitChecks()
	assert.False(t, p.Status().Warns(cdc.WarnCaptureStopped))

	c.Advance(10 * time.Minute)
	p.warns(cdc.WarnCaptureStopped, true)
	assert.Contains(t, p.logged(), "has not finished the scan")
}

func TestAStoppedCaptureJobIsInferredWithoutTheRightToSeeIt(t *testing.T) {
	r := newRig(t)
	r.config.DSN = r.reader()
	p := r.follow()
	r.src.Control().StopCaptureJob()
	r.insert(1, 1)
	r.src.Control().Advance(10 * time.Minute)
	p.warns(cdc.WarnCaptureStopped, true)
	assert.Contains(t, p.logged(), "the log waits for the capture job")
}

func TestLagAndTheEndOfRetentionShowWhileTheOutputIsStuck(t *testing.T) {
	r := newRig(t, standin.Zone(time.FixedZone("", 3*3600)))
	r.follow().stop()
	r.config.BatchRows = 2
	r.insert(1, 20)
	p := r.startManual()
	r.src.Control().Advance(60 * time.Hour)
	r.insert(21, 21)
	p.warns(cdc.WarnRetention, true)
	r.awaitChecks()
	assert.InDelta(t, 60, p.Status().Lag.Hours(), 0.1)
	assert.InDelta(t, 60.0/72, p.Status().RetentionUsed, 0.01)

	go p.consume()
	p.warns(cdc.WarnRetention, false)
}

func TestABacklogShowsAsLagFromTheFirstStart(t *testing.T) {
	r := newRig(t)
	r.config.Snapshot, r.config.CheckInterval = false, time.Hour
	r.insert(1, 1)
	r.src.Control().Advance(10 * time.Minute)
	p := r.startManual()
	r.until("the lag shows", func() bool { return p.Status().Lag >= 10*time.Minute })
}

func TestAnIdlePollIsOneStatementForAllPipelinesOfADatabase(t *testing.T) {
	r := newRig(t)
	r.config.CheckInterval, r.config.PollInterval = time.Hour, 50*time.Millisecond
	for i := range 4 {
		r.config.CheckpointKey = fmt.Sprint("domain ", i)
		r.follow()
	}
	const poll = "fn_cdc_get_max_lsn"
	awaitPolls := func(n int) {
		n += r.statements(poll)
		r.until("the server is polled", func() bool { return r.statements(poll) >= n })
	}
	r.until("each monitor has had its first look", func() bool { return r.statements("sys.database_files") == 4 })
	awaitPolls(5)
	began, before := time.Now(), len(r.src.Control().Server.Log())
	awaitPolls(10)
	sent := r.src.Control().Server.Log()[before:]
	for _, statement := range sent {
		assert.Contains(t, statement, poll)
	}
	// A slow machine can only lower the count.
	assert.LessOrEqual(t, len(sent), int(time.Since(began)/r.config.PollInterval)+5)
}
