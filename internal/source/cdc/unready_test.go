package cdc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHalfEnabledTableIsAGapEvenIfItsInstanceComesBackToLife(t *testing.T) {
	r := newRig(t)
	r.insert(1, 3)
	p := r.follow()
	r.src.Control().Untrack(register)
	r.src.Exec(`DELETE FROM dbo._Reg WHERE id = 2`)
	p.waitsFor("is_tracked_by_cdc is 0")
	p.stop()

	r.src.Exec(secondInstance)
	assert.EqualValues(t, 1, r.follow().Status().Gaps)
}

func TestATableWithNoIndexForTheMomentIsWaitedFor(t *testing.T) {
	r := newRig(t)
	r.insert(1, 3)
	index := r.src.Control().DropIndexes(register)
	p := r.start()
	p.waitsFor("has no primary key or unique index")
	index()
	r.converge()

	index = r.src.Control().DropIndexes(register)
	r.src.Control().PauseCapture()
	r.src.Exec(`DELETE FROM dbo._Reg WHERE id = 2`)
	r.src.Control().CleanUpAll()
	p.waitsFor("has no primary key or unique index")
	index()
	r.converge()
}

func TestEnableCaptureStandsBackWhileItCouldHarm1C(t *testing.T) {
	r := newRig(t)
	r.insert(1, 3)
	r.config.EnableCapture = true
	r.src.Control().Restructure(register)
	index := r.src.Control().DropIndexes(register)
	r.src.Control().StopAgent()
	r.src.Exec(`CREATE TABLE dbo.SchemaStorage (Status int NOT NULL); INSERT INTO dbo.SchemaStorage (Status) VALUES (200);
		EXEC sys.sp_addextendedproperty @name = N'apdex-stream paused', @value = N''`)
	p := r.start()
	p.waitsFor("no unique index yet")
	index()
	p.waitsFor("until resume.sql")
	r.src.Exec(`EXEC sys.sp_dropextendedproperty @name = N'apdex-stream paused'`)
	p.waitsFor("1C is restructuring")
	r.src.Exec(`UPDATE dbo.SchemaStorage SET Status = 100`)
	p.waitsFor("Agent is not running")
	r.src.Control().StartCaptureJob()
	r.converge()
}

func TestNullsInCapturesMetadataStopNothing(t *testing.T) {
	r := newRig(t)
	r.src.Control().BlankMetadata()
	r.insert(1, 3)
	r.src.Exec(`UPDATE cdc.lsn_time_mapping SET tran_end_time = NULL`)
	p := r.follow()
	r.insert(4, 4)
	r.converge()
	assert.Zero(t, p.Status().Gaps)
}
