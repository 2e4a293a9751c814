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
